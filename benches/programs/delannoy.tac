func delannoy(x, y) {
    if x == 0 goto edge
    if y == 0 goto edge
    return delannoy(x - 1, y) + delannoy(x, y - 1) + delannoy(x - 1, y - 1)
edge:
    return 1
}

func main(n) {
    print delannoy(n, n)
}
