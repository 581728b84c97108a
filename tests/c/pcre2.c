// crate: pcre2-sys 0.2.10
// sources: upstream/include/pcre2.h upstream/src/pcre2_[!ju]*.c upstream/src/pcre2_ucd.c
// flags: -DPCRE2_CODE_UNIT_WIDTH=8 -DHAVE_CONFIG_H -DHAVE_MEMMOVE -DPCRE2_STATIC -DSUPPORT_UNICODE
// Compiles patterns, and finds all their matches in text with both of the library's engines.
#include "text.h"
#include "pcre2.h"

enum { SIZE = 3000000, WORKSPACE = 1000 };

static const char *patterns[] = {
    "\\b[a-m]+[n-z]g?\\b", "\\d{3,}\\n[a-m]", "(?i)(a|cd|ef)[a-z]*x ",
    "[aeiou]{2}\\w*?z", "(?<=q)\\w+(?= [a-c])", "^(\\w+ ){5,9}\\d+$",
};

static void count_matches(pcre2_code *code, PCRE2_SPTR text, int backtracks) {
    pcre2_match_data *match = pcre2_match_data_create(10, NULL);
    int workspace[WORKSPACE];
    size_t count = 0, starts = 0, from = 0;
    while ((backtracks ? pcre2_match(code, text, SIZE, from, 0, match, NULL)
                       : pcre2_dfa_match(code, text, SIZE / 3, from, 0, match, NULL, workspace, WORKSPACE)) >= 0) {
        PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(match);
        count++, starts += bounds[0], from = bounds[1];
    }
    printf("%zu %zu\n", count, starts);
    pcre2_match_data_free(match);
}

int main(void) {
    PCRE2_SPTR text = (PCRE2_SPTR) make_text(SIZE);
    for (size_t index = 0; index < sizeof patterns / sizeof *patterns; index++) {
        pcre2_code *code = NULL;
        for (int round = 0; round < 10000; round++) {
            int error;
            PCRE2_SIZE place;
            pcre2_code_free(code);
            code = pcre2_compile((PCRE2_SPTR) patterns[index], PCRE2_ZERO_TERMINATED, PCRE2_MULTILINE, &error, &place, NULL);
        }
        count_matches(code, text, 1);
        count_matches(code, text, 0);
    }
    return 0;
}
