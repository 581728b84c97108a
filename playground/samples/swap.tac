# Swaps two cells, working out each
# address twice.
func main(i, j) {
    a = alloc 16
    a[2] = 10
    a[6] = 30
    if i == j goto done
    t1 = 2 * i
    x = a[t1]
    t2 = 2 * i
    t3 = 2 * j
    y = a[t3]
    a[t2] = y
    t4 = 2 * j
    a[t4] = x
done:
    t5 = a[2]
    t6 = a[6]
    print t5, t6
}
