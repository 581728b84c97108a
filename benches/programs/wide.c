// C's library on wasm32, as cfgopt's LLVM IR calls it: with 64 bits for each address and size.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef uint64_t word;

static void *at(word address) { return (void *)(uintptr_t)address; }
static word of(const void *pointer) { return (uintptr_t)pointer; }

void wide__exit(int status) { _exit(status); }
void wide_exit(int status) { exit(status); }
word wide_calloc(word count, word size) { return of(calloc(count, size)); }
void wide_free(word block) { free(at(block)); }
int wide_fflush(word stream) { return fflush(at(stream)); }
int wide_getchar_unlocked(void) { return getchar_unlocked(); }
int wide_putchar_unlocked(int byte) { return putchar_unlocked(byte); }
void wide_perror(word message) { perror(at(message)); }
word wide_write(int descriptor, word buffer, word count) { return write(descriptor, at(buffer), count); }
int wide_strcmp(word a, word b) { return strcmp(at(a), at(b)); }
word wide_strpbrk(word text, word wanted) { return of(strpbrk(at(text), at(wanted))); }

double wide_strtod(word text, word end) {
    char *rest;
    double value = strtod(at(text), &rest);
    *(word *)at(end) = of(rest);
    return value;
}

// WASI has no signals or threads. The program's body exits by itself, once it has flushed its output.
int wide_atexit(word handler) { return 0; }
word wide_signal(int number, word handler) { return 0; }
int wide_pthread_attr_init(word attributes) { return 0; }
int wide_pthread_attr_setstacksize(word attributes, word size) { return 0; }
int wide_pthread_join(word thread, word result) { return 0; }
int wide_pthread_create(word thread, word attributes, word body, word argument) {
    return ((word(*)(void))at(body))();
}

word wide_main(int argc, word argv);

int main(int argc, char **argv) {
    word *list = calloc(argc + 1, sizeof *list);
    for (int i = 0; i < argc; i++) list[i] = of(argv[i]);
    wide_main(argc, of(list));
}
