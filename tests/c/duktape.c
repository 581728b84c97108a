// crate: ducc-sys 0.1.2
// sources: duktape/duktape.c
// Runs JavaScript: calls, sorting, properties, JSON, regular expressions and floats.
#include <stdio.h>
#include "duktape.h"

static const char *script =
    "function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2) }\n"
    "function weigh(n) { var sum = 0; for (var i = 0; i < n; i++) sum += (i & 7) * 0.5; return sum }\n"
    "var numbers = [], seed = 1, totals = {};\n"
    "for (var i = 0; i < 30000; i++) numbers.push(seed = (seed * 1103 + 12345) % 65537);\n"
    "numbers.sort(function (a, b) { return a - b });\n"
    "for (i = 0; i < 100000; i++) { var key = 'k' + i * 7 % 5003; totals[key] = (totals[key] || 0) + i }\n"
    "var json = JSON.stringify(JSON.parse(JSON.stringify(totals)));\n"
    "var pieces = numbers.join(' ').replace(/1\\d3/g, 'x').split('x');\n"
    "[fib(27), numbers[777], json.length, pieces.length, weigh(3000000)].join()";

int main(void) {
    duk_context *context = duk_create_heap_default();
    int status = duk_peval_string(context, script);
    puts(duk_safe_to_string(context, -1));
    duk_destroy_heap(context);
    return status;
}
