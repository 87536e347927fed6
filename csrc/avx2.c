#ifdef __x86_64__
#include <immintrin.h>

#define NAME "avx2"
#define PRIMITIVES avx2_primitives
#define TARGET __attribute__((target("avx2,fma")))
#define WIDTH 32
#define ROWS 3
#define TILE 2
#include "vectors.h"

typedef floats lookup;

INLINE lookup make_lookup(const float *table, float factor) {
    return _mm256_set_m128(_mm_loadu_ps(table), _mm_loadu_ps(table)) * factor;
}
INLINE floats first_field(const lookup *table, words32 codes) {
    return _mm256_permutevar_ps(*table, (__m256i)codes);
}
INLINE floats second_field(const lookup *table, words32 codes) {
    return first_field(table, codes >> 2);
}
INLINE bytes byte_values(uint32_t table, words32 codes) {
    return (bytes)_mm256_shuffle_epi8(_mm256_set1_epi32(table), (__m256i)(codes & 0x03030303));
}
INLINE bytes quad_values(const uint32_t *tables, words32 codes) {
    const __m256i all = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)tables));
    return (bytes)_mm256_shuffle_epi8(all, (__m256i)((codes & 0x03030303) | 0x0c080400));
}
#define PAIRS_LOOP UNROLL
/* Stops GCC from loading a value again for each use, and from reordering sums until they spill. */
INLINE bytes in_register(bytes value) {
    __asm__("" : "+x"(value));
    return value;
}
INLINE shorts pair_products(bytes values, bytes signed_values) {
    return (shorts)_mm256_maddubs_epi16((__m256i)values, (__m256i)signed_values);
}
INLINE ints add_pairs(ints sums, shorts pairs) {
    return sums + (ints)_mm256_madd_epi16((__m256i)pairs, _mm256_set1_epi16(1));
}
INLINE ints add_products(ints sums, bytes values, bytes signed_values) {
    return add_pairs(sums, pair_products(values, signed_values));
}
/* Two products would overflow 16 bits, so the even and the odd bytes go apart. */
INLINE ints add_wide_products(ints sums, bytes values, bytes signed_values) {
    const __m256i a = (__m256i)values, b = (__m256i)signed_values;
    const __m256i even = _mm256_srai_epi16(_mm256_slli_epi16(b, 8), 8);
    return sums + (ints)_mm256_madd_epi16(a & _mm256_set1_epi16(255), even) +
           (ints)_mm256_madd_epi16(_mm256_srli_epi16(a, 8), _mm256_srai_epi16(b, 8));
}
INLINE floats byte_floats(const int8_t *codes) {
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i *)codes)));
}
INLINE words64 count_bits(words64 bits) {
    const __m256i nibble = _mm256_set_m128i(_mm_set_epi64x(0x0403030203020201, 0x0302020102010100),
                                            _mm_set_epi64x(0x0403030203020201, 0x0302020102010100));
    const __m256i low = _mm256_shuffle_epi8(nibble, (__m256i)(bits & 0x0f0f0f0f0f0f0f0f));
    const __m256i high = _mm256_shuffle_epi8(nibble, (__m256i)(bits >> 4 & 0x0f0f0f0f0f0f0f0f));
    return (words64)_mm256_sad_epu8(_mm256_add_epi8(low, high), _mm256_setzero_si256());
}
INLINE four_ints sum_four(ints a, ints b, ints c, ints d) {
    const __m256i all = _mm256_hadd_epi32(_mm256_hadd_epi32((__m256i)a, (__m256i)b),
                                          _mm256_hadd_epi32((__m256i)c, (__m256i)d));
    return (four_ints)_mm_add_epi32(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1));
}
INLINE int64_t sum_words(words64 values) { return (int64_t)(values[0] + values[2] + values[1] + values[3]); }
INLINE float sum_floats(floats values) {
    const __m128 half = _mm256_castps256_ps128(values) + _mm256_extractf128_ps(values, 1);
    return (half[0] + half[2]) + (half[1] + half[3]);
}
INLINE double sum_doubles(doubles values) { return (values[0] + values[2]) + (values[1] + values[3]); }
INLINE doubles widen(const float *values) { return _mm256_cvtps_pd(_mm_loadu_ps(values)); }
INLINE half_floats narrow(doubles values) { return _mm256_cvtpd_ps(values); }

#include "loops.h"
#endif
