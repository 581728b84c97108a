/* Runs each case of the calling conventions, and prints every value that did not arrive. */

#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { VALUES = 32, ROW = 128, PAGE = 1 << 16 };

static const struct {
    const char *description;
    const char *bytes[VALUES];
} cases[] = {
#include "cases.h"
};

typedef unsigned char *Run(int id, int from_c, void **given);

static unsigned char *map(size_t size, int protection) {
    return mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

#ifdef LOADS
/* A Mach-O library lies in its file as it does in memory. A section's header has its address 32 bytes
   after its name. */
static Run *find_run(const char *library) {
    size_t room = 1 << 24;
    unsigned char *image = map(room, PROT_READ | PROT_WRITE | PROT_EXEC);
    size_t size = fread(image, 1, room, fopen(library, "rb"));
    __builtin___clear_cache((char *)image, (char *)image + size);
    return (Run *)(image + *(uint64_t *)((char *)memmem(image, size, "__entry", 8) + 32));
}
#else
Run run;

static Run *find_run(const char *library) {
    return run;
}
#endif

int main(int argc, char **argv) {
    Run *run = find_run(argv[1]);
    /* Each value ends where a page does, so reading past it crashes. */
    unsigned char *ends[VALUES];
    for (int i = 0; i < VALUES; i++) {
        ends[i] = map(2 * PAGE, PROT_READ | PROT_WRITE) + PAGE;
        mprotect(ends[i], PAGE, PROT_NONE);
    }
    int calls = 0;
    for (; calls < 2 * sizeof cases / sizeof *cases; calls++) {
        int id = calls / 2, from_c = calls % 2;
        const char *const *bytes = cases[id].bytes;
        unsigned char *given[VALUES] = {0};
        for (int i = 0; bytes[i]; i++) {
            given[i] = ends[i] - strlen(bytes[i]);
            /* No byte is 0, and no float is a NaN. */
            for (unsigned char *byte = given[i]; byte < ends[i]; byte++) *byte = (rand() & 0xbf) | 1;
        }
        unsigned char *seen = run(id, from_c, (void **)given);
        for (int i = 0; bytes[i]; i++) {
            int is_wrong = 0;
            for (int j = 0; bytes[i][j]; j++)
                is_wrong |= bytes[i][j] != '.' && seen[ROW * i + j] != given[i][j];
            if (is_wrong) printf("value %d from %s: %s\n", i, from_c ? "C" : "TAC", cases[id].description);
        }
    }
    printf("%d calls\n", calls);
}
