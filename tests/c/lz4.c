// crate: lz4-sys 1.11.1
// sources: liblz4/lib/lz4.c liblz4/lib/lz4hc.c liblz4/lib/xxhash.c
// Compresses text quickly and thoroughly, restores it and takes its checksum.
#include "lz4.h"
#include "lz4hc.h"
#include "text.h"
#include "xxhash.h"

int main(void) {
    enum { SIZE = 4000000 };
    char *text = make_text(SIZE), *packed = malloc(SIZE), *restored = malloc(SIZE);
    for (int round = 0; round < 12; round++) {
        int packed_size = round < 10 ? LZ4_compress_fast(text, packed, SIZE, SIZE, 1 + round % 2)
                                     : LZ4_compress_HC(text, packed, SIZE, SIZE, round - 2);
        int restored_size = LZ4_decompress_safe(packed, restored, packed_size, SIZE);
        printf("%d %x\n", packed_size, XXH32(restored, restored_size, round));
    }
    return 0;
}
