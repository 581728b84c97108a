# A callee changes only its copy, a result may be dropped, and one that is thrown past is not assigned.

func small(s: struct<i8[3]>, fails): struct<i8[3]> {
    p = (int) s
    byte = load i8 p + 2
    byte = byte + 1
    store i8 p + 2, byte
    if fails goto fail
    return s
fail:
    throw 1
}

func large(s: struct<i64[40]>, fails): struct<i64[40]> {
    p = (int) s
    word = load i64 p + 312
    word = word + 1
    store i64 p + 312, word
    if fails goto fail
    return s
fail:
    throw 1
}

func main() {
    p = slot 320, 8
    memfill p, 0, 320
    a = (struct<i8[3]>) p
    b = (struct<i64[40]>) p
    call small(a, 0)
    call large(b, 0)
    n = 0
again:
    a = call small(a, 0)
    b = call large(b, 0)
    n = n + 1
    if n < 5 goto again
    a = call small(a, 1) unwind first
first:
    b = call large(b, 1) unwind second
second:
    q = (int) a
    byte = load i8 q + 2
    q = (int) b
    word = load i64 q + 312
    own_byte = load i8 p + 2
    own_word = load i64 p + 312
    print byte, word, own_byte, own_word        # prints 5 5 0 0
    return 0
}
