// crate: lzma-sys 0.1.20
// sources: config.h xz-5.2/src/liblzma/api/lzma.h xz-5.2/src/common/tuklib_cpucores.c xz-5.2/src/common/tuklib_physmem.c
// sources: xz-5.2/src/liblzma/common/*.c xz-5.2/src/liblzma/delta/*.c xz-5.2/src/liblzma/simple/*.c
// sources: xz-5.2/src/liblzma/lz*/lz*.c xz-5.2/src/liblzma/*/*_table.c
// sources: xz-5.2/src/liblzma/check/check.c xz-5.2/src/liblzma/check/sha256.c xz-5.2/src/liblzma/check/*_fast.c
// flags: -DHAVE_CONFIG_H
// Compresses text at two levels, and restores it several times.
#include "text.h"
#include "lzma.h"

int main(void) {
    enum { SIZE = 1500000 };
    uint8_t *text = (uint8_t *) make_text(SIZE), *packed = malloc(SIZE), *restored = malloc(SIZE);
    for (int level = 1; level <= 5; level += 4) {
        size_t packed_size = 0;
        printf("%d\n", lzma_easy_buffer_encode(level, LZMA_CHECK_CRC64, NULL, text, SIZE, packed, &packed_size, SIZE));
        for (int round = 0; round < 5; round++) {
            uint64_t memory = UINT64_MAX;
            size_t used = 0, made = 0;
            int status = lzma_stream_buffer_decode(&memory, 0, NULL, packed, &used, packed_size, restored, &made, SIZE);
            printf("%d %zu %zu %d\n", status, used, made, memcmp(restored, text, SIZE) == 0);
        }
    }
    return 0;
}
