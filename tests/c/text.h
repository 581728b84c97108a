// Text for the compressors: words from a small vocabulary, the early ones more often, among numbers.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned next_random(void) {
    static unsigned long long state = 1;
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return state >> 33;
}

static char *make_text(int size) {
    static char words[2000][12];
    for (int word = 0; word < 2000; word++)
        for (int letter = 2 + next_random() % 9; letter > 0; letter--)
            words[word][letter - 1] = 'a' + next_random() % 26;
    char *text = malloc(size + 16);
    for (int length = 0; length < size;) {
        unsigned common = 1 + next_random() % 2000, word = next_random() % common;
        if (next_random() % 16 == 0)
            length += sprintf(text + length, "%u\n", word);
        else
            length += strlen(strcat(strcpy(text + length, words[word]), " "));
    }
    return text;
}
