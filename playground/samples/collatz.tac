# n has three definitions, which meet
# at `count` and at `loop`.
func main(n) {
    steps = 0
loop:
    if n == 1 goto done
    odd = n % 2
    if odd goto triple
    n = n / 2
    goto count
triple:
    n = 3 * n
    n = n + 1
count:
    steps = steps + 1
    goto loop
done:
    print steps
}
