#include <stddef.h>

#include "primitives.h"

extern const primitives portable_primitives, avx2_primitives, avx512_primitives;

const primitives *supported_primitives(int index) {
    if (index == 0) return &portable_primitives;
#ifdef __x86_64__
    if (index == 1 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return &avx2_primitives;
    if (index == 2 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512vpopcntdq"))
        return &avx512_primitives;
#endif
    return NULL;
}
