# w * h is the same on every trip,
# and 12 * i grows by 12.
func main(n, w, h) {
    sum = 0
    i = 0
loop:
    if i >= n goto done
    area = w * h
    offset = 12 * i
    t1 = area + offset
    sum = sum + t1
    i = i + 1
    goto loop
done:
    print sum
}
