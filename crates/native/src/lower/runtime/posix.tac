# The layer under the runtime in native code. `wasi/` has the same functions for WebAssembly.

extern c._exit(status: i32)
extern c.atexit(handler): i32
extern c.dlsym(library, name): int
extern c.fflush(stream): i32
extern c.perror(message: str)
extern c.pthread_attr_init(attributes): i32
extern c.pthread_attr_setstacksize(attributes, size): i32
extern c.pthread_create(thread, attributes, start, argument): i32
extern c.pthread_join(thread, result): i32
extern c.putchar_unlocked(byte: i32): i32
extern c.signal(number: i32, handler): int
extern c.strpbrk(text, wanted: str): int
extern c.strtod(text, end): float
extern c.write(descriptor: i32, buffer, count): int

global rt.writes_errors

func rt.put(byte) {
    low = (i32) byte
    if rt.writes_errors goto error
    status = call c.putchar_unlocked(low)
    if status < 0 goto failed
    return
failed:
    call rt.write_failed()
    return
error:
    call rt.put_error(low)
}

func rt.put_error(byte: i32) {
    buffer = slot 4, 4
    store i32 buffer, byte
    call c.write(2, buffer, 1)
}

func rt.flush() {
    status = call c.fflush(0)
    if status == 0 goto done
    call rt.write_failed()
done:
}

func rt.write_failed() {
    call c.perror("error: the program's input or output failed")
    call c._exit(1)
}

func rt.to_stderr() {
    call rt.flush()
    call c.signal(13, 1)          # from now on SIGPIPE is ignored, so that it cannot hide the status
    rt.writes_errors = 1
}

# C also takes spaces in front, hexadecimal and `nan(…)`.
func rt.parse_float(text) {
    first = call rt.byte_at(text)
    if first <= ' ' goto malformed
    unwanted = call c.strpbrk(text, "xX(")
    if unwanted goto malformed
    room = slot 8, 8
    value = call c.strtod(text, room)
    end = load i64 room
    rest = call rt.byte_at(end)
    if rest goto malformed
    word = bitcast value
    return word
malformed:
    rt.is_malformed = 1
}

# Whoever reads the output has had enough.
func rt.on_closed_pipe(number: i32) {
    call c._exit(0)
}

# Runs `body`, which exits, on a stack of 2 GiB, where recursion goes as deep as under `run`.
func rt.run(body) {
    call c.signal(13, rt.on_closed_pipe)
    call c.atexit(rt.flush)       # the program may call C's `exit` itself
    attributes = slot 128, 16
    call c.pthread_attr_init(attributes)
    call c.pthread_attr_setstacksize(attributes, 0x80000000)
    room = slot 8, 8
    error = call c.pthread_create(room, attributes, body, 0)
    if error != 0 goto small_stack
    thread = load i64 room
    call c.pthread_join(thread, 0)
small_stack:
    call *body()
}
