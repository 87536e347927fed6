/* The products of packed rows with vectors of bytes, in exact integers. Part of loops.h. */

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
