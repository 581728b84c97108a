# Reading words, and parsing a value of each type. A parser that fails sets `rt.is_malformed`.

global rt.is_malformed

func rt.parse_int(text) {
    sign = call rt.byte_at(text)
    if sign == '-' goto signed
    if sign != '+' goto digits
signed:
    text = text + 1
digits:
    magnitude = 0
    byte = call rt.byte_at(text)
next:
    digit = byte - '0'
    if digit ugt 9 goto malformed
    if magnitude ugt 922337203685477580 goto malformed
    magnitude = magnitude * 10
    magnitude = magnitude + digit
    text = text + 1
    byte = call rt.byte_at(text)
    if byte goto next
    if sign == '-' goto negative
    if magnitude < 0 goto malformed
    return magnitude
negative:
    value = -magnitude
    if value > 0 goto malformed
    return value
malformed:
    rt.is_malformed = 1
}

# A narrow integer may be written as a signed or an unsigned number.
func rt.parse_within(text, least, greatest) {
    value = call rt.parse_int(text)
    if value < least goto malformed
    if value > greatest goto malformed
    return value
malformed:
    rt.is_malformed = 1
}

func rt.parse_i8(text) {
    value = call rt.parse_within(text, -128, 255)
    return value
}

func rt.parse_i16(text) {
    value = call rt.parse_within(text, -32768, 65535)
    return value
}

func rt.parse_i32(text) {
    value = call rt.parse_within(text, -2147483648, 4294967295)
    return value
}

func rt.parse_bool(text) {
    yes = bytes "true"
    order = call c.strcmp(text, yes)
    if order != 0 goto other
    return 1
other:
    no = bytes "false"
    order = call c.strcmp(text, no)
    rt.is_malformed = order != 0
}

# In UTF-8, the first byte of a longer character starts with a 1 for each of its bytes.
func rt.parse_char(text) {
    code = call rt.byte_at(text)
    if code == 0 goto malformed
    if code < 0x80 goto last
    inverse = code ^ 0xff
    count = clz inverse
    count = count - 56
    mask = 0x7f >> count
    code = code & mask
next:
    text = text + 1
    byte = call rt.byte_at(text)
    if byte < 0x80 goto malformed
    code = code << 6
    byte = byte & 0x3f
    code = code | byte
    count = count - 1
    if count > 1 goto next
last:
    rest = load i8 text + 1
    if rest != 0 goto malformed
    return code
malformed:
    rt.is_malformed = 1
}

# Equal strings have one address. This is a list of every text that a new one can be equal to.
global rt.texts

func rt.know_text(text) {
    node = call rt.alloc(2, 0)
    node[0] = text
    node[1] = rt.texts
    rt.texts = node
}

func rt.parse_str(text) {
    first = call rt.byte_at(text)
    if first == 0 goto empty
    node = rt.texts
next:
    if node == 0 goto new
    known = node[0]
    node = node[1]
    order = call c.strcmp(known, text)
    if order != 0 goto next
    return known
new:
    copy = call c.strdup(text)
    call rt.know_text(copy)
    return copy
empty:
}

data rt.word = {zero 4097}

# Reads the next word of the input into `rt.word`, and gives its length, which is 0 at the end.
func rt.next_word() {
    call rt.flush()
    length = 0
next:
    byte = call c.getchar_unlocked()
    if byte < 0 goto done
    switch byte [9: space, 10: space, 12: space, 13: space, 32: space] default letter
letter:
    low = (i8) byte
    store i8 rt.word + length, low
    length = length + 1
    if length < 4096 goto next
space:
    if length == 0 goto next
done:
    store i8 rt.word + length, 0
    return length
}

func rt.read(parser, place) {
    length = call rt.next_word()
    if length goto parse
    call rt.fault(place, "`read` at the end of input")
parse:
    value = call *parser(rt.word)
    ifFalse rt.is_malformed goto done
    message = "`read` found this in the input, which is of the wrong type: "
    call rt.fault_with(place, message, rt.print_str, rt.word)
done:
    return value
}
