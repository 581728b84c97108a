# Printing floats. C gives the exact digits, and they are rounded here, since C rounds a tie to even.

data rt.exact = {zero 800}        # the digits, from byte 1 on
global rt.exact_point             # how many come before the point; it may be 0 or less
data rt.kept = {zero 64}          # the first of them, rounded
global rt.kept_count
global rt.kept_point

# No float has more than 767 digits.
func rt.expand(magnitude: float) {
    call c.snprintf(rt.exact, 800, "%.770e", magnitude)
    first = load i8 rt.exact
    store i8 rt.exact + 1, first
    exponent = rt.exact + 773
    exponent = call c.atol(exponent)
    rt.exact_point = exponent + 1
}

# Whether the nearest number of `count` digits is the one above.
func rt.rounds_up(count) {
    digits = rt.exact + 1
    next = load i8 digits + count
    is_up = next >= 53
    return is_up
}

func rt.keep(count, is_up) {
    digits = rt.exact + 1
    memcopy rt.kept, digits, count
    rt.kept_count = count
    rt.kept_point = rt.exact_point
    ifFalse is_up goto done
carry:
    count = count - 1
    if count < 0 goto longer
    digit = load i8 rt.kept + count
    digit = digit + 1
    store i8 rt.kept + count, digit
    if digit <= 57 goto done
    store i8 rt.kept + count, 48
    goto carry
longer:
    store i8 rt.kept, 49
    rt.kept_point = rt.kept_point + 1
done:
}

# With `point` of the kept digits before the point, and `decimals` after it. Those that are missing are 0.
func rt.print_kept(point, decimals) {
    end = point + decimals
    i = point - 1
    i = i min 0
next:
    if i != point goto digit
    call rt.put('.')
digit:
    byte = 48
    if i uge rt.kept_count goto put
    address = rt.kept + i
    byte = call rt.byte_at(address)
put:
    call rt.put(byte)
    i = i + 1
    if i < end goto next
}

# Prints the sign, and all of what is not finite. Says whether there are digits, which it expands.
func rt.print_sign(word) {
    value: float = bitcast word
    if value == value goto number
    call rt.print_literal("NaN")
    return 0
number:
    if word >= 0 goto positive
    call rt.put('-')
positive:
    value = abs value
    if value != 0d7ff0000000000000 goto finite
    call rt.print_literal("Infinity")
    return 0
finite:
    call rt.expand(value)
    return 1
}

func rt.reads_back(count, is_up, magnitude: float) {
    call rt.keep(count, is_up)
    end = rt.kept + count
    exponent = rt.kept_point - count
    call c.snprintf(end, 32, "e%ld", exponent)
    found = call c.strtod(rt.kept, 0)
    is_same = found == magnitude
    return is_same
}

# With the fewest digits that read back.
func rt.print_float(word) {
    has_digits = call rt.print_sign(word)
    ifFalse has_digits goto done
    magnitude: float = bitcast word
    magnitude = abs magnitude
    count = 0
longer:
    count = count + 1
    is_up = call rt.rounds_up(count)
    is_enough = call rt.reads_back(count, is_up, magnitude)
    if is_enough goto found
    if is_up goto longer
    # More numbers round to a power of two from above than from below.
    is_enough = call rt.reads_back(count, 1, magnitude)
    ifFalse is_enough goto longer
found:
    point = rt.kept_point
    if point > 16 goto exponent
    if point < -3 goto exponent
    decimals = count - point
    decimals = decimals max 1
    call rt.print_kept(point, decimals)
    return
exponent:
    decimals = count - 1
    call rt.print_kept(1, decimals)
    call rt.put('e')
    power = point - 1
    call rt.print_int(power)
done:
}

func rt.print_bril_float(word) {
    has_digits = call rt.print_sign(word)
    ifFalse has_digits goto done
    magnitude: float = bitcast word
    magnitude = abs magnitude
    if magnitude == 0.0 goto fixed
    size = call c.log10(magnitude)
    size = abs size
    if size >= 10.0 goto exponent
fixed:
    count = rt.exact_point + 17
    is_up = call rt.rounds_up(count)
    call rt.keep(count, is_up)
    call rt.print_kept(rt.kept_point, 17)
    return
exponent:
    is_up = call rt.rounds_up(18)
    call rt.keep(18, is_up)
    call rt.print_kept(1, 17)
    call rt.put('e')
    power = rt.kept_point - 1
    if power < 0 goto signed
    call rt.put('+')
signed:
    call rt.print_int(power)
done:
}
