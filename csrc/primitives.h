/* Vector primitives, in one table of functions per instruction set.
 *
 * A packed row holds two bits per sample, in PLINK's codes, and is read in whole chunks of
 * 64 bytes. Every `length` counts samples and is a multiple of CHUNK. Rows are passed by
 * address, so a subset of SNPs needs no copy. A row's result never depends on which other
 * rows or vectors share the call.
 *
 * A dosage row holds a signed byte per sample, in order: DOSAGE_UNIT × (copies − 1), or
 * NO_DOSAGE. It is read in whole chunks too.
 */
#ifndef SLSGWAS_PRIMITIVES_H
#define SLSGWAS_PRIMITIVES_H

#include <stdint.h>

#define CHUNK 256
#define STRIP 8
#define DOSAGE_UNIT 100
#define NO_DOSAGE (-128)

/* In a packed row, field f of 32-bit word w of a chunk meets entry 16 f + w of the vector's
 * chunk, and `tables` gives each row's four values. A dense row holds floats, with no table. */
typedef void (*dots_fn)(const uintptr_t *rows, const float *tables, int64_t count,
                        const float *vector, int64_t length, double *out);
typedef void (*add_fn)(const uintptr_t *rows, const float *tables, int64_t count,
                       const double *factors, int64_t length, float *vector);
typedef void (*byte_dots_fn)(const uintptr_t *rows, const uint8_t *tables, int64_t count,
                             const int8_t *vectors, int64_t n_vectors, int64_t length, double *out);
typedef void (*byte_add_fn)(const uintptr_t *rows, const uint8_t *tables, int64_t count,
                            const int8_t *factors, int64_t stride, int64_t n_vectors, int64_t length,
                            int32_t *out);

typedef struct {
    const char *name;
    /* out[j] = row j . vector */
    dots_fn packed_dots, dense_dots;
    /* vector += sum of factors[j] * row j */
    add_fn packed_add, dense_add;
    /* y += factor * x, for any multiple of 16 entries */
    void (*axpy)(float factor, const float *x, float *y, int64_t length);
    /* out = x * y */
    void (*multiply)(const float *x, const float *y, int64_t length, float *out);
    /* out[a * stride + b] = the sum of weight * row a * row b, for dense rows with
     * first <= a < count and b <= a */
    void (*cross_dots)(const uintptr_t *rows, int64_t first, int64_t count, const float *weight,
                       int64_t length, double *out, int64_t stride);
    /* out[j] = sparse row j . values. Row j holds the strips offsets[j] to offsets[j + 1], and
     * strip s has STRIP weights, for the values from starts[s] on. */
    void (*strip_dots)(const int64_t *offsets, int64_t count, const int32_t *starts,
                       const float *weights, const double *values, double *out);
    /* out[v][j] = row j . vector v, in exact integers. Tables hold four values up to 128,
     * and most processors are quicker if those stay within 16.
     * Field f of byte b of a chunk meets entry 64 f + b. */
    byte_dots_fn byte_dots;
    /* out = weights * (row - 1), laid out as those vectors are. The table holds 0, 1 or 2. */
    void (*weigh_calls)(const uint8_t *row, const uint8_t *table, const int8_t *weights,
                        int64_t length, int8_t *out);
    /* out[v] += sum of factors[v][j] * row j, in exact integers, for up to 65,536 rows. Vector v's
     * factors start at v * stride, and are 0 from `count` to the next multiple of 4.
     * Field f of byte 4 w + k of a chunk meets entry 64 f + 16 k + w. */
    byte_add_fn byte_add;
    /* Sets moved = eta + step and residual = y - risk, and returns the logistic loss.
     * `sign` is 1 for a case, -1 for a control and 0 for a sample that does not count. */
    double (*logistic)(const double *eta, const float *step, const float *sign, int64_t length,
                       double *moved, float *residual);
    /* The same residuals in single precision, and their second derivatives. */
    void (*risks)(const float *eta, const float *sign, int64_t length, float *residual,
                  float *weight);
    /* Among the samples whose low bit is set in `mask`: low bits, high bits and both. */
    void (*count_codes)(const uint8_t *row, const uint8_t *mask, int64_t length, int64_t *out);
    /* A SNP's planes are three bit sets of `words` words each, a multiple of 8: homozygous,
     * homozygous for A2, and missing. With doses 1, 0, -1 and 0 for a missing call,
     * out[k] = a . (SNP k of `others`). */
    void (*plane_dots)(const uint64_t *a, const uint64_t *others, int64_t count, int64_t words,
                       int32_t *out);
    /* Overlaps of a's first two planes with b's missing calls, the converse, and missing in both. */
    void (*plane_gaps)(const uint64_t *a, const uint64_t *b, int64_t words, int64_t *out);
    /* The same for dosage rows. With a table t and x = byte - t[0], a dosage is worth
     * t[1] x + t[2] + t[3] x x, and a missing one 0. */
    dots_fn dosage_dots;
    add_fn dosage_add;
    /* Here a dosage is worth (byte & t[0]) + DOSAGE_UNIT, and a missing one t[1].
     * In the sums, sample 4 w + k of each 64 meets entry 16 k + w. */
    byte_dots_fn dosage_byte_dots;
    byte_add_fn dosage_byte_add;
    /* Where `mask` is -1 and not 0, and both rows have a dosage: the number of those samples,
     * and the sums of the first row's bytes and of their squares. */
    void (*dosage_sums)(const int8_t *row, const int8_t *other, const int8_t *mask, int64_t length,
                        int64_t *out);
} primitives;

/* The variants that this processor runs, slowest first; NULL past the last. */
const primitives *supported_primitives(int index);

#endif
