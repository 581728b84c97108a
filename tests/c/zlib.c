// crate: libz-sys 1.1.33
// sources: src/zlib/*32.c src/zlib/*compr*.c src/zlib/deflate.c src/zlib/inf*.c src/zlib/trees.c src/zlib/zutil.c
// Compresses text at three levels, restores it and takes its checksum.
#include "text.h"
#include "zlib.h"

int main(void) {
    enum { SIZE = 4000000 };
    Bytef *text = (Bytef *) make_text(SIZE), *packed = malloc(SIZE), *restored = malloc(SIZE);
    for (int level = 1; level <= 9; level += 4) {
        uLongf packed_size = SIZE, restored_size = SIZE;
        int packing = compress2(packed, &packed_size, text, SIZE, level);
        int restoring = uncompress(restored, &restored_size, packed, packed_size);
        printf("%d %d %lu %lx\n", packing, restoring, packed_size, crc32(0, restored, restored_size));
    }
    return 0;
}
