# Printing floats, from their exact digits. `printf` is slower at finding those, and rounds a tie another way.

data rt.exact = {zero 800}        # the last digit first; no float has more than 767
global rt.exact_count
global rt.exact_point             # how many come before the point; it may be 0 or less
data rt.kept = {zero 64}          # the first of them, rounded, as characters
global rt.kept_count
global rt.kept_point

# Multiplies the exact digits by `factor`, and adds `carry`.
func rt.multiply(factor, carry) {
    i = 0
    count = rt.exact_count
next:
    if i >= count goto beyond
    narrow = load i8 rt.exact + i
    digit = (int) narrow
    product = digit * factor
    carry = carry + product
    goto put
beyond:
    if carry == 0 goto done
put:
    digit = carry urem 10
    narrow = (i8) digit
    store i8 rt.exact + i, narrow
    carry = carry udiv 10
    i = i + 1
    goto next
done:
    rt.exact_count = i
}

# A float is an integer times a power of 2. To divide by 2 is to multiply by 5 and move the point.
func rt.expand(magnitude: float) {
    rt.exact_count = 0
    rt.exact_point = 1
    word = bitcast magnitude
    if word == 0 goto done
    integer = word & 0xfffffffffffff
    power = word >> 52
    if power == 0 goto subnormal
    integer = integer | 0x10000000000000
    power = power - 1
subnormal:
    power = power - 1074
    call rt.multiply(1, integer)
    is_fraction = power < 0
    base = select is_fraction, 5, 2
    steps = abs power
    factor = 1
gather:
    if steps == 0 goto last
    factor = factor * base
    steps = steps - 1
    if factor < 0x100000000000000 goto gather
    call rt.multiply(factor, 0)
    factor = 1
    goto gather
last:
    call rt.multiply(factor, 0)
    shift = power min 0
    rt.exact_point = rt.exact_count + shift
done:
}

# The first is number 0.
func rt.exact_digit(nth) {
    i = rt.exact_count - nth
    if i <= 0 goto zero
    i = i - 1
    narrow = load i8 rt.exact + i
    digit = (int) narrow
    return digit
zero:
}

# Whether the nearest number of `count` digits is the one above.
func rt.rounds_up(count) {
    next = call rt.exact_digit(count)
    is_up = next >= 5
    return is_up
}

# `carry` is 1 to round up.
func rt.keep(count, carry) {
    rt.kept_count = count
    rt.kept_point = rt.exact_point
next:
    count = count - 1
    digit = call rt.exact_digit(count)
    digit = digit + carry
    carry = digit == 10
    digit = select carry, 0, digit
    digit = digit + '0'
    narrow = (i8) digit
    store i8 rt.kept + count, narrow
    if count > 0 goto next
    ifFalse carry goto done
    store i8 rt.kept, 49          # they were all 9, and are now 1 and zeros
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
    byte = 48                     # '0'
    if i uge rt.kept_count goto put
    narrow = load i8 rt.kept + i
    byte = (int) narrow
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

# Whether the kept digits, followed by an exponent such as `e-017`, are read as `magnitude`.
func rt.reads_back(count, is_up, magnitude: float) {
    call rt.keep(count, is_up)
    end = rt.kept + count
    exponent = rt.kept_point - count
    is_negative = exponent < 0
    mark = select is_negative, 0x2d65, 0x2b65
    store i64 end, mark
    exponent = abs exponent
    i = 4
next:
    digit = exponent urem 10
    digit = digit + '0'
    narrow = (i8) digit
    store i8 end + i, narrow
    exponent = exponent udiv 10
    i = i - 1
    if i > 1 goto next
    found = call rt.parse_float(rt.kept)
    word = bitcast magnitude
    is_same = found == word
    return is_same
}

# With the fewest digits that read back.
func rt.print_float(word) {
    has_digits = call rt.print_sign(word)
    ifFalse has_digits goto done
    magnitude: float = bitcast word
    magnitude = abs magnitude
    count = 0
    if magnitude < 2.3e-308 goto longer
    count = 14                    # any number of 15 digits survives as a float, unless it is tiny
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
    if count == 1 goto trimmed
    count = count - 1
    last = load i8 rt.kept + count
    if last == 48 goto found
    count = count + 1
trimmed:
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
    # From these on, the logarithm rounds to 10 or -10.
    if magnitude >= 9999999999.99998 goto exponent
    if magnitude <= 1.000000000000002e-10 goto exponent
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
