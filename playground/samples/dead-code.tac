# Nothing reads t2, and steps only
# feeds itself.
func main(n) {
    sum = 0
    steps = 0
    i = 0
    goto test
test:
    if i < n goto body
    goto done
body:
    t1 = i * i
    t2 = t1 + 1
    sum = sum + t1
    goto next
next:
    steps = steps + 1
    i = i + 1
    goto test
done:
    print sum
    return 0
}
