# Accesses of each width at odd addresses, blocks of each size, and slots of each alignment.

func sum(p, n) {
    total = 0
next:
    if n == 0 goto done
    n = n - 1
    byte = load i8 p + n
    wide = zext i64 byte
    total = total * 31
    total = total + wide
    goto next
done:
    return total
}

func count_up(p, n) {
next:
    n = n - 1
    byte = (i8) n
    store i8 p + n, byte
    if n > 0 goto next
}

# Whether `memcopy` and `memfill` of a literal size do what they do for a variable one.
func blocks(small, large) {
    a = slot 300, 1
    b = slot 300, 1
    call count_up(a, 300)
    call count_up(b, 300)
    a3 = a + 3
    b3 = b + 3
    memcopy a3, a, 127
    memcopy b3, b, large
    memcopy a, a3, 31
    memcopy b, b3, small
    a200 = a + 200
    b200 = b + 200
    memfill a200, large, 31
    memfill b200, 383, small
    memfill a, 1, 0
    x = call sum(a, 300)
    y = call sum(b, 300)
    first = load i8 a + 34
    last = load i8 a + 230
    after = load i8 a + 231
    same = x == y
    print same, first, last, after
}

func main() {
    p = slot 24, 8
    memfill p, 0, 24
    store i64 p + 1, 0x0807060504030281
    a = load i8 p + 1
    b = load i16 p + 1
    c = load i32 p + 3
    print a, b, c                               # prints -127 641 100992003
    store f32 p + 9, 1.5
    store f64 p + 13, -0.25
    bits = load i32 p + 9
    single = load f32 p + 9
    double = load f64 p + 13
    print bits, single, double                  # prints 1069547520 1.5 -0.25
    call blocks(31, 127)                        # prints 1 31 127 -25

    page = slot 10, 4096
    line = slot 1, 64
    page_rest = page & 4095
    line_rest = line & 63
    print page_rest, line_rest                  # prints 0 0

    store i32 p, 5
    old = cas p, 4i32, 9i32
    older = cas p, 5i32, -7i32
    fence
    now = load volatile i32 p
    narrow = cas p, -7i8, 1i8
    print old, older, now, narrow               # prints 5 5 -7 -7

    cell = 0x1122
    address = &cell
    low = bytes address
    store i8 low + 1, 0
    chosen = select cell, 1.5f32, single
    other = select page_rest, a, 3i8
    print cell, chosen, other                   # prints 34 1.5 3
    return 0
}
