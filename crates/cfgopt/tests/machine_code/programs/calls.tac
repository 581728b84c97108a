# Variadic calls of C, a list that is copied, and calls that do not fit their callees.

extern printf(format: str, ...): i32
extern vprintf(format: str, list): i32

func twice(format: str, ...) {
    list = slot 32, 8
    copy = slot 32, 8
    va_start list
    memcopy copy, list, 32
    call vprintf(format, list)
    call vprintf(format, copy)
}

func low(a: i32): i32 {
    return a
}

func nothing() {
}

func main() {
    call printf("%d %.1f %s\n", -1i32, 2.5, "x")   # prints -1 2.5 x
    call twice("%ld %.1f\n", 7, 0.5)            # prints 7 0.5
                                                # prints 7 0.5
    f = low
    more: i32 = call *f(0x100000005, 6, 1.5)
    f = nothing
    zero = call *f()
    print more, zero                            # prints 5 0
    unreachable                                 # fault: `unreachable` was reached
}
