# Initialisers, constructors, and globals that are shared with C.

extern strlen(text): i64
extern c_reads(): i32
extern global theirs: i16
extern data their_bytes

export global ours: i32 = -5
global single: f32 = 2.5
global table[4] = {1, 2, 3}
global words[2]: str = {"one", ""}
global links[2] = {table + 1, double}
const greeting = {"hello\0"}
data point align 64 = {i32 3, 4, f64 0.5, zero 16, i8 -1, f32 1.25}
data pointers = {point + 4, greeting, double, their_bytes + 1}
data order = {i64 0}

constructor first
constructor second

func first() {
    store i64 order, 1
}

func second() {
    n = load i64 order
    n = n * 10
    store i64 order, n
}

func double(n) {
    return n * 2
}

func main(argc: i32, argv): i32 {                # ARGS: seven77
    n = load i64 order
    argument = load i64 argv + 8
    length = call strlen(argument)
    print n, argc, length                       # prints 10 2 7
    cells = links[0]
    function = links[1]
    n = call *function(cells[1])
    print n, table[3], words[0], single         # prints 6 0 one 2.5
    rest = point & 63
    x = load f64 point + 8
    y = load f32 point + 33
    print rest, x, y                            # prints 0 0.5 1.25
    p = load i64 pointers
    four = load i32 p
    p = load i64 pointers + 8
    length = call strlen(p)
    function = load i64 pointers + 16
    n = call *function(21)
    p = load i64 pointers + 24
    byte = load i8 p
    print four, length, n, byte                 # prints 4 5 42 98
    empty = words[1]
    p = bytes empty
    length = call strlen(p)
    theirs = theirs + 1
    ours = ours * 2
    seen = call c_reads()
    print length, seen                          # prints 0 -1011
    return 0
}
