# Printing everything but floats, to standard output or standard error.

const rt.empty = {"\0"}

func rt.byte_at(address) {
    narrow = load i8 address
    byte = zext i64 narrow
    return byte
}

# A NUL within a text is the two bytes 0xc0 and 0x80.
func rt.print_str(text) {
    if text == 0 goto done
next:
    byte = call rt.byte_at(text)
    if byte == 0 goto done
    if byte != 0xc0 goto put
    byte = 0
    text = text + 1
put:
    call rt.put(byte)
    text = text + 1
    goto next
done:
}

func rt.print_literal(literal: str) {
    text = bytes literal
    call rt.print_str(text)
}

func rt.print_int(value) {
    if value >= 0 goto digits
    call rt.put('-')
    value = -value
digits:
    call rt.print_unsigned(value)
}

func rt.print_unsigned(value) {
    if value ult 10 goto last
    tens = value udiv 10
    call rt.print_unsigned(tens)
last:
    digit = value urem 10
    digit = digit + '0'
    call rt.put(digit)
}

func rt.print_bool(value) {
    if value goto yes
    call rt.print_literal("false")
    return
yes:
    call rt.print_literal("true")
}

# In UTF-8. `shift` counts the bits that follow the first byte.
func rt.print_char(code) {
    if code uge 0x110000 goto invalid
    block = code >> 11
    if block != 0x1b goto valid
invalid:
    code = 0xfffd
valid:
    mark = 0
    shift = 0
    if code < 0x80 goto next
    mark = 0xc0
    shift = 6
    if code < 0x800 goto next
    mark = 0xe0
    shift = 12
    if code < 0x10000 goto next
    mark = 0xf0
    shift = 18
next:
    bits = code >> shift
    byte = mark | bits
    call rt.put(byte)
    bits = bits << shift
    code = code - bits
    mark = 0x80
    shift = shift - 6
    if shift >= 0 goto next
}
