# Reading a float exactly. Its digits are a long integer, which is scaled by the powers of 5 and 2 that its
# exponent asks for, and then rounded once.

global rt.limbs[200]              # 32 bits each, the lowest first
global rt.limb_count
global rt.is_inexact              # whether anything but zeros has been dropped

# Multiplies by `factor`, of at most 2³¹, and adds `carry`.
func rt.scale_limbs(factor, carry) {
    i = 0
next:
    if i >= rt.limb_count goto beyond
    product = rt.limbs[i]
    product = product * factor
    carry = carry + product
    limb = carry & 0xffffffff
    rt.limbs[i] = limb
    carry = carry >> 32
    i = i + 1
    goto next
beyond:
    if carry == 0 goto done
    rt.limbs[i] = carry
    rt.limb_count = i + 1
done:
}

func rt.divide_limbs(divisor) {
    rest = 0
    i = rt.limb_count
next:
    i = i - 1
    limb = rt.limbs[i]
    rest = rest << 32
    rest = rest | limb
    limb = rest udiv divisor
    rest = rest urem divisor
    rt.limbs[i] = limb
    if i goto next
    rt.is_inexact = rt.is_inexact | rest
    i = rt.limb_count - 1
    limb = rt.limbs[i]
    if limb goto done
    rt.limb_count = i
done:
}

# Applies `step` to factors that make 5 to the power of `count`.
func rt.by_fives(count, step) {
    factor = 1
next:
    if count <= 0 goto last
    factor = factor * 5
    count = count - 1
    if factor < 1220703125 goto next
    call *step(factor)
    factor = 1
    goto next
last:
    call *step(factor)
}

func rt.multiply_limbs(factor) {
    call rt.scale_limbs(factor, 0)
}

# The word of the float that is nearest to the limbs times 10 to the power of `power`.
func rt.nearest_float(power) {
    call rt.by_fives(power, rt.multiply_limbs)
    fives = -power
    spare = fives max 0
    spare = spare + 39
raise:                            # 2³¹ is more than 5¹³, so at least 62 bits are left after dividing
    call rt.multiply_limbs(0x80000000)
    power = power - 31
    spare = spare - 13
    if spare > 0 goto raise
    call rt.by_fives(fives, rt.divide_limbs)
lower:
    if rt.limb_count <= 2 goto short
    is_long = rt.limb_count > 3
    bits = select is_long, 31, 8
    divisor = 1 << bits
    call rt.divide_limbs(divisor)
    power = power + bits
    goto lower
short:
    integer = rt.limbs[1]
    integer = integer << 32
    low = rt.limbs[0]
    integer = integer | low
    half = 0
halve:
    rt.is_inexact = rt.is_inexact | half
    half = integer & 1
    integer = integer ushr 1
    power = power + 1
    if integer >= 0x20000000000000 goto halve
    if power < -1074 goto halve
    is_odd = integer & 1
    is_no_tie = rt.is_inexact || is_odd
    carry = half & is_no_tie
    word = power + 1074
    word = word << 52
    word = word + integer
    word = word + carry
    word = word umin 0x7ff0000000000000
    return word
}

# Whether `text` is `word`, in either letter case.
func rt.spells(text, word: str) {
    letters = bytes word
next:
    letter = call rt.byte_at(letters)
    byte = call rt.byte_at(text)
    if letter == 0 goto end
    byte = byte | 0x20
    text = text + 1
    letters = letters + 1
    if byte == letter goto next
    return 0
end:
    is_whole = byte == 0
    return is_whole
}

# It stops growing once it is too large for any text to make up for.
func rt.parse_exponent(text) {
    sign = call rt.byte_at(text)
    if sign == '-' goto signed
    if sign != '+' goto digits
signed:
    text = text + 1
digits:
    value = 0
    byte = call rt.byte_at(text)
next:
    digit = byte - '0'
    if digit ugt 9 goto malformed
    value = value * 10
    value = value + digit
    value = value min 0x10000000000
    text = text + 1
    byte = call rt.byte_at(text)
    if byte goto next
    if sign != '-' goto done
    value = -value
done:
    return value
malformed:
    rt.is_malformed = 1
}

# No digit after the first 800 can do more than break a tie.
func rt.parse_decimal(text) {
    rt.limb_count = 0
    rt.is_inexact = 0
    has_digits = 0
    has_point = 0
    kept = 0
    power = 0
next:
    byte = call rt.byte_at(text)
    text = text + 1
    if byte != '.' goto other
    if has_point goto malformed
    has_point = 1
    goto next
other:
    digit = byte - '0'
    if digit ugt 9 goto end
    has_digits = 1
    power = power - has_point
    if kept < 800 goto keep
    rt.is_inexact = rt.is_inexact | digit
    power = power + 1
    goto next
keep:
    call rt.scale_limbs(10, digit)
    is_significant = rt.limb_count != 0
    kept = kept + is_significant
    goto next
end:
    ifFalse has_digits goto malformed
    if byte == 0 goto whole
    byte = byte | 0x20
    if byte != 'e' goto malformed
    exponent = call rt.parse_exponent(text)
    power = power + exponent
whole:
    size = power + kept
    if kept == 0 goto zero
    if size < -330 goto zero
    if size > 310 goto infinite
    word = call rt.nearest_float(power)
    return word
infinite:
    return 0x7ff0000000000000
malformed:
    rt.is_malformed = 1
zero:
}

func rt.parse_float(text) {
    first = call rt.byte_at(text)
    if first == '-' goto signed
    if first != '+' goto unsigned
signed:
    text = text + 1
unsigned:
    word = 0x7ff8000000000000
    is_named = call rt.spells(text, "nan")
    if is_named goto done
    word = 0x7ff0000000000000
    is_named = call rt.spells(text, "inf")
    if is_named goto done
    is_named = call rt.spells(text, "infinity")
    if is_named goto done
    word = call rt.parse_decimal(text)
done:
    sign = first == '-'
    sign = sign << 63
    word = word | sign
    return word
}
