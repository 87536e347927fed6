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

/* The most that a row's values can be. */
enum { NARROW = 16, USUAL = 128, WIDE = 255 };

INLINE ints add_any_products(ints sums, bytes values, bytes signed_values, const int most) {
    return most == WIDE ? add_wide_products(sums, values, signed_values)
                        : add_products(sums, values, signed_values);
}

/* Four decoded rows against `tile` vectors. */
INLINE void byte_tile(uint8_t values[4][SEGMENT], int64_t span, const int tile,
                      const int8_t *vectors, int64_t length, ints out[TILE][4], const int most) {
#ifdef PAIRS_LOOP /* Eight pairs of narrow products fit 16 bits, which spares most of the widening. */
    if (most == NARROW) {
        memset(out, 0, tile * sizeof *out);
        for (int64_t start = 0; start < span; start += 8 * WIDTH) {
            shorts pairs[4][TILE] = {0};
            PAIRS_LOOP for (int64_t k = 0, i = start; k < 8; k++, i += WIDTH)
                UNROLL for (int r = 0; r < 4; r++) {
                    const bytes row = in_register(AT(bytes, values[r] + i));
                    UNROLL for (int v = 0; v < tile; v++)
                        pairs[r][v] = (shorts)in_register(
                            (bytes)(pairs[r][v] + pair_products(row, AT(bytes, vectors + v * length + i))));
                }
            __asm__("" : : "r"(out) : "memory"); /* or the wide sums would take registers too */
            UNROLL for (int v = 0; v < tile; v++)
                UNROLL for (int r = 0; r < 4; r++) out[v][r] = add_pairs(out[v][r], pairs[r][v]);
            __asm__("" : : "r"(out) : "memory");
        }
        return;
    }
#endif
    ints sums[4][TILE] = {0};
    int64_t i = 0;
    do {
        UNROLL for (int v = 0; v < tile; v++)
            UNROLL for (int r = 0; r < 4; r++)
                sums[r][v] = add_any_products(sums[r][v], AT(bytes, values[r] + i),
                                              AT(bytes, vectors + v * length + i), most);
    } while ((i += WIDTH) < span);
    UNROLL for (int v = 0; v < tile; v++)
        UNROLL for (int r = 0; r < 4; r++) out[v][r] = sums[r][v];
}

/* The lanes are added in a loop of their own, or GCC would spill the sums within the tile's. */
INLINE void byte_tiles(uint8_t values[4][SEGMENT], int64_t n_rows, int64_t span,
                       const int8_t *vectors, int64_t length, double *out, int64_t stride,
                       int64_t n_vectors, const int most) {
    _Alignas(64) ints sums[TILE][4];
    for (int64_t first = 0, size; first < n_vectors; first += size) {
#define TILE_OF(tile)                                         \
    if ((size = (tile)) <= n_vectors - first)                 \
        byte_tile(values, span, tile, vectors + first * length, length, sums, most);
        TILE_OF(TILE) else TILE_OF(MIN(TILE, 4)) else TILE_OF(2) else TILE_OF(1)
        __asm__("" : : "r"(sums) : "memory");
        for (int64_t v = 0; v < size; v++) {
            const four_ints totals = sum_four(sums[v][0], sums[v][1], sums[v][2], sums[v][3]);
            double *at = out + (first + v) * stride;
            if (n_rows >= 4) UNROLL for (int r = 0; r < 4; r++) at[r] += totals[r];
            else for (int r = 0; r < n_rows; r++) at[r] += totals[r];
        }
    }
}

TARGET static void byte_dots(const uintptr_t *rows, const uint8_t *tables, int64_t count,
                             const int8_t *vectors, int64_t n_vectors, int64_t length,
                             double *out) {
    _Alignas(64) uint8_t values[4][SEGMENT];
    memset(out, 0, count * n_vectors * sizeof *out);
    for (int64_t start = 0; start < length; start += SEGMENT)
        for (int64_t first = 0; first < count; first += 4) {
            const int64_t span = MIN(SEGMENT, length - start);
            int narrow = 1;
            for (int r = 0; r < 4; r++) {
                const int64_t j = MIN(first + r, count - 1);
                UNROLL for (int code = 0; code < 4; code++) narrow &= tables[4 * j + code] <= NARROW;
                const uintptr_t row = rows[j] + start / 4, ahead = rows[MIN(j + 8, count - 1)];
                uint32_t table;
                memcpy(&table, tables + 4 * j, 4);
                for (int64_t i = 0; i < span; i += CHUNK) {
                    __builtin_prefetch((const void *)(ahead + (start + i) / 4));
                    UNROLL for (int byte = 0; byte < 64; byte += WIDTH) {
                        const words32 codes = AT(words32, row + i / 4 + byte);
                        UNROLL for (int f = 0; f < 4; f++)
                            AT(bytes, values[r] + i + 64 * f + byte) =
                                byte_values(table, codes >> 2 * f);
                    }
                }
            }
#define BYTE_TILES(most) \
    byte_tiles(values, count - first, span, vectors + start, length, out + first, count, n_vectors, most)
            narrow ? BYTE_TILES(NARROW) : BYTE_TILES(USUAL);
        }
}

TARGET static void weigh_calls(const uint8_t *row, const uint8_t *table, const int8_t *weights,
                               int64_t length, int8_t *out) {
    uint32_t four;
    memcpy(&four, table, 4);
    for (int64_t i = 0; i < length; i += CHUNK)
        UNROLL for (int byte = 0; byte < 64; byte += WIDTH)
            UNROLL for (int f = 0; f < 4; f++) {
                const bytes copies = byte_values(four, AT(words32, row + i / 4 + byte) >> 2 * f);
                const bytes weight = AT(bytes, weights + i + 64 * f + byte);
                AT(bytes, out + i + 64 * f + byte) =
                    (weight & (bytes)(copies == 2)) - (weight & (bytes)(copies == 0));
            }
}

/* Four vectors of samples, with four rows in each lane, against `tile` vectors of factors. */
INLINE void add_tile(const bytes values[][4], int64_t n_quads, const int tile, const int8_t *factors,
                     int64_t stride, int64_t length, int32_t *out, const int most) {
    const words32 zero = {0};
    ints sums[4][TILE];
    UNROLL for (int v = 0; v < tile; v++)
        UNROLL for (int k = 0; k < 4; k++) sums[k][v] = AT(ints, out + v * length + 16 * k);
    for (int64_t q = 0; q < n_quads; q++)
        UNROLL for (int v = 0; v < tile; v++) {
            uint32_t four;
            memcpy(&four, factors + v * stride + 4 * q, 4);
            UNROLL for (int k = 0; k < 4; k++)
                sums[k][v] = add_any_products(sums[k][v], values[q][k], (bytes)(zero + four), most);
        }
    UNROLL for (int v = 0; v < tile; v++)
        UNROLL for (int k = 0; k < 4; k++) AT(ints, out + v * length + 16 * k) = sums[k][v];
}

INLINE void add_tiles(const bytes values[][4], int64_t n_quads, const int8_t *factors, int64_t stride,
                      int64_t n_vectors, int64_t length, int32_t *out, const int most) {
    int64_t v = 0;
#define ADD_TILES_OF(tile)                       \
    for (; v + (tile) <= n_vectors; v += (tile)) \
        add_tile(values, n_quads, tile, factors + v * stride, stride, length, out + v * length, most);
    ADD_TILES_OF(TILE) ADD_TILES_OF(2) ADD_TILES_OF(1)
}

/* Exchanges the bits of a that lie `shift` above the mask with those of b under it. */
INLINE void exchange(words32 *a, words32 *b, int shift, uint32_t mask) {
    const words32 low = (*a & mask) | (*b << shift & ~mask);
    *b = (*a >> shift & mask) | (*b & ~mask);
    *a = low;
}

/* Each lane of c[k] becomes byte k of that lane of all four. */
INLINE void interleave(words32 c[4]) {
    UNROLL for (int r = 0; r < 2; r++) exchange(&c[r], &c[r + 2], 16, 0x0000ffff);
    UNROLL for (int r = 0; r < 4; r += 2) exchange(&c[r], &c[r + 1], 8, 0x00ff00ff);
}

TARGET static void byte_add(const uintptr_t *rows, const uint8_t *tables, int64_t count,
                            const int8_t *factors, int64_t stride, int64_t n_vectors,
                            int64_t length, int32_t *out) {
    enum { QUADS = 64 };
    _Alignas(64) words32 codes[QUADS][4];
    _Alignas(64) bytes values[QUADS][4];
    uintptr_t row[QUADS][4];
    uint32_t table[QUADS][4];
    for (int64_t first = 0; first < count; first += 4 * QUADS) {
        const int64_t n_quads = MIN(QUADS, (count - first + 3) / 4);
        for (int64_t r = 0; r < 4 * n_quads; r++) {
            const int64_t j = MIN(first + r, count - 1);
            row[r / 4][r % 4] = rows[j];
            memcpy(&table[r / 4][r % 4], tables + 4 * j, 4);
        }
        for (int64_t byte = 0; byte < length / 4; byte += WIDTH) {
            for (int64_t q = 0; q < n_quads; q++) { /* a lane takes one byte of each row */
                words32 c[4];
                UNROLL for (int r = 0; r < 4; r++) {
                    __builtin_prefetch((const void *)(row[q][r] + byte + 128), 0, 2);
                    c[r] = AT(words32, row[q][r] + byte);
                }
                interleave(c);
                UNROLL for (int k = 0; k < 4; k++) codes[q][k] = c[k];
            }
            for (int f = 0; f < 4; f++) {
                for (int64_t q = 0; q < n_quads; q++)
                    UNROLL for (int k = 0; k < 4; k++)
                        values[q][k] = quad_values(table[q], codes[q][k] >> 2 * f);
                add_tiles((const bytes(*)[4])values, n_quads, factors + first, stride, n_vectors, length,
                          out + byte / 64 * CHUNK + 64 * f + byte % 64 / 4, USUAL);
            }
        }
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

#include "dosages.h"

const primitives PRIMITIVES = {
    NAME, packed_dots, dense_dots, packed_add, dense_add, axpy, multiply, cross_dots,
    strip_dots, byte_dots, weigh_calls, byte_add, logistic, risks, count_codes, plane_dots,
    plane_gaps, dosage_dots, dosage_add, dosage_byte_dots, dosage_byte_add, dosage_sums,
};
