# What the runtime needs of C's library. `c.NAME` is C's NAME.

extern c._exit(status: i32)
extern c.atexit(handler): i32
extern c.calloc(count, size): ptr<int>
extern c.dlsym(library, name): int
extern c.exit(status: i32)
extern c.fflush(stream): i32
extern c.free(block)
extern c.getchar_unlocked(): i32
extern c.log10(x: float): float
extern c.malloc(size): int
extern c.perror(message: str)
extern c.pthread_attr_init(attributes): i32
extern c.pthread_attr_setstacksize(attributes, size): i32
extern c.pthread_create(thread, attributes, start, argument): i32
extern c.pthread_join(thread, result): i32
extern c.putchar_unlocked(byte: i32): i32
extern c.signal(number: i32, handler): int
extern c.snprintf(buffer, size, format: str, ...): i32
extern c.strchr(text: str, byte: i32): int
extern c.strcmp(a, b): i32
extern c.strdup(text): int
extern c.strpbrk(text, wanted: str): int
extern c.strtod(text, end): float
extern c.write(descriptor: i32, buffer, count): int
