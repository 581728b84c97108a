func main(n, seed) {
    cells = n * n
    all = 3 * cells
    a = alloc all
    b = a + cells
    c = b + cells
fill:
    seed = seed * 48271 % 2147483647
    a[i] = seed % 1000
    i = i + 1
    if i < all goto fill
next_row:
    column = 0
next_column:
    sum = 0
    i = 0
next_term:
    sum = sum + a[row * n + i] * b[i * n + column]
    i = i + 1
    if i < n goto next_term
    c[row * n + column] = sum
    column = column + 1
    if column < n goto next_column
    row = row + 1
    if row < n goto next_row
    i = 0
show:
    print a[i]
    i = i + 1
    if i < all goto show
    free a
}
