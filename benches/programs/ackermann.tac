func ackermann(m, n) {
    if m == 0 goto base
    inner = 1
    if n == 0 goto outer
    inner = call ackermann(m, n - 1)
outer:
    return call ackermann(m - 1, inner)
base:
    return n + 1
}

func main(m, n) {
    print call ackermann(m, n)
}
