# A declared array starts with zeros at each call, and costs only what its size is worth.

func small(n) {
    int a[10]
    k = n % 10
    a[k] = n
    x = a[3]
    return x
}

func large(n) {
    int a[500]
    a[n] = n
    x = a[499]
    return x
}

func main(count, step: i8, scale: f32) {        # ARGS: 1000000 255 0.1
    print step, scale                           # prints -1 0.10000000149011612
    print large(499), large(1)                  # prints 499 0
    down = (int) step
again:
    x = call small(count)
    sum = sum + x
    count = count + down
    if count > 0 goto again
    print sum                                   # prints 49999800000
    return 0
}
