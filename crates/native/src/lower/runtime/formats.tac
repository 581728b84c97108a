# Reading a format of `printf`, whose characters have 1 or 4 bytes each.

# Any character beyond ASCII is 0x80.
func rt.format_char(address, char_bytes) {
    if char_bytes == 4 goto wide
    code = call rt.byte_at(address)
    goto done
wide:
    narrow = load i32 address
    code = zext i64 narrow
done:
    code = code min 0x80
    return code
}

# Whether it takes an address for the argument number `wanted`, where the first after the format is 1.
func rt.formats_address(format, char_bytes, wanted) {
    count = 0
plain:
    code = call rt.format_char(format, char_bytes)
    format = format + char_bytes
    if code == 0 goto no
    if code != '%' goto plain
    position = 0                  # as in `%2$s`
new_number:
    number = 0
next:
    code = call rt.format_char(format, char_bytes)
    format = format + char_bytes
    digit = code - '0'
    if digit ugt 9 goto other
    number = number * 10
    number = number + digit
    goto next
other:
    if code == 0 goto no
    if code == '%' goto plain
    if code == 'm' goto plain
    if code == '$' goto dollar
    byte = (i32) code
    modifier = call c.strchr("-+ #'.IhlLqjzZt", byte)
    if modifier goto new_number
    count = count + 1
    if code == '*' goto new_number
    nth = select position, position, count
    if nth != wanted goto plain
    conversion = call c.strchr("sSpn", byte)
    return conversion
dollar:
    position = select position, position, number
    goto new_number
no:
}
