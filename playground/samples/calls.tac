# Once max is inlined, its second
# call has only constants.
func max(a, b) {
    if a > b goto first
    return b
first:
    return a
}

func main(n) {
    x = call max(n, 0)
    y = call max(3, 8)
    z = x * y
    print z
}
