# After a jump, variables, local arrays and the address of the result have their latest values.

extern setjmp(buffer): i32
extern longjmp(buffer, value: i32)

data buffer align 16 = {zero 512}

func jump(value: i32) {
    call longjmp(buffer, value)
    unreachable
}

func counts(limit: i32): struct<i64[3]> {
    result = slot 24, 8
    sum = 0
    scale = 0.5
    store i64 result + 8, 0
    round = call setjmp(buffer)
    if round == limit goto done
    scratch = alloca 32
    wide = (int) round
    store i64 scratch, wide
    sum = sum + wide
    scale = scale * 2.0
    calls = load i64 result + 8
    calls = calls + 1
    store i64 result + 8, calls
    round = round + 1
    call jump(round)
done:
    store i64 result, sum
    store f64 result + 16, scale
    s = (struct<i64[3]>) result
    return s
}

func main() {
    s = call counts(5)
    p = (int) s
    sum = load i64 p
    calls = load i64 p + 8
    scale = load f64 p + 16
    print sum, calls, scale                     # prints 10 5 16.0
    return 0
}
