# Every way out frees what `alloca` gave: each loop would otherwise take 100 GB of addresses.

extern limit_memory()

func fails(size) {
    p = alloca size
    store volatile i8 p, 1
    throw size
}

func pair(size): struct<i64, i64> {
    p = alloca size
    store i64 p, 3
    store i64 p + 8, size
    result = (struct<i64, i64>) p
    return result
}

func main() {
    call limit_memory()
    kept = alloca 8
    store i64 kept, 0
    n = 0
again:
    first = alloca 0
    second = alloca 10000000
    store volatile i8 second, 1
    odd = second & 15
    alloca_release first
    s = call pair(10000000)
    p = (int) s
    three = load i64 p
    total = load i64 kept
    total = total + three
    total = total + odd
    store i64 kept, total
    call fails(10000000) unwind caught
next:
    n = n + 1
    if n < 10000 goto again
    total = load i64 kept
    print total                                 # prints 30000
    p = alloca -1                               # fault: cannot allocate this many bytes: -1
    store volatile i8 p, 1
    return 0
caught:
    goto next
}
