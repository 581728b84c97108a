func quotient(a: i16, b: i16): i16 {
    return a udiv b
}

func main() {
    x = call quotient(-2, 2)
    print x                                     # prints 32767
    x = call quotient(x, 0)                     # fault: division by zero
    print x
    return 0
}
