# scale stays 4 only if `grow` never
# runs, and `grow` never runs only if
# scale stays 4.
func main(n) {
    scale = 4
    total = 0
loop:
    if n <= 0 goto done
    if scale == 4 goto add
grow:
    scale = scale + 1
add:
    step = scale * 10
    total = total + step
    n = n - 1
    goto loop
done:
    print total, scale
}
