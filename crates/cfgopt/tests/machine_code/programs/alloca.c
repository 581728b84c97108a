#include <sys/resource.h>

long limit_memory(void) {
    struct rlimit limit = {4L << 30, 4L << 30};
    return setrlimit(RLIMIT_AS, &limit);
}
