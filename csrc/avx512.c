#ifdef __x86_64__
#include <immintrin.h>

#define NAME "avx512"
#define PRIMITIVES avx512_primitives
#define TARGET __attribute__((target("avx512f,avx512bw,avx512dq,avx512vnni,avx512vpopcntdq,fma")))
#define WIDTH 64
#define ROWS 4
#define TILE 6
#include "vectors.h"

/* A permute reads four bits, so two tables serve two fields with one shift. */
typedef struct { __m512 low, high; } lookup;

INLINE lookup make_lookup(const float *table, float factor) {
    const __m512 low = _mm512_broadcast_f32x4(_mm_loadu_ps(table)) * factor;
    const ints quarter = {0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3};
    return (lookup){low, _mm512_permutexvar_ps((__m512i)quarter, low)};
}
INLINE floats first_field(const lookup *table, words32 codes) {
    return _mm512_permutexvar_ps((__m512i)codes, table->low);
}
INLINE floats second_field(const lookup *table, words32 codes) {
    return _mm512_permutexvar_ps((__m512i)codes, table->high);
}
INLINE bytes byte_values(uint32_t table, words32 codes) {
    return (bytes)_mm512_shuffle_epi8(_mm512_set1_epi32(table), (__m512i)(codes & 0x03030303));
}
INLINE bytes quad_values(const uint32_t *tables, words32 codes) {
    const __m512i all = _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)tables));
    return (bytes)_mm512_shuffle_epi8(all, (__m512i)((codes & 0x03030303) | 0x0c080400));
}
INLINE ints add_products(ints sums, bytes values, bytes signed_values) {
    /* GCC copies the accumulator around the intrinsic, which halves the speed. */
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(values), "v"(signed_values));
    return sums;
}
INLINE ints add_wide_products(ints sums, bytes values, bytes signed_values) {
    return add_products(sums, values, signed_values);
}
INLINE floats byte_floats(const int8_t *codes) {
    return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128((const __m128i *)codes)));
}
INLINE words64 count_bits(words64 bits) { return (words64)_mm512_popcnt_epi64((__m512i)bits); }
INLINE ints fold(__m512i low, __m512i high) { return (ints)low + (ints)high; }
INLINE four_ints sum_four(ints a, ints b, ints c, ints d) {
#define FOLD(bits, x, y) \
    fold(_mm512_unpacklo_epi##bits((__m512i)x, (__m512i)y), _mm512_unpackhi_epi##bits((__m512i)x, (__m512i)y))
    const __m512i all = (__m512i)FOLD(64, FOLD(32, a, b), FOLD(32, c, d));
    const __m256i half = _mm256_add_epi32(_mm512_castsi512_si256(all), _mm512_extracti64x4_epi64(all, 1));
    return (four_ints)_mm_add_epi32(_mm256_castsi256_si128(half), _mm256_extracti128_si256(half, 1));
}
INLINE int64_t sum_words(words64 values) { return _mm512_reduce_add_epi64((__m512i)values); }
INLINE float sum_floats(floats values) { return _mm512_reduce_add_ps(values); }
INLINE double sum_doubles(doubles values) { return _mm512_reduce_add_pd(values); }
INLINE doubles widen(const float *values) { return _mm512_cvtps_pd(_mm256_loadu_ps(values)); }
INLINE half_floats narrow(doubles values) { return _mm512_cvtpd_ps(values); }

#include "loops.h"
#endif
