/* The compiler's generic vectors, which become SSE2, NEON or scalar code. */
#define NAME "portable"
#define PRIMITIVES portable_primitives
#define TARGET
#define WIDTH 16
#define ROWS 1
#define TILE 2
#include "vectors.h"

VECTOR(uint16_t, words16, WIDTH);

/* A value's bits as base ^ (low & by_low) ^ (high & by_high) ^ (low & high & by_both). */
typedef struct { words32 base, by_low, by_high, by_both; } lookup;

INLINE lookup split_values(uint32_t v0, uint32_t v1, uint32_t v2, uint32_t v3) {
    const words32 zero = {0};
    lookup table; /* GCC 8 and 9 reject an initialiser list for vectors that may alias. */
    table.base = zero + v0;
    table.by_low = zero + (v0 ^ v1);
    table.by_high = zero + (v0 ^ v2);
    table.by_both = zero + (v0 ^ v1 ^ v2 ^ v3);
    return table;
}
INLINE words32 choose(const lookup *table, words32 low, words32 high) {
    return table->base ^ (low & table->by_low) ^ (high & (table->by_high ^ (low & table->by_both)));
}
INLINE lookup make_lookup(const float *table, float factor) {
    const words32 bits = (words32)(AT(floats, table) * factor);
    return split_values(bits[0], bits[1], bits[2], bits[3]);
}
INLINE words32 spread_bit(words32 codes, int bit) { return (words32)((ints)(codes << (31 - bit)) >> 31); }
INLINE floats first_field(const lookup *table, words32 codes) {
    return (floats)choose(table, spread_bit(codes, 0), spread_bit(codes, 1));
}
INLINE floats second_field(const lookup *table, words32 codes) {
    return (floats)choose(table, spread_bit(codes, 2), spread_bit(codes, 3));
}
INLINE bytes choose_bytes(lookup values, words32 codes) {
    return (bytes)choose(&values, (words32)(((bytes)codes & 1) == 1), (words32)(((bytes)codes & 2) == 2));
}
INLINE bytes byte_values(uint32_t table, words32 codes) {
    const uint32_t each = 0x01010101;
    return choose_bytes(split_values(each * (table & 255), each * (table >> 8 & 255),
                                     each * (table >> 16 & 255), each * (table >> 24)), codes);
}
/* Byte r of each lane is looked up in table r. */
INLINE bytes quad_values(const uint32_t *tables, words32 codes) {
    uint32_t v[4] = {0};
    UNROLL for (int code = 0; code < 4; code++)
        UNROLL for (int r = 0; r < 4; r++) v[code] |= (tables[r] >> 8 * code & 255) << 8 * r;
    return choose_bytes(split_values(v[0], v[1], v[2], v[3]), codes);
}
#define PAIRS_LOOP _Pragma("GCC unroll 1")
INLINE bytes in_register(bytes value) { return value; }
INLINE shorts pair_products(bytes values, bytes signed_values) {
    const words16 a = (words16)values, b = (words16)signed_values;
    return (shorts)(a & 255) * ((shorts)(b << 8) >> 8) + (shorts)(a >> 8) * ((shorts)b >> 8);
}
INLINE ints add_pairs(ints sums, shorts pairs) {
    return sums + ((ints)((words32)pairs << 16) >> 16) + ((ints)pairs >> 16);
}
INLINE ints add_products(ints sums, bytes values, bytes signed_values) {
    return add_pairs(sums, pair_products(values, signed_values));
}
/* Two products would overflow 16 bits, so the even and the odd bytes go apart. */
INLINE ints add_wide_products(ints sums, bytes values, bytes signed_values) {
    const words16 a = (words16)values;
    return add_products(add_products(sums, (bytes)(a & 255), signed_values), (bytes)(a & 0xff00), signed_values);
}
/* Each lane keeps one of the bytes, as the low bits of a float whose last bit or ninth is worth 1. */
INLINE floats byte_floats(const int8_t *codes) {
    uint32_t four;
    memcpy(&four, codes, 4);
    four ^= 0x80808080;
    const floats base = {0x1p23f, 0x1p15f, 0x1p23f, 0x1p15f};
    const words32 bits = (words32){four, four, four >> 16, four >> 16} & (words32){255, 0xff00, 255, 0xff00};
    return (floats)(bits | (words32)base) - (base + 128);
}
INLINE words64 count_bits(words64 bits) {
    bits -= bits >> 1 & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
    bits = (bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f;
    bits += bits >> 8;
    bits += bits >> 16;
    return (bits + (bits >> 32)) & 127;
}
INLINE four_ints sum_four(ints a, ints b, ints c, ints d) {
    four_ints sums = {0};
    UNROLL for (int lane = 0; lane < LANES; lane++) sums += (four_ints){a[lane], b[lane], c[lane], d[lane]};
    return sums;
}
INLINE int64_t sum_words(words64 values) { return (int64_t)(values[0] + values[1]); }
INLINE float sum_floats(floats values) { return (values[0] + values[2]) + (values[1] + values[3]); }
INLINE double sum_doubles(doubles values) { return values[0] + values[1]; }
INLINE doubles widen(const float *values) { return (doubles){values[0], values[1]}; }
INLINE half_floats narrow(doubles values) { return (half_floats){values[0], values[1]}; }

#include "loops.h"
