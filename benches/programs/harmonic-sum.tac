func main(n: float) {
    sum = 0.0
    i = 1.0
next:
    if i > n goto done
    sum = sum + 1 / i
    i = i + 1
    goto next
done:
    print sum
}
