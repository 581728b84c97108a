# The first few are in the frame and the rest on the heap. None may overlap, and a release ends both kinds.

# Makes a list of `count` nodes, each filled with its number, and adds up their last bytes.
func total(count, size) {
    list = 0
    number = 0
grow:
    node = alloca size
    memfill node, number, size
    store i64 node, list
    list = node
    number = number + 1
    if number < count goto grow
    sum = 0
walk:
    last = list + size
    byte = load i8 last - 1
    wide = zext i64 byte
    sum = sum + wide
    list = load i64 list
    if list != 0 goto walk
    return sum
}

# `kept` must outlast each release, and `late`, which would fit the frame, must be younger than `large`.
func releases(rounds) {
    kept = alloca 16
    store i64 kept, 0
again:
    mark = alloca 0
    small = alloca 24
    large = alloca 100000
    late = alloca 8
    memfill small, 1, 24
    store i64 large, 2
    store i64 late, 3
    alloca_release late
    other = alloca 100000
    store i64 other, 100
    sum = load i64 kept
    part = load i64 large
    sum = sum + part
    store i64 kept, sum
    alloca_release mark
    rounds = rounds - 1
    if rounds > 0 goto again
    sum = load i64 kept
    return sum
}

func main() {
    print total(40, 9), total(20, 16), total(3, 255), total(3, 256)    # prints 780 190 3 3
    print releases(1000)    # prints 2000
}
