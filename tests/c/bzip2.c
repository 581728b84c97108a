// crate: bzip2-sys 0.1.13
// sources: bzip2*/blocksort.c bzip2*/bzlib.c bzip2*/*compress.c bzip2*/*table.c bzip2*/huffman.c
// Compresses text and restores it.
#include "bzlib.h"
#include "text.h"

int main(void) {
    enum { SIZE = 3000000 };
    char *text = make_text(SIZE), *packed = malloc(SIZE), *restored = malloc(SIZE);
    unsigned packed_size = SIZE, restored_size = SIZE;
    int packing = BZ2_bzBuffToBuffCompress(packed, &packed_size, text, SIZE, 9, 0, 0);
    int restoring = BZ2_bzBuffToBuffDecompress(restored, &restored_size, packed, packed_size, 0, 0);
    printf("%d %d %u %d\n", packing, restoring, packed_size, memcmp(text, restored, SIZE) == 0);
    return 0;
}
