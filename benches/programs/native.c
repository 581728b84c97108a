// The algorithms of the TAC programs beside this file. The first argument names one.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int64_t ackermann(int64_t m, int64_t n) {
    if (m == 0) return n + 1;
    return ackermann(m - 1, n == 0 ? 1 : ackermann(m, n - 1));
}

static int64_t delannoy(int64_t x, int64_t y) {
    if (x == 0 || y == 0) return 1;
    return delannoy(x - 1, y) + delannoy(x, y - 1) + delannoy(x - 1, y - 1);
}

static void mat_mul(int64_t n, int64_t seed) {
    int64_t cells = n * n, *a = calloc(3 * cells, sizeof *a), *b = a + cells, *c = b + cells;
    for (int64_t i = 0; i < 3 * cells; i++) {
        seed = seed * 48271 % 2147483647;
        a[i] = seed % 1000;
    }
    for (int64_t row = 0; row < n; row++) {
        for (int64_t column = 0; column < n; column++) {
            int64_t sum = 0;
            for (int64_t i = 0; i < n; i++) sum += a[row * n + i] * b[i * n + column];
            c[row * n + column] = sum;
        }
    }
    for (int64_t i = 0; i < 3 * cells; i++) printf("%lld\n", (long long)a[i]);
}

static double harmonic_sum(double n) {
    double sum = 0;
    for (double i = 1; i <= n; i++) sum += 1 / i;
    return sum;
}

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    int64_t first = atoll(argv[2]), second = argc > 3 ? atoll(argv[3]) : 0;
    if (!strcmp(argv[1], "ackermann")) printf("%lld\n", (long long)ackermann(first, second));
    else if (!strcmp(argv[1], "delannoy")) printf("%lld\n", (long long)delannoy(first, first));
    else if (!strcmp(argv[1], "mat-mul")) mat_mul(first, second);
    else printf("%.17g\n", harmonic_sum((double)first));
    return 0;
}
