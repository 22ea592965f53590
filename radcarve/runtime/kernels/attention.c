/* Self-attention with no mask. A head's keys and values are laid out as the weights of two products. */
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "vectors.h"

enum {
    QUERIES = 24,  /* Whose scores stay in the cache between the two products. */
    LEVELS = 4095, /* Of a rounded query, key or value. WIDEST_HEAD * LEVELS * LEVELS fits in 31 bits. */
};

typedef struct {
    Kind kind;
    ptrdiff_t tokens, width;
    ptrdiff_t stride;          /* From a token's floats to the next one's. */
    ptrdiff_t length, breadth; /* `tokens` and `width`, padded to whole panels. */
    const float *zeros;
} Shape;

typedef struct {
    void *keys, *values;
    float key_scale, value_scale;
} Head;

/* The step between levels, or NaN if any value is not finite. */
AVX2 static float step_for(const Shape *s, const float *x, ptrdiff_t rows) {
    if (s->kind == FLOATS) return 1;
    float peak = 1e-12f, poison = 0;
    for (ptrdiff_t row = 0; row < rows; row++, x += s->stride)
#pragma omp simd reduction(max : peak) reduction(+ : poison)
        for (ptrdiff_t at = 0; at < s->width; at++) peak = MAX(fabsf(x[at]), peak), poison += x[at] * 0;
    return peak / LEVELS + poison;
}

/* Stores the `at`th number of a row whose words lie `apart` from each other, starting at word `first`. */
AVX2 INLINE void put(Kind kind, void *words, ptrdiff_t first, ptrdiff_t apart, ptrdiff_t at, float value) {
    if (kind == FLOATS) ((float *)words)[first + at * apart] = value;
    else ((int16_t *)words)[2 * (first + (at >> 1) * apart) + (at & 1)] = _mm_cvt_ss2si(_mm_set_ss(value));
}

INLINE ptrdiff_t words_for(const Shape *s, ptrdiff_t numbers) { return s->kind == FLOATS ? numbers : numbers / 2; }

AVX2 static void lay_out(const Shape *s, const float *keys, const float *values, Head *head) {
    const Kind kind = s->kind;
    const ptrdiff_t across = words_for(s, s->breadth), along = words_for(s, s->length);
    head->key_scale = step_for(s, keys, s->tokens), head->value_scale = step_for(s, values, s->tokens);
    const float key_factor = 1 / head->key_scale, value_factor = 1 / head->value_scale;
    memset(head->keys, 0, 4 * across * s->length), memset(head->values, 0, 4 * along * s->breadth);
    for (size_t token = 0; token < (size_t)s->tokens; token++, keys += s->stride, values += s->stride)
        for (size_t at = 0; at < (size_t)s->width; at++) {
            put(kind, head->keys, token / PANEL * PANEL * across + token % PANEL, PANEL, at, keys[at] * key_factor);
            put(kind, head->values, at / PANEL * PANEL * along + at % PANEL, PANEL, token, values[at] * value_factor);
        }
}

/* A row of scores, in bits, to unnormalised weights in place. Returns their sum. */
AVX2 static float exponentiate(const Shape *s, float *row) {
    for (ptrdiff_t at = s->tokens; at < s->length; at++) row[at] = -INFINITY;
    __m256 first = _mm256_loadu_ps(row), second = first, sums = _mm256_setzero_ps();
    for (ptrdiff_t at = 0; at < s->length; at += 16)
        first = _mm256_max_ps(first, _mm256_loadu_ps(row + at)),
        second = _mm256_max_ps(second, _mm256_loadu_ps(row + at + 8));
    const float peak = maximum(_mm256_max_ps(first, second));
    for (ptrdiff_t at = 0; at < s->length; at += 8) {
        const __m256 weights = power_of_two(_mm256_loadu_ps(row + at) - peak);
        _mm256_storeu_ps(row + at, weights);
        sums += weights;
    }
    return total(sums);
}

/* To int16, at a factor that keeps their product with the values within 31 bits. Returns the step between levels. */
AVX2 static float round_weights(const Shape *s, const float *row, float sum, int16_t *whole) {
    /* Rounding at most doubles a weight. */
    const float factor = MIN(INT16_MAX, INT32_MAX / 2 / (LEVELS + 1) / sum);
    for (ptrdiff_t at = 0; at < s->length; at += 16) {
        const __m256i first = _mm256_cvtps_epi32(_mm256_loadu_ps(row + at) * factor);
        const __m256i second = _mm256_cvtps_epi32(_mm256_loadu_ps(row + at + 8) * factor);
        _mm256_storeu_si256((__m256i *)(whole + at), _mm256_permute4x64_epi64(_mm256_packs_epi32(first, second), 0xD8));
    }
    return 1 / factor;
}

/* `scores` has room for QUERIES * length floats. */
AVX2 static void mix(const Shape *s, const Head *head, ptrdiff_t rows, float scale, const float *queries, float *scores,
                     float *mixed) {
    const ptrdiff_t across = words_for(s, s->breadth);
    float x[QUERIES * WIDEST_HEAD], y[QUERIES * WIDEST_HEAD], scales[QUERIES], sums[QUERIES];
    memset(x, 0, 4 * rows * across);
    for (ptrdiff_t row = 0; row < rows; row++, queries += s->stride) {
        const float step = step_for(s, queries, 1), factor = s->kind == FLOATS ? scale : 1 / step;
        for (ptrdiff_t at = 0; at < s->width; at++) put(s->kind, x, row * across, 1, at, queries[at] * factor);
        scales[row] = scale * step * head->key_scale;
    }
    multiply(&(Product){s->kind, rows, across, s->length, x, head->keys, s->zeros, scores, scales});

    for (ptrdiff_t row = 0; row < rows; row++) {
        float *weights = scores + row * s->length;
        sums[row] = exponentiate(s, weights);
        if (s->kind == SHORTS) scales[row] = round_weights(s, weights, sums[row], (int16_t *)scores + row * s->length);
    }
    multiply(&(Product){s->kind, rows, words_for(s, s->length), s->width, scores, head->values, s->zeros, y, scales});
    for (ptrdiff_t row = 0; row < rows; row++, mixed += s->stride)
        for (ptrdiff_t at = 0; at < s->width; at++)
            mixed[at] = y[row * s->width + at] * (head->value_scale / sums[row]);
}

bool attend(Kind kind, ptrdiff_t tokens, ptrdiff_t heads, ptrdiff_t width, float scale, const float *queries,
            const float *keys, const float *values, float *mixed, int threads) {
    Shape s = {kind, tokens, width, heads * width, padded(tokens, PANEL), padded(width, PANEL)};
    const ptrdiff_t each = words_for(&s, s.length * s.breadth), room = QUERIES * s.length;
    const ptrdiff_t bands = padded(tokens, QUERIES) / QUERIES, zeros = MAX(s.length, s.breadth);
    float *memory =
        aligned_alloc(64, 4 * (2 * heads * each + threads * room + zeros) + padded(heads * sizeof(Head), 64));
    if (!memory) return false;
    float *scores = memory + 2 * heads * each;
    s.zeros = memset(scores + threads * room, 0, 4 * zeros);
    Head *laid = (Head *)(s.zeros + zeros);
#pragma omp parallel num_threads(threads)
    {
#pragma omp for
        for (ptrdiff_t head = 0; head < heads; head++) {
            laid[head] = (Head){memory + 2 * head * each, memory + (2 * head + 1) * each};
            lay_out(&s, keys + head * width, values + head * width, laid + head);
        }
#pragma omp for schedule(guided)
        for (ptrdiff_t task = 0; task < heads * bands; task++) {
            const ptrdiff_t head = task / bands, row = task % bands * QUERIES, at = row * s.stride + head * width;
            float *own = scores + omp_get_thread_num() * room;
            mix(&s, laid + head, MIN(QUERIES, tokens - row), scale * M_LOG2E, queries + at, own, mixed + at);
        }
    }
    free(memory);
    return true;
}
