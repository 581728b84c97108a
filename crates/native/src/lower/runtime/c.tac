# What the runtime needs of C's library on every system. `c.NAME` is C's NAME.

extern c.calloc(count, size): ptr<int>
extern c.exit(status: i32)
extern c.free(block)
extern c.getchar_unlocked(): i32
extern c.malloc(size): int
extern c.strchr(text: str, byte: i32): int
extern c.strcmp(a, b): i32
extern c.strdup(text): int
