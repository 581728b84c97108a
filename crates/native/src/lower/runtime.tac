# The runtime of native programs. Only what a program uses is linked into it.
#
# `c.NAME` is C's NAME. A text is the byte address of a string that ends in 0, or is 0 for the empty
# one; a NUL within it is the two bytes 192, 128. Printers take, and parsers give, a value's word.

extern c._exit(status)
extern c.atexit(handler)
extern c.calloc(count, size): ptr<int>
extern c.dlsym(library, name: str)
extern c.exit(status)
extern c.fflush(stream)
extern c.free(cells: ptr<int>)
extern c.getchar_unlocked()
extern c.log10(x: float): float
extern c.malloc(size)
extern c.perror(message: str)
extern c.pthread_attr_init(attributes: ptr<int>)
extern c.pthread_attr_setstacksize(attributes: ptr<int>, bytes)
extern c.pthread_create(thread: ptr<int>, attributes: ptr<int>, start, argument)
extern c.pthread_join(thread, result)
extern c.putchar_unlocked(byte)
extern c.signal(number, handler)
extern c.strcmp(a, b)
extern c.strdup(text)
extern c.strtod(text, end: ptr<int>): float
extern c.write(descriptor, bytes: ptr<int>, count)

# Text

global rt.sink                    # 0 for standard output, 1 for standard error, 2 for the buffer
global rt.buffer[520]
global rt.length
global rt.empty[1]
global rt.cast[1]: any

func rt.text(literal: str) {
    rt.cast[0] = literal
    address: int = rt.cast[0]
    return address
}

func rt.byte_at(address) {
    return *(address >> 3) >> (address & 7) * 8 & 255
}

func rt.put(byte) {
    if rt.sink goto elsewhere
    if c.putchar_unlocked(byte) < 0 goto failed
    return
failed:
    call rt.write_failed()
elsewhere:
    if rt.sink == 2 goto buffer
    call rt.put_error(byte)
    return
buffer:
    call rt.append(byte)
}

func rt.flush() {
    if c.fflush(0) == 0 goto done
    call rt.write_failed()
done:
}

func rt.write_failed() {
    call c.perror("error: the program's input or output failed")
    call c._exit(1)
}

# Whoever reads the output has had enough.
func rt.on_closed_pipe(signal) {
    call c._exit(0)
}

func rt.put_error(byte) {
    call c.write(2, &byte, 1)
}

func rt.append(byte) {
    cell = rt.length >> 3
    shift = (rt.length & 7) * 8
    rt.buffer[cell] = rt.buffer[cell] & (1 << shift) - 1 | byte << shift
    rt.buffer[cell + 1] = 0
    rt.length = rt.length + 1
}

func rt.print_str(text) {
    if text == 0 goto done
next:
    byte = rt.byte_at(text)
    if byte == 0 goto done
    is_nul = byte == 192
    call rt.put(byte * !is_nul)
    text = text + 1 + is_nul
    goto next
done:
}

func rt.print_int(value) {
    if value >= 0 goto positive
    call rt.put(45)
    call rt.print_negated(value)
    return
positive:
    call rt.print_negated(-value)
}

# The least integer has no positive counterpart.
func rt.print_negated(value) {
    if value > -10 goto last
    call rt.print_negated(value / 10)
last:
    call rt.put(48 - value % 10)
}

func rt.print_bool(value) {
    if value goto yes
    call rt.print_str(rt.text("false"))
    return
yes:
    call rt.print_str(rt.text("true"))
}

func rt.print_char(code) {
    if code >= 0 && code < 0x110000 && code >> 11 != 27 goto valid
    code = 0xfffd
valid:
    more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
    call rt.put((0xf0e0c000 >> more * 8 & 255) | code >> more * 6)
next:
    if more == 0 goto done
    more = more - 1
    call rt.put(128 | code >> more * 6 & 63)
    goto next
done:
}

# Floats. Their exact decimal expansion is rounded here, as `printf` rounds ties another way.

global rt.exact[800]              # the last digit first
global rt.exact_count
global rt.exact_point             # how many digits come before the point; may be 0 or less
global rt.kept[32]                # the first digit first
global rt.kept_count
global rt.kept_point

func rt.expand(bits) {
    exponent = bits >> 52
    carry = bits & (1 << 52) - 1 | (exponent > 0) << 52
    exponent = exponent + (exponent == 0) - 1075
    point = exponent * (exponent < 0)
    count = 0
    factor = 1
multiply:
    i = 0
digit:
    if i >= count && carry == 0 goto multiplied
    carry = carry + rt.exact[i] * factor * (i < count)
    rt.exact[i] = carry % 10
    carry = carry / 10
    i = i + 1
    goto digit
multiplied:
    count = i
    factor = 1
    if exponent == 0 goto done
gather:
    factor = factor * (2 + 3 * (exponent < 0))
    exponent = exponent + (exponent < 0) - (exponent > 0)
    if exponent != 0 && factor < 1 << 50 goto gather
    goto multiply
done:
    rt.exact_count = count
    rt.exact_point = count + point + (count == 0) * (1 - point)
}

func rt.exact_digit(i) {
    if i < 0 || i >= rt.exact_count goto zero
    return rt.exact[rt.exact_count - 1 - i]
zero:
}

func rt.keep(count, carry) {
    rt.kept_count = count
    rt.kept_point = rt.exact_point
next:
    count = count - 1
    if count < 0 goto done
    digit = rt.exact_digit(count) + carry
    carry = digit == 10
    rt.kept[count] = digit - 10 * carry
    goto next
done:
    rt.kept[0] = rt.kept[0] + carry
    rt.kept_point = rt.kept_point + carry
}

# With `point` of the kept digits before the point, and `decimals` after it.
func rt.print_kept(point, decimals) {
    i = (point - 1) * (point < 1)
next:
    if i != point goto digit
    call rt.put(46)
digit:
    is_kept = i >= 0 && i < rt.kept_count
    call rt.put(48 + rt.kept[i * is_kept] * is_kept)
    i = i + 1
    if i < point + decimals goto next
}

# Prints the sign, and all of what is not finite. Gives the bits of the magnitude, or else -1.
func rt.print_sign(bits) {
    magnitude = bits & 0x7fffffffffffffff
    if magnitude <= 0x7ff << 52 goto number
    call rt.print_str(rt.text("NaN"))
    return -1
number:
    if bits >= 0 goto positive
    call rt.put(45)
positive:
    if magnitude < 0x7ff << 52 goto finite
    call rt.print_str(rt.text("Infinity"))
    return -1
finite:
    call rt.expand(magnitude)
    return magnitude
}

func rt.reads_back(count, carry, bits) {
    call rt.keep(count, carry)
    sink = rt.sink
    rt.sink = 2
    rt.length = 0
    call rt.print_kept(0, count)
    call rt.put(101)
    call rt.print_int(rt.kept_point)
    rt.sink = sink
    return bitcast c.strtod(rt.buffer << 3, 0) == bits
}

func rt.print_float(bits) {
    bits = rt.print_sign(bits)
    if bits < 0 goto done
    count = 0
longer:
    count = count + 1
    nearest = rt.exact_digit(count) >= 5
    if rt.reads_back(count, nearest, bits) goto found
    # Just above a power of two, more numbers round to it than just below.
    ifFalse rt.reads_back(count, !nearest, bits) goto longer
found:
    point = rt.kept_point
    if point > 16 || point < -3 goto exponent
    call rt.print_kept(point, (count > point) * (count - point - 1) + 1)
    return
exponent:
    call rt.print_kept(1, count - 1)
    call rt.put(101)
    call rt.print_int(point - 1)
done:
}

func rt.print_bril_float(bits) {
    bits = rt.print_sign(bits)
    if bits < 0 goto done
    x: float = bitcast bits
    size = c.log10(x)
    if bits != 0 && (size >= 10.0 || size <= -10.0) goto exponent
    count = rt.exact_point + 17
    call rt.keep(count, rt.exact_digit(count) >= 5)
    call rt.print_kept(rt.kept_point, 17)
    return
exponent:
    call rt.keep(18, rt.exact_digit(18) >= 5)
    call rt.print_kept(1, 17)
    call rt.put(101)
    if rt.kept_point < 1 goto signed
    call rt.put(43)
signed:
    call rt.print_int(rt.kept_point - 1)
done:
}

func rt.exit(status) {
    call rt.flush()
    call c.exit(status)
}

# Faults

func rt.to_stderr() {
    call rt.flush()
    call c.signal(13, 1)          # from now on SIGPIPE is ignored, so that it cannot hide the status
    rt.sink = 1
}

# Says `message`, and then `value` by `printer`.
func rt.fault_with(line, message, printer, value) {
    call rt.to_stderr()
    call rt.print_str(rt.text("fault: "))
    if line == 0 goto unplaced
    call rt.print_str(rt.text("line "))
    call rt.print_int(line)
    call rt.print_str(rt.text(": "))
unplaced:
    call rt.print_str(message)
    call *printer(value)
    call rt.put(10)
    call rt.exit(70)
}

func rt.fault(line, message) {
    call rt.fault_with(line, message, rt.print_str, 0)
}

global rt.is_unwinding
global rt.thrown
global rt.thrown_line
global rt.thrown_printer

# Memory

func rt.alloc(cells, line) {
    if cells < 0 goto refuse
    address = c.calloc(cells + (cells == 0), 8)
    if address == 0 goto refuse
    return address
refuse:
    call rt.fault_with(line, rt.text("cannot allocate this many cells: "), rt.print_int, cells)
}

func rt.free(cells) {
    call c.free(cells)
}

# The 16 bytes before each block of `alloca` hold the address of the one before it.
func rt.alloca(size, previous, line) {
    if size < 0 goto refuse
    header = c.malloc(size + 16)
    if header == 0 goto refuse
    *(header >> 3) = previous
    return header + 16
refuse:
    call rt.fault_with(line, rt.text("cannot allocate this many bytes: "), rt.print_int, size)
}

# Frees from `block` back to `oldest`, or all if that is 0. Gives the newest that is left.
func rt.release(block, oldest) {
next:
    if block == 0 goto done
    is_last = block == oldest
    header = (block >> 3) - 2
    block = *header
    call c.free(header)
    if !is_last goto next
done:
    return block
}

# In a program that frees nothing, small objects are cut from a chunk, up to `rt.limit`.
global rt.next
global rt.limit

func rt.new_chunk(line) {
    rt.next = rt.alloc(1 << 17, line)
    rt.limit = rt.next + (1 << 17)
}

# Input

global rt.is_malformed
global rt.texts                   # a list of every text that a string can be equal to

func rt.parse_int(text) {
    first = rt.byte_at(text)
    text = text + (first == 43 || first == 45)
next:
    digit = rt.byte_at(text) - 48
    if digit < 0 || digit > 9 || negated < -922337203685477580 goto malformed
    negated = negated * 10 - digit
    if negated > 0 goto malformed
    text = text + 1
    if rt.byte_at(text) goto next
    if first != 45 goto positive
    return negated
positive:
    if -negated < 0 goto malformed
    return -negated
malformed:
    rt.is_malformed = 1
}

func rt.parse_float(text) {
    var end: int
    value = bitcast c.strtod(text, &end)
    is_spaced = rt.byte_at(text) <= 32
    rest = rt.byte_at(end)
    rt.is_malformed = end == text || is_spaced || rest
next:
    if text >= end goto done
    byte = rt.byte_at(text)
    rt.is_malformed = rt.is_malformed | (byte | 32) == 120 | byte == 40
    text = text + 1
    goto next
done:
    return value
}

func rt.parse_bool(text) {
    is_true = c.strcmp(text, rt.text("true")) == 0
    rt.is_malformed = !is_true & c.strcmp(text, rt.text("false")) != 0
    return is_true
}

func rt.parse_char(text) {
    code = rt.byte_at(text)
    more = (code >= 0xc0) + (code >= 0xe0) + (code >= 0xf0)
    code = code & 127 >> more
next:
    if rt.byte_at(text) == 0 goto malformed
    text = text + 1
    if more == 0 goto last
    code = code << 6 | rt.byte_at(text) & 63
    more = more - 1
    goto next
last:
    if rt.byte_at(text) goto malformed
    return code
malformed:
    rt.is_malformed = 1
}

func rt.know_text(text) {
    node = rt.alloc(2, 0)
    node[0] = text
    node[1] = rt.texts
    rt.texts = node
    return text
}

func rt.parse_str(text) {
    if rt.byte_at(text) == 0 goto empty
    node = rt.texts
next:
    if node == 0 goto new
    known = node[0]
    node = node[1]
    if c.strcmp(known, text) goto next
    return known
new:
    return rt.know_text(c.strdup(text))
empty:
}

# The next word of the input, which is empty at the end.
func rt.next_word() {
    call rt.flush()
    rt.length = 0
    rt.buffer[0] = 0
next:
    byte = c.getchar_unlocked()
    if byte < 0 goto done
    if byte == 32 || byte >= 9 && byte <= 13 && byte != 11 goto space
    call rt.append(byte)
    if rt.length < 4096 goto next
space:
    if rt.length == 0 goto next
done:
    return rt.buffer << 3
}

func rt.read(parser, line) {
    word = rt.next_word()
    if rt.length goto parse
    call rt.fault(line, rt.text("`read` at the end of input"))
parse:
    value = call *parser(word)
    if rt.is_malformed == 0 goto done
    message = rt.text("`read` found this in the input, which is of the wrong type: ")
    call rt.fault_with(line, message, rt.print_str, word)
done:
    return value
}

# The start

global rt.argument_count
global rt.arguments

func rt.refuse(message, detail) {
    call rt.to_stderr()
    call rt.print_str(message)
    call rt.print_str(detail)
    call rt.put(10)
    call rt.exit(2)
}

func rt.expect_arguments(count, may_read, usage) {
    if rt.argument_count == count || may_read && rt.argument_count == 0 goto done
    call rt.refuse(usage, 0)
done:
}

func rt.argument(index, parser, complaint) {
    if rt.argument_count goto given
    text = rt.next_word()
    goto parse
given:
    text = rt.arguments[index + 1]
parse:
    value = call *parser(text)
    if rt.is_malformed == 0 goto done
    call rt.refuse(complaint, text)
done:
    return value
}

# Runs `body` on a stack of 2 GiB, where recursion goes as deep as under `run`.
func rt.start(argc, argv, body) {
    var thread: int
    rt.argument_count = (argc << 32 >> 32) - 1
    rt.arguments = argv >> 3
    call c.signal(13, rt.on_closed_pipe)
    call c.atexit(rt.flush)       # the program may call C's `exit` itself
    attributes = rt.alloc(32, 0)
    call c.pthread_attr_init(attributes)
    call c.pthread_attr_setstacksize(attributes, 1 << 31)
    if c.pthread_create(&thread, attributes, body, 0) goto small_stack
    call c.pthread_join(thread, 0)
small_stack:
    call *body()
}
