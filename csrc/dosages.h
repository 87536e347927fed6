/* The loops over dosage rows, which loops.h includes. */

VECTOR(int8_t, signed_bytes, WIDTH);

/* A table's value for LANES dosages. `linear` says that its last two entries are 0. */
INLINE floats dosage_values(const int8_t *codes, const float *table, float factor, const int linear) {
    const floats code = byte_floats(codes), x = code - table[0];
    floats value = x;
    if (!linear) value = x * (table[1] + x * table[3]) + table[2];
    return (floats)((ints)value & (code != NO_DOSAGE)) * factor;
}

INLINE int all_linear(const float *tables, int64_t count) {
    int linear = 1;
    for (int64_t j = 0; j < count; j++) linear &= tables[4 * j + 2] == 0 && tables[4 * j + 3] == 0;
    return linear;
}

/* Every row of a call has a table of the same kind, so each is summed the same way in any call. */
INLINE void dosage_dots_of(const uintptr_t *rows, const float *tables, int64_t count,
                           const float *vector, int64_t length, double *out, const int linear) {
    memset(out, 0, count * sizeof *out);
    for (int64_t start = 0; start < length; start += SEGMENT)
        for (int64_t first = 0; first < count; first += ROWS) {
            const int8_t *row[ROWS], *ahead[ROWS];
            float table[ROWS][4];
            floats sums[ROWS][2] = {0};
            UNROLL for (int r = 0; r < ROWS; r++) {
                const int64_t j = MIN(first + r, count - 1);
                row[r] = (const int8_t *)rows[j];
                ahead[r] = (const int8_t *)rows[MIN(j + ROWS, count - 1)];
                memcpy(table[r], tables + 4 * j, sizeof table[r]);
            }
            for (int64_t i = start; i < MIN(start + SEGMENT, length); i += 64)
                UNROLL for (int r = 0; r < ROWS; r++) {
                    __builtin_prefetch(ahead[r] + i, 0, 2);
                    UNROLL for (int k = 0; k < 64; k += LANES)
                        sums[r][k / LANES % 2] +=
                            dosage_values(row[r] + i + k, table[r], 1, linear) * AT(floats, vector + i + k);
                }
            UNROLL for (int r = 0; r < ROWS; r++)
                if (first + r < count)
                    out[first + r] += (linear ? table[r][1] : 1.0) * sum_floats(sums[r][0] + sums[r][1]);
        }
}

TARGET static void dosage_dots(const uintptr_t *rows, const float *tables, int64_t count,
                               const float *vector, int64_t length, double *out) {
    if (all_linear(tables, count)) dosage_dots_of(rows, tables, count, vector, length, out, 1);
    else dosage_dots_of(rows, tables, count, vector, length, out, 0);
}

INLINE void dosage_add_of(const uintptr_t *rows, const float *tables, int64_t count,
                          const double *factors, int64_t length, float *vector, const int linear) {
    enum { GROUP = 8, SPAN = 8 };
    for (int64_t next = 0; next < count;) {
        const int8_t *row[GROUP];
        float table[GROUP][4], factor[GROUP];
        int size = 0;
        for (; next < count && size < GROUP; next++)
            if (factors[next] != 0) {
                row[size] = (const int8_t *)rows[next];
                memcpy(table[size], tables + 4 * next, sizeof table[size]);
                factor[size] = (float)(factors[next] * (linear ? table[size][1] : 1));
                size++;
            }
        for (int64_t i = 0; size && i < length; i += SPAN * LANES) {
            floats sums[SPAN];
            UNROLL for (int k = 0; k < SPAN; k++) sums[k] = AT(floats, vector + i + k * LANES);
            for (int r = 0; r < size; r++)
                UNROLL for (int k = 0; k < SPAN; k++)
                    sums[k] += dosage_values(row[r] + i + k * LANES, table[r], factor[r], linear);
            UNROLL for (int k = 0; k < SPAN; k++) AT(floats, vector + i + k * LANES) = sums[k];
        }
    }
}

TARGET static void dosage_add(const uintptr_t *rows, const float *tables, int64_t count,
                              const double *factors, int64_t length, float *vector) {
    if (all_linear(tables, count)) dosage_add_of(rows, tables, count, factors, length, vector, 1);
    else dosage_add_of(rows, tables, count, factors, length, vector, 0);
}

/* WIDTH dosages as unsigned bytes, by a table of a mask and a missing dosage's value. */
INLINE bytes dosage_bytes(uintptr_t address, const uint8_t *table) {
    const bytes codes = AT(bytes, address), missing = (bytes)((signed_bytes)codes == NO_DOSAGE);
    return (missing & table[1]) | (~missing & ((codes & table[0]) + DOSAGE_UNIT));
}

TARGET static void dosage_byte_dots(const uintptr_t *rows, const uint8_t *tables, int64_t count,
                                    const int8_t *vectors, int64_t n_vectors, int64_t length,
                                    double *out) {
    _Alignas(64) uint8_t values[4][SEGMENT];
    memset(out, 0, count * n_vectors * sizeof *out);
    for (int64_t start = 0; start < length; start += SEGMENT)
        for (int64_t first = 0; first < count; first += 4) {
            const int64_t span = MIN(SEGMENT, length - start);
            for (int r = 0; r < 4; r++) {
                const int64_t j = MIN(first + r, count - 1);
                const uintptr_t row = rows[j] + start, ahead = rows[MIN(j + 4, count - 1)] + start;
                const uint8_t table[2] = {tables[4 * j], tables[4 * j + 1]};
                for (int64_t i = 0; i < span; i += WIDTH) {
                    __builtin_prefetch((const void *)(ahead + i), 0, 2);
                    AT(bytes, values[r] + i) = dosage_bytes(row + i, table);
                }
            }
            byte_tiles(values, count - first, span, vectors + start, length, out + first, count,
                       n_vectors, WIDE);
        }
}

TARGET static void dosage_byte_add(const uintptr_t *rows, const uint8_t *tables, int64_t count,
                                   const int8_t *factors, int64_t stride, int64_t n_vectors,
                                   int64_t length, int32_t *out) {
    enum { QUADS = 32 };
    _Alignas(64) bytes values[QUADS][4];
    for (int64_t first = 0; first < count; first += 4 * QUADS) {
        const int64_t n_quads = MIN(QUADS, (count - first + 3) / 4);
        for (int64_t i = 0; i < length; i += WIDTH) {
            for (int64_t q = 0; q < n_quads; q++) {
                words32 c[4];
                UNROLL for (int r = 0; r < 4; r++) {
                    const int64_t j = MIN(first + 4 * q + r, count - 1);
                    __builtin_prefetch((const void *)(rows[j] + i + 192), 0, 2);
                    c[r] = (words32)dosage_bytes(rows[j] + i, tables + 4 * j);
                }
                interleave(c);
                UNROLL for (int k = 0; k < 4; k++) values[q][k] = (bytes)c[k];
            }
            add_tiles((const bytes(*)[4])values, n_quads, factors + first, stride, n_vectors, length,
                      out + i / 64 * 64 + i % 64 / 4, WIDE);
        }
    }
}

TARGET static void dosage_sums(const int8_t *row, const int8_t *other, const int8_t *mask,
                               int64_t length, int64_t *out) {
    const bytes zero = {0}, ones = zero + 1;
    out[0] = out[1] = out[2] = 0;
    for (int64_t start = 0; start < length; start += 8 * SEGMENT) {
        ints called = {0}, total = {0}, squares = {0};
        for (int64_t i = start; i < MIN(start + 8 * SEGMENT, length); i += WIDTH) {
            const signed_bytes codes = AT(signed_bytes, row + i);
            const bytes kept = (bytes)((codes != NO_DOSAGE) & (AT(signed_bytes, other + i) != NO_DOSAGE) &
                                       AT(signed_bytes, mask + i));
            const bytes doses = (bytes)codes & kept, negative = (bytes)((signed_bytes)doses < 0);
            const bytes sizes = (doses ^ negative) - negative;
            called = add_products(called, ones, kept);
            total = add_products(total, ones, doses);
            squares = add_products(squares, sizes, sizes);
        }
        const four_ints sums = sum_four(-called, total, squares, squares);
        UNROLL for (int k = 0; k < 3; k++) out[k] += sums[k];
    }
}
