# The layer under the runtime in WebAssembly: streams, arguments and exit, on WASI's preview 1.
# `libc.NAME` is C's NAME, for the runtime and for the program.

extern c.wasi_snapshot_preview1.args_get(addresses: i32, bytes: i32): i32
extern c.wasi_snapshot_preview1.args_sizes_get(count: i32, size: i32): i32
extern c.wasi_snapshot_preview1.environ_get(addresses: i32, bytes: i32): i32
extern c.wasi_snapshot_preview1.environ_sizes_get(count: i32, size: i32): i32
extern c.wasi_snapshot_preview1.fd_fdstat_get(descriptor: i32, status: i32): i32
extern c.wasi_snapshot_preview1.fd_read(descriptor: i32, parts: i32, count: i32, size: i32): i32
extern c.wasi_snapshot_preview1.fd_write(descriptor: i32, parts: i32, count: i32, size: i32): i32
extern c.wasi_snapshot_preview1.proc_exit(status: i32)

data rt.exchange = {zero 24}      # what a call of WASI reads and writes
global rt.writes_errors
global rt.is_terminal

# Reads from descriptor 0, or writes to another. Gives the number of bytes.
func rt.transfer(descriptor: i32, address, size) {
    store i64 rt.exchange, address
    store i64 rt.exchange + 4, size
    part = (i32) rt.exchange
    done = part + 8
again:
    if descriptor goto write
    error = call c.wasi_snapshot_preview1.fd_read(descriptor, part, 1, done)
    goto check
write:
    error = call c.wasi_snapshot_preview1.fd_write(descriptor, part, 1, done)
check:
    if error == 6 goto again      # `again`
    if error == 27 goto again     # `intr`
    if error goto failed
    count = load i32 rt.exchange + 8
    size = (int) count
    return size
failed:
    if rt.writes_errors goto lost
    call rt.transfer_failed(error)
lost:
    return size
}

func rt.transfer_failed(error: i32) {
    if error != 64 goto report    # `pipe`: whoever reads the output has had enough
    call libc._exit(0)
report:
    rt.output_count = 0
    call rt.to_stderr()
    call rt.print_literal("error: the program's input or output failed: WASI's error ")
    number = (int) error
    call rt.print_int(number)
    call rt.put('\n')
    call libc.exit(1)
}

data rt.output = {zero 16384}
global rt.output_count

func rt.put(byte) {
    count = rt.output_count
    low = (i8) byte
    store i8 rt.output + count, low
    count = count + 1
    rt.output_count = count
    if count == 16384 goto flush
    ifFalse rt.is_terminal goto done
    if low != 10 goto done
flush:
    call rt.flush()
done:
}

func rt.flush() {
    stream = rt.writes_errors + 1
    descriptor = (i32) stream
    address = rt.output
next:
    if rt.output_count == 0 goto done
    written = call rt.transfer(descriptor, address, rt.output_count)
    address = address + written
    rt.output_count = rt.output_count - written
    goto next
done:
}

func rt.to_stderr() {
    call rt.flush()
    rt.writes_errors = 1
}

func libc.putchar(letter: i32): i32 {
    letter = letter & 0xff
    byte = (int) letter
    call rt.put(byte)
    return letter
}

func libc.puts(text): i32 {
next:
    byte = call rt.byte_at(text)
    if byte == 0 goto done
    call rt.put(byte)
    text = text + 1
    goto next
done:
    call rt.put('\n')
    return 1
}

data rt.input = {zero 16384}
global rt.input_next
global rt.input_count

func libc.getchar(): i32 {
    if rt.input_next < rt.input_count goto take
    call rt.flush()
    rt.input_next = 0
    rt.input_count = call rt.transfer(0, rt.input, 16384)
    if rt.input_count goto take
    return -1
take:
    narrow = load i8 rt.input + rt.input_next
    rt.input_next = rt.input_next + 1
    byte = zext i32 narrow
    return byte
}

func libc._exit(status: i32) {
    low = status & 0xff
    call c.wasi_snapshot_preview1.proc_exit(low)
}

func libc.exit(status: i32) {
    call rt.flush()
    call libc._exit(status)
}

# A terminal is a character device without the rights to seek and tell.
func rt.detect_terminal() {
    status = (i32) rt.exchange
    error = call c.wasi_snapshot_preview1.fd_fdstat_get(1, status)
    if error goto done
    kind = load i8 rt.exchange
    if kind != 2 goto done
    rights = load i64 rt.exchange + 8
    rights = rights & 0x24
    rt.is_terminal = rights == 0
done:
}

func rt.run(body) {
    call *body()
}

global rt.string_count

# Makes room for the strings whose count and size WASI has just given: a list that ends in 0, then their
# bytes.
func rt.new_strings() {
    count = load i32 rt.exchange
    size = load i32 rt.exchange + 4
    rt.string_count = (int) count
    cells = (int) size
    cells = cells >> 3
    cells = cells + rt.string_count
    cells = cells + 2
    cells = call rt.alloc(cells, 0)
    list = bytes cells
    return list
}

func rt.after_list(list): i32 {
    size = rt.string_count * 8
    end = list + size
    end = end + 8
    address = (i32) end
    return address
}

# WASI's addresses have 4 bytes each, and ours have 8.
func rt.widen_list(list) {
    offset = rt.string_count * 4
next:
    if offset == 0 goto done
    offset = offset - 4
    narrow = load i32 list + offset
    address = zext i64 narrow
    wide_offset = offset * 2
    store i64 list + wide_offset, address
    goto next
done:
}

# C's `argv`. Its `argc` is left in `rt.string_count`.
func rt.argv() {
    count = (i32) rt.exchange
    size = count + 4
    call c.wasi_snapshot_preview1.args_sizes_get(count, size)
    list = call rt.new_strings()
    addresses = (i32) list
    strings = call rt.after_list(list)
    call c.wasi_snapshot_preview1.args_get(addresses, strings)
    call rt.widen_list(list)
    return list
}

func rt.environment() {
    count = (i32) rt.exchange
    size = count + 4
    call c.wasi_snapshot_preview1.environ_sizes_get(count, size)
    list = call rt.new_strings()
    addresses = (i32) list
    strings = call rt.after_list(list)
    call c.wasi_snapshot_preview1.environ_get(addresses, strings)
    call rt.widen_list(list)
    return list
}
