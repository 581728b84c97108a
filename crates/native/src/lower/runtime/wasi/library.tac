# The functions of C that the runtime needs for its strings, and those that are one instruction.

func libc.strlen(text) {
    length = -1
next:
    length = length + 1
    byte = load i8 text + length
    if byte goto next
    return length
}

func libc.strchr(text, letter: i32) {
    wanted = (i8) letter
next:
    byte = load i8 text
    if byte == wanted goto found
    text = text + 1
    if byte goto next
    return 0
found:
    return text
}

func libc.strcmp(a, b): i32 {
    i = -1
next:
    i = i + 1
    first = load i8 a + i
    second = load i8 b + i
    if first != second goto done
    if first goto next
done:
    x = zext i32 first
    y = zext i32 second
    order = x - y
    return order
}

func libc.strdup(text) {
    size = call libc.strlen(text)
    size = size + 1
    copy = call libc.malloc(size)
    if copy == 0 goto done
    memcopy copy, text, size
done:
    return copy
}

func libc.memmove(to, from, size) {
    memcopy to, from, size
    return to
}

func libc.memset(to, byte: i32, size) {
    memfill to, byte, size
    return to
}

func libc.sqrt(x: float): float {
    x = sqrt x
    return x
}

func libc.fabs(x: float): float {
    x = abs x
    return x
}

func libc.floor(x: float): float {
    x = floor x
    return x
}

func libc.ceil(x: float): float {
    x = ceil x
    return x
}

func libc.trunc(x: float): float {
    x = trunc x
    return x
}
