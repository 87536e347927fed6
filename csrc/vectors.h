/* Vector types of WIDTH bytes, compiled for TARGET. They may be unaligned and may alias. */
#include <math.h>
#include <string.h>

#include "primitives.h"

#define VECTOR(type, name, size) \
    typedef type name __attribute__((vector_size(size), aligned(1), may_alias))
VECTOR(float, floats, WIDTH);
VECTOR(float, half_floats, WIDTH / 2);
VECTOR(double, doubles, WIDTH);
VECTOR(uint8_t, bytes, WIDTH);
VECTOR(int16_t, shorts, WIDTH);
VECTOR(int32_t, ints, WIDTH);
VECTOR(int32_t, four_ints, 16);
VECTOR(uint32_t, words32, WIDTH);
VECTOR(int64_t, longs, WIDTH);
VECTOR(uint64_t, words64, WIDTH);

#define LANES (WIDTH / 4)
#define HALF (WIDTH / 8)
#define AT(type, address) (*(type *)(address))
#define INLINE static inline __attribute__((always_inline)) TARGET
#define UNROLL _Pragma("GCC unroll 16")
