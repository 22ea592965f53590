/* Kernels for AVX2. radcarve/runtime/native.py calls them, and benchmarks/README.md says why they exist. */
#pragma once

#include <immintrin.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define AVX2 __attribute__((target("avx2,fma")))
#define INLINE static inline __attribute__((always_inline))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

enum {
    PANEL = 16,       /* Outputs whose weights lie together. */
    BLOCK = 64,       /* Inputs that are turned together, and summed in 16 bits. */
    WEIGHT_ZERO = 64, /* Added to each int8 weight, since one factor must be unsigned. */
    WIDEST_HEAD = 128,
};

INLINE ptrdiff_t padded(ptrdiff_t count, ptrdiff_t unit) { return (count + unit - 1) / unit * unit; }

/* What a word of 32 bits holds: one float, two int16 or four int8. */
typedef enum { FLOATS, SHORTS, BYTES } Kind;

typedef struct {
    Kind kind;
    ptrdiff_t rows, words, outputs;
    const void *x;              /* (rows, words) */
    const void *weights;        /* (panels, words, PANEL) */
    const float *bias;          /* (panels, PANEL), or NULL to add to what y holds */
    float *y;                   /* (rows, outputs) */
    const float *row_scales;    /* (rows), for SHORTS and BYTES */
    const float *output_scales; /* (panels, PANEL), for BYTES */
    const int32_t *offsets;     /* (rows, blocks), for BYTES: two int16 that take WEIGHT_ZERO out of a block's sums */
} Product;

/* An int8 layer, as radcarve/runtime/rounding.py describes it. */
typedef struct {
    ptrdiff_t inputs, outputs, wide_count;
    float largest, longest;
    const float *mean, *signs, *scales, *bias, *wide_weights;
    const int64_t *wide;
    const uint8_t *weights;
} Int8Layer;

/* A step of decoding, in which each unit has `entries` keys and values, and room for more. */
typedef struct {
    ptrdiff_t units, texts, heads, width, entries, room;
} Step;

void multiply(const Product *product);

/* Every thread of an OpenMP team calls it, and they share the work. */
void multiply_together(const Product *product);

/* These three return false if they have no memory. */
bool apply_int8(const Int8Layer *layer, ptrdiff_t rows, const float *x, float *y, int threads);

/* Each array is (tokens, heads, width). `kind` is FLOATS or SHORTS. */
bool attend(Kind kind, ptrdiff_t tokens, ptrdiff_t heads, ptrdiff_t width, float scale, const float *queries,
            const float *keys, const float *values, float *mixed, int threads);

bool attend_in_step(const Step *step, const float *projected, float *past, const uint8_t *ancestry, float *mixed,
                    int threads);

/* The tanh form, in place. */
void gelu(float *x, ptrdiff_t count, int threads);
