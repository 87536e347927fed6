/* The loops of primitives.h, shared by every variant. The including file gives the few
 * operations that differ, and the tile sizes ROWS and TILE that suit its registers. */

/* Samples handled at a time: the vectors stay in cache, and 32-bit sums stay accurate. */
#define SEGMENT 4096
#define MIN(a, b) ((a) < (b) ? (a) : (b))

TARGET static void packed_dots(const uintptr_t *rows, const float *tables, int64_t count,
                               const float *vector, int64_t length, double *out) {
    memset(out, 0, count * sizeof *out);
    for (int64_t start = 0; start < length; start += SEGMENT)
        for (int64_t first = 0; first < count; first += ROWS) {
            uintptr_t row[ROWS];
            lookup table[ROWS];
            floats even[ROWS] = {0}, odd[ROWS] = {0};
            UNROLL for (int r = 0; r < ROWS; r++) {
                const int64_t j = MIN(first + r, count - 1);
                row[r] = rows[j];
                table[r] = make_lookup(tables + 4 * j, 1);
            }
            for (int64_t i = start; i < MIN(start + SEGMENT, length); i += CHUNK)
                for (int word = 0; word < 16; word += LANES) {
                    words32 codes[ROWS];
                    UNROLL for (int r = 0; r < ROWS; r++)
                        codes[r] = AT(words32, row[r] + i / 4 + 4 * word);
                    for (const float *at = vector + i + word; at < vector + i + CHUNK; at += 32)
                        UNROLL for (int r = 0; r < ROWS; r++) {
                            even[r] += first_field(&table[r], codes[r]) * AT(floats, at);
                            odd[r] += second_field(&table[r], codes[r]) * AT(floats, at + 16);
                            codes[r] >>= 4;
                        }
                }
            UNROLL for (int r = 0; r < ROWS; r++)
                if (first + r < count) out[first + r] += sum_floats(even[r] + odd[r]);
        }
}

TARGET static void packed_add(const uintptr_t *rows, const float *tables, int64_t count,
                              const double *factors, int64_t length, float *vector) {
    enum { GROUP = 16, FIELDS = WIDTH == 64 ? 16 : 8 };
    for (int64_t next = 0; next < count;) {
        uintptr_t row[GROUP];
        lookup table[GROUP];
        int size = 0;
        for (; next < count && size < GROUP; next++)
            if (factors[next] != 0) {
                row[size] = rows[next];
                table[size++] = make_lookup(tables + 4 * next, (float)factors[next]);
            }
        for (int64_t i = 0; size && i < length; i += CHUNK)
            for (int word = 0; word < 16; word += LANES)
                UNROLL for (int field = 0; field < 16; field += FIELDS) {
                    float *at = vector + i + 16 * field + word;
                    floats sums[FIELDS];
                    UNROLL for (int f = 0; f < FIELDS; f++) sums[f] = AT(floats, at + 16 * f);
                    for (int r = 0; r < size; r++) {
                        const words32 codes = AT(words32, row[r] + i / 4 + 4 * word);
                        UNROLL for (int f = 0; f < FIELDS; f += 2) {
                            sums[f] += first_field(&table[r], codes >> 2 * (field + f));
                            sums[f + 1] += second_field(&table[r], codes >> 2 * (field + f));
                        }
                    }
                    UNROLL for (int f = 0; f < FIELDS; f++) AT(floats, at + 16 * f) = sums[f];
                }
    }
}

TARGET static void dense_dots(const uintptr_t *rows, const float *tables, int64_t count,
                              const float *vector, int64_t length, double *out) {
    (void)tables;
    memset(out, 0, count * sizeof *out);
    for (int64_t start = 0; start < length; start += SEGMENT)
        for (int64_t first = 0; first < count; first += 4) {
            const float *row[4];
            floats even[4] = {0}, odd[4] = {0};
            UNROLL for (int r = 0; r < 4; r++) row[r] = (const float *)rows[MIN(first + r, count - 1)];
            for (int64_t i = start; i < MIN(start + SEGMENT, length); i += 2 * LANES)
                UNROLL for (int r = 0; r < 4; r++) {
                    even[r] += AT(floats, row[r] + i) * AT(floats, vector + i);
                    odd[r] += AT(floats, row[r] + i + LANES) * AT(floats, vector + i + LANES);
                }
            UNROLL for (int r = 0; r < 4; r++)
                if (first + r < count) out[first + r] += sum_floats(even[r] + odd[r]);
        }
}

TARGET static void axpy(float factor, const float *x, float *y, int64_t length) {
    for (int64_t i = 0; i < length; i += LANES) AT(floats, y + i) += factor * AT(floats, x + i);
}

TARGET static void multiply(const float *x, const float *y, int64_t length, float *out) {
    for (int64_t i = 0; i < length; i += LANES)
        AT(floats, out + i) = AT(floats, x + i) * AT(floats, y + i);
}

TARGET static void dense_add(const uintptr_t *rows, const float *tables, int64_t count,
                             const double *factors, int64_t length, float *vector) {
    (void)tables;
    for (int64_t next = 0; next < count;) {
        const float *row[8];
        float factor[8];
        int size = 0;
        for (; next < count && size < 8; next++)
            if (factors[next] != 0) {
                row[size] = (const float *)rows[next];
                factor[size++] = (float)factors[next];
            }
        for (int64_t i = 0; size && i < length; i += 8 * LANES) {
            floats sums[8];
            UNROLL for (int k = 0; k < 8; k++) sums[k] = AT(floats, vector + i + k * LANES);
            for (int r = 0; r < size; r++)
                UNROLL for (int k = 0; k < 8; k++)
                    sums[k] += factor[r] * AT(floats, row[r] + i + k * LANES);
            UNROLL for (int k = 0; k < 8; k++) AT(floats, vector + i + k * LANES) = sums[k];
        }
    }
}

/* Rows a to a + height against rows b to b + 4, within the lower triangle. */
INLINE void cross_tile(const uintptr_t *rows, int64_t a, const int height, int64_t b,
                       const int diagonal, const float *weight, int64_t length, double *out,
                       int64_t stride) {
    const float *own[4], *other[4];
    UNROLL for (int r = 0; r < 4; r++) {
        own[r] = (const float *)rows[a + MIN(r, height - 1)];
        other[r] = diagonal ? own[r] : (const float *)rows[MIN(b + r, a + height - 1)];
    }
    for (int64_t start = 0; start < length; start += SEGMENT / 2) {
        floats sums[4][4] = {0};
        for (int64_t i = start; i < MIN(start + SEGMENT / 2, length); i += LANES)
            UNROLL for (int r = 0; r < height; r++) {
                const floats weighted = AT(floats, weight + i) * AT(floats, own[r] + i);
                UNROLL for (int c = 0; c < 4; c++)
                    if (c <= r || !diagonal) sums[r][c] += weighted * AT(floats, other[c] + i);
            }
        UNROLL for (int r = 0; r < height; r++)
            UNROLL for (int c = 0; c < 4; c++)
                if (b + c <= a + r) out[(a + r) * stride + b + c] += sum_floats(sums[r][c]);
    }
}

TARGET static void cross_dots(const uintptr_t *rows, int64_t first, int64_t count,
                              const float *weight, int64_t length, double *out, int64_t stride) {
    for (int64_t a = first; a < count; a++) memset(out + a * stride, 0, (a + 1) * sizeof *out);
    for (int64_t a = first; a < count; a += 4)
        for (int64_t b = 0; b < MIN(a + 4, count); b += 4) {
#define CROSS_TILE(height)                                                                \
    if (MIN(count - a, 4) == height)                                                      \
        a == b ? cross_tile(rows, a, height, b, 1, weight, length, out, stride)           \
               : cross_tile(rows, a, height, b, 0, weight, length, out, stride);
            CROSS_TILE(1) CROSS_TILE(2) CROSS_TILE(3) CROSS_TILE(4)
        }
}

TARGET static void strip_dots(const int64_t *offsets, int64_t count, const int32_t *starts,
                              const float *weights, const double *values, double *out) {
    for (int64_t j = 0; j < count; j++) {
        doubles sums[STRIP / HALF] = {0};
        for (int64_t s = offsets[j]; s < offsets[j + 1]; s++)
            UNROLL for (int k = 0; k < STRIP; k += HALF)
                sums[k / HALF] += widen(weights + STRIP * s + k) * AT(doubles, values + starts[s] + k);
        UNROLL for (int k = 1; k < STRIP / HALF; k++) sums[0] += sums[k];
        out[j] = sum_doubles(sums[0]);
    }
}

INLINE doubles where(longs condition, doubles yes, doubles no) {
    return (doubles)((condition & (longs)yes) | (~condition & (longs)no));
}

/* exp(x) for x <= 0, to 1e-12 of its value. It stops falling at exp(-60), which keeps
 * single-precision residuals clear of slow subnormal numbers. */
INLINE doubles falling_exp(doubles x) {
    const doubles zero = {0};
    x = where(x < -60, zero - 60, x);
    const doubles rounded = x * 1.4426950408889634 + 0x1.8p52;
    const doubles t = x - (rounded - 0x1.8p52) * 0.6931471805599453, t2 = t * t, t4 = t2 * t2;
    const doubles low = (1 + t) + t2 * (1. / 2 + t * (1. / 6));
    const doubles middle = (1. / 24 + t * (1. / 120)) + t2 * (1. / 720 + t * (1. / 5040));
    const doubles high = (1. / 40320 + t * (1. / 362880)) + t2 * (1. / 3628800);
    return (doubles)((words64)(low + t4 * (middle + t4 * high)) + ((words64)rounded << 52));
}

TARGET static double logistic(const double *eta, const float *step, const float *sign,
                              int64_t length, double *moved, float *residual) {
    const doubles zero = {0};
    double loss = 0;
    /* Factors lie between 1 and 2, so one logarithm serves hundreds of them. */
    for (int64_t start = 0; start < length; start += 2 * CHUNK) {
        doubles product = zero + 1, excess = zero;
        for (int64_t i = start; i < MIN(start + 2 * CHUNK, length); i += HALF) {
            const doubles s = widen(sign + i), at = AT(doubles, eta + i) + widen(step + i);
            const doubles margin = s * at;
            const longs wrong = margin < 0;
            const doubles odds = falling_exp(where(wrong, margin, -margin));
            AT(doubles, moved + i) = at;
            AT(half_floats, residual + i) =
                narrow(s * where(wrong, zero + 1, odds)) / narrow(1 + odds);
            product *= 1 + s * s * odds;
            excess -= where(wrong, margin, zero);
        }
        double whole = 1;
        for (int lane = 0; lane < HALF; lane++) {
            whole *= product[lane];
            loss += excess[lane];
        }
        loss += log(whole);
    }
    return loss;
}

TARGET static void risks(const float *eta, const float *sign, int64_t length, float *residual,
                         float *weight) {
    const floats zero = {0};
    for (int64_t i = 0; i < length; i += LANES) {
        const floats s = AT(floats, sign + i), margin = s * AT(floats, eta + i);
        const ints far = (floats)((ints)margin & 0x7fffffff) > 30, wrong = margin < 0;
        const floats x = (floats)((far & (ints)(zero + 30)) | (~far & (ints)margin) | INT32_MIN);
        const floats rounded = x * 1.44269504f + 0x1.8p23f;
        const floats t = x - (rounded - 0x1.8p23f) * 0.693147181f, t2 = t * t;
        const floats series = (1 + t) + t2 * ((1.f / 2 + t * (1.f / 6)) +
                                              t2 * (1.f / 24 + t * (1.f / 120) + t2 * (1.f / 720)));
        const floats odds = (floats)((words32)series + ((words32)rounded << 23));
        const floats likely = s / (1 + odds), unlikely = odds * likely;
        AT(floats, residual + i) = (floats)((wrong & (ints)likely) | (~wrong & (ints)unlikely));
        AT(floats, weight + i) = likely * unlikely;
    }
}

TARGET static void count_codes(const uint8_t *row, const uint8_t *mask, int64_t length,
                               int64_t *out) {
    words64 low = {0}, high = {0}, both = {0};
    for (int64_t i = 0; i < length / 4; i += WIDTH) {
        const words64 codes = AT(words64, row + i), kept = AT(words64, mask + i);
        low += count_bits(codes & kept);
        high += count_bits(codes >> 1 & kept);
        both += count_bits(codes & codes >> 1 & kept);
    }
    out[0] = sum_words(low);
    out[1] = sum_words(high);
    out[2] = sum_words(both);
}

#define PLANE(snp, plane) AT(words64, (snp) + (plane) * words + i)

/* Sums fit 32 bits, so `tile` of them are taken together. */
INLINE four_ints plane_tile(const uint64_t *a, const uint64_t *others, const int tile, int64_t words) {
    ints nonzero[4] = {0}, negative[4] = {0};
    for (int64_t i = 0; i < words; i += HALF)
        UNROLL for (int k = 0; k < tile; k++) {
            const words64 both = PLANE(a, 0) & PLANE(others, 3 * k);
            nonzero[k] += (ints)count_bits(both);
            negative[k] += (ints)count_bits(both & (PLANE(a, 1) ^ PLANE(others, 3 * k + 1)));
        }
    UNROLL for (int k = 0; k < tile; k++) nonzero[k] -= negative[k] + negative[k];
    return sum_four(nonzero[0], nonzero[1], nonzero[2], nonzero[3]);
}

TARGET static void plane_dots(const uint64_t *a, const uint64_t *others, int64_t count,
                              int64_t words, int32_t *out) {
    int64_t k = 0;
    for (; k + 4 <= count; k += 4) AT(four_ints, out + k) = plane_tile(a, others + 3 * words * k, 4, words);
    for (; k < count; k++) out[k] = plane_tile(a, others + 3 * words * k, 1, words)[0];
}

TARGET static void plane_gaps(const uint64_t *a, const uint64_t *b, int64_t words, int64_t *out) {
    words64 sums[5] = {0};
    for (int64_t i = 0; i < words; i += HALF) {
        UNROLL for (int plane = 0; plane < 2; plane++) {
            sums[plane] += count_bits(PLANE(a, plane) & PLANE(b, 2));
            sums[2 + plane] += count_bits(PLANE(b, plane) & PLANE(a, 2));
        }
        sums[4] += count_bits(PLANE(a, 2) & PLANE(b, 2));
    }
    UNROLL for (int k = 0; k < 5; k++) out[k] = sum_words(sums[k]);
}

#include "bytes.h"
#include "dosages.h"

const primitives PRIMITIVES = {
    NAME, packed_dots, dense_dots, packed_add, dense_add, axpy, multiply, cross_dots,
    strip_dots, byte_dots, weigh_calls, byte_add, logistic, risks, count_codes, plane_dots,
    plane_gaps, dosage_dots, dosage_add, dosage_byte_dots, dosage_byte_add, dosage_sums,
};
