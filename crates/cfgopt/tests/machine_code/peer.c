/* The start of the C side of the calls. The cases follow it. It uses no library, and its data has no
   addresses, so that judge.c can load it without a linker. */

#include <stdarg.h>

void *inputs[32];
_Alignas(16) unsigned char seen[32][128];

static void copy(volatile unsigned char *to, const unsigned char *from, unsigned long size) {
    while (size--) *to++ = *from++;
}

#ifdef __APPLE__
void *memcpy(void *to, const void *from, unsigned long size) {
    copy(to, from, size);
    return to;
}
#endif

#define KEEP(index, value) copy(seen[index], (const void *)&value, sizeof value)

/* A compiler may take the other side to have extended the sign. */
#define KEEP_NARROW(index, value) \
    volatile int wide##index = value; \
    if (wide##index == *(__typeof__(value) *)inputs[index]) KEEP(index, value)

static void dispatch(int id, int from_c);

/* Gives the rows of `seen`. In an Apple library, judge.c finds it by its section. */
#ifdef __APPLE__
__attribute__((section("__TEXT,__entry,regular,pure_instructions")))
#endif
unsigned char *run(int id, int from_c, void **given) {
    for (int i = 0; i < 32; i++) {
        inputs[i] = given[i];
        for (int j = 0; j < 128; j++) ((volatile unsigned char *)seen[i])[j] = 0;
    }
    dispatch(id, from_c);
    return seen[0];
}
