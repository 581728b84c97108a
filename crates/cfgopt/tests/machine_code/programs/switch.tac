# Tables with gaps, around 0 and at the ends of a type, among single cases.

func narrow(x: i8) {
    r = 0
    switch x [-128: a, -127: b, -125: c, -124: a, -2: b, -1: c, 0: a, 2: done, 3: b, 127: c] default other
a:
    r = r + 1
b:
    r = r + 1
c:
    r = r + 1
done:
    return r
other:
    return 100
}

func wide(x) {
    switch x [1: a, 2: b, 4: a, 7: b, 0x100000001: c, -99: c, 0x7fffffffffffffff: a] default other
a:
    return 1
b:
    return 2
c:
    return 3
other:
    return 0
}

func main() {
    n = -128
    total = 0
next:
    x = (i8) n
    r = call narrow(x)
    if r == 100 goto skip
    total = total * 10
    total = total + r
skip:
    n = n + 1
    if n < 128 goto next
    print total                                 # prints 3213213021
    print wide(0), wide(1), wide(3), wide(7), wide(8), wide(-1)     # prints 0 1 0 2 0 0
    print wide(0x100000001), wide(0x100000002), wide(0x7fffffffffffffff)    # prints 3 0 1
    return 0
}
