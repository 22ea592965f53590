/* An int8 layer: each row is rounded as `round_rows` in radcarve/runtime/rounding.py does it, and then multiplied. */
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "vectors.h"

enum { VECTORS = BLOCK / 8 };

/* The fast Walsh-Hadamard transform, without its constant factor. */
AVX2 INLINE void turn(__m256 v[VECTORS]) {
    for (int i = 0; i < VECTORS; i++) {
        v[i] = _mm256_fmadd_ps(v[i], _mm256_setr_ps(1, -1, 1, -1, 1, -1, 1, -1), _mm256_permute_ps(v[i], NEIGHBOURS));
        v[i] = _mm256_fmadd_ps(v[i], _mm256_setr_ps(1, 1, -1, -1, 1, 1, -1, -1), _mm256_permute_ps(v[i], PAIRS));
        v[i] = _mm256_fmadd_ps(v[i], _mm256_setr_ps(1, 1, 1, 1, -1, -1, -1, -1), halves_swapped(v[i]));
    }
#pragma GCC unroll 3
    for (int step = 1; step < VECTORS; step *= 2)
#pragma GCC unroll 8
        for (int i = 0; i < VECTORS; i++)
            if (!(i & step)) {
                const __m256 first = v[i], second = v[i + step];
                v[i] = first + second, v[i + step] = first - second;
            }
}

AVX2 INLINE __m256i to_bytes(const float *values, float factor) {
    __m256i v[4];
    for (int i = 0; i < 4; i++) v[i] = _mm256_cvtps_epi32(_mm256_loadu_ps(values + 8 * i) * factor);
    const __m256i mixed = _mm256_packs_epi16(_mm256_packs_epi32(v[0], v[1]), _mm256_packs_epi32(v[2], v[3]));
    return _mm256_permutevar8x32_epi32(mixed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

/* Turns `row` in place, and rounds it. Returns its scale. */
AVX2 static float round_row(float *row, ptrdiff_t blocks, float largest, float longest, int8_t *whole,
                            int32_t *offsets) {
    __m256 peaks = _mm256_setzero_ps(), lengths = peaks, poison = peaks;
    for (float *block = row; block < row + blocks * BLOCK; block += BLOCK) {
        __m256 v[VECTORS], squares = _mm256_setzero_ps();
        for (int i = 0; i < VECTORS; i++) v[i] = _mm256_loadu_ps(block + 8 * i);
        turn(v);
        for (int i = 0; i < VECTORS; i++) {
            _mm256_storeu_ps(block + 8 * i, v[i]);
            peaks = _mm256_max_ps(peaks, magnitude(v[i]));
            squares = _mm256_fmadd_ps(v[i], v[i], squares);
        }
        squares += _mm256_permute_ps(squares, NEIGHBOURS);
        lengths = _mm256_max_ps(lengths, squares + halves_swapped(squares));
        poison += squares * 0; /* A maximum would drop a NaN, and the row would pass for a sound one. */
    }
    const float scale = fmaxf(fmaxf(maximum(peaks) / largest, sqrtf(maximum(lengths)) / longest), 1e-12f);

    const __m256i zero = _mm256_set1_epi8(WEIGHT_ZERO);
    for (ptrdiff_t block = 0; block < blocks; block++, row += BLOCK, whole += BLOCK) {
        __m256i sums = _mm256_setzero_si256();
        for (int at = 0; at < BLOCK; at += 32) {
            const __m256i bytes = to_bytes(row + at, 1 / scale);
            _mm256_storeu_si256((__m256i *)(whole + at), bytes);
            sums = _mm256_sub_epi16(sums, _mm256_maddubs_epi16(zero, bytes));
        }
        __m128i four = _mm_add_epi16(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
        four = _mm_add_epi16(four, _mm_shuffle_epi32(four, PAIRS));
        offsets[block] = _mm_cvtsi128_si32(_mm_add_epi16(four, _mm_shuffle_epi32(four, NEIGHBOURS)));
    }
    return scale + poison[0];
}

AVX2 bool apply_int8(const Int8Layer *l, ptrdiff_t rows, const float *x, float *y, int threads) {
    const ptrdiff_t width = padded(l->inputs, BLOCK), blocks = width / BLOCK;
    float *turned = malloc(4 * threads * width + rows * (width + 4 * (blocks + l->wide_count + 1)));
    if (!turned) return false;
    int8_t *whole = (int8_t *)(turned + threads * width);
    int32_t *offsets = (int32_t *)(whole + rows * width);
    float *scales = (float *)(offsets + rows * blocks), *wide = scales + rows;
#pragma omp parallel num_threads(threads)
    {
        float *row = turned + omp_get_thread_num() * width;
#pragma omp for
        for (ptrdiff_t r = 0; r < rows; r++) {
            const float *source = x + r * l->inputs;
            for (ptrdiff_t at = 0; at < l->wide_count; at++) wide[r * l->wide_count + at] = source[l->wide[at]];
            for (ptrdiff_t at = 0; at < l->inputs; at++) row[at] = (source[at] - l->mean[at]) * l->signs[at];
            memset(row + l->inputs, 0, 4 * (width - l->inputs));
            scales[r] = round_row(row, blocks, l->largest, l->longest, whole + r * width, offsets + r * blocks);
        }
        multiply_together(
            &(Product){BYTES, rows, width / 4, l->outputs, whole, l->weights, l->bias, y, scales, l->scales, offsets});
        if (l->wide_count)
            multiply_together(&(Product){FLOATS, rows, l->wide_count, l->outputs, wide, l->wide_weights, NULL, y});
    }
    free(turned);
    return true;
}
