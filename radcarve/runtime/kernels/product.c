/* y = x * weights + bias, a tile of up to TILE rows and PANEL outputs at a time. */
#include "kernels.h"

enum {
    TILE = 6,     /* Twelve sums, two weights and an input take 15 of the 16 registers. */
    DEPTH = 256,  /* Words of a panel that stay in the first cache while every tile uses them. */
    BAND = 65536, /* Words of x that stay in the second cache while every panel uses them. */
    LINE = PANEL * 4,
    BLOCK_WORDS = BLOCK / 4,
};

#define EACH_SUM                   \
    for (int r = 0; r < rows; r++) \
        for (int half = 0; half < 2; half++)

typedef struct {
    ptrdiff_t row, panel, word, words;
    const char *weights;
    /* The tiles take turns to fetch the weights that come next, so memory is read while they compute. */
    uintptr_t ahead, pace;
} Tile;

AVX2 INLINE void sum_floats(const Product *p, const Tile *t, const int rows, __m256 out[][2]) {
    const float *x = (const float *)p->x + t->row * p->words + t->word, *weights = (const float *)t->weights;
    const ptrdiff_t stride = p->words;
    uintptr_t ahead = t->ahead;
    __m256 sums[TILE][2];
    EACH_SUM sums[r][half] = _mm256_setzero_ps();
#pragma GCC unroll 2
    for (const float *end = x + t->words; x < end; x++, weights += PANEL, ahead += t->pace) {
        _mm_prefetch((const char *)ahead, _MM_HINT_T1);
        const __m256 w[2] = {_mm256_loadu_ps(weights), _mm256_loadu_ps(weights + 8)};
        EACH_SUM sums[r][half] = _mm256_fmadd_ps(w[half], _mm256_set1_ps(x[r * stride]), sums[r][half]);
    }
    EACH_SUM out[r][half] = sums[r][half];
}

/* An empty asm stops the compiler from regrouping integer sums, for which it has too few registers. */
AVX2 INLINE void sum_shorts(const Product *p, const Tile *t, const int rows, __m256 out[][2]) {
    const int32_t *x = (const int32_t *)p->x + t->row * p->words + t->word;
    const __m256i *weights = (const __m256i *)t->weights;
    const ptrdiff_t stride = p->words;
    __m256i sums[TILE][2];
    EACH_SUM sums[r][half] = _mm256_setzero_si256();
#pragma GCC unroll 2
    for (const int32_t *end = x + t->words; x < end; x++, weights += 2) {
        const __m256i w[2] = {_mm256_loadu_si256(weights), _mm256_loadu_si256(weights + 1)};
        EACH_SUM {
            sums[r][half] =
                _mm256_add_epi32(sums[r][half], _mm256_madd_epi16(w[half], _mm256_set1_epi32(x[r * stride])));
            __asm__("" : "+x"(sums[r][half]));
        }
    }
    EACH_SUM out[r][half] = _mm256_cvtepi32_ps(sums[r][half]) * p->row_scales[t->row + r];
}

/* Libraries widen each pair of products to 32 bits, which halves their speed. Here a 16-bit lane sums half a block.
   It may wrap on the way, but the rounding bounds both factors' lengths, and so the sum that it ends at. */
AVX2 INLINE void sum_bytes(const Product *p, const Tile *t, const int rows, __m256 out[][2]) {
    const ptrdiff_t stride = p->words, blocks = stride / BLOCK_WORDS;
    const int32_t *x = (const int32_t *)p->x + t->row * stride + t->word;
    const int32_t *offsets = p->offsets + t->row * blocks + t->word / BLOCK_WORDS;
    const __m256i *weights = (const __m256i *)t->weights;
    uintptr_t ahead = t->ahead;
    __m256i totals[TILE][2], sums[TILE][2];
    EACH_SUM totals[r][half] = _mm256_setzero_si256();
    for (const int32_t *end = x + t->words; x < end; offsets++) {
        EACH_SUM sums[r][half] = _mm256_set1_epi32(offsets[r * blocks]);
#pragma GCC unroll 16
        for (int word = 0; word < BLOCK_WORDS; word++, x++, weights += 2, ahead += t->pace) {
            _mm_prefetch((const char *)ahead, _MM_HINT_T1);
            const __m256i w[2] = {_mm256_loadu_si256(weights), _mm256_loadu_si256(weights + 1)};
            EACH_SUM {
                sums[r][half] =
                    _mm256_add_epi16(sums[r][half], _mm256_maddubs_epi16(w[half], _mm256_set1_epi32(x[r * stride])));
                __asm__("" : "+x"(sums[r][half]));
            }
        }
        EACH_SUM totals[r][half] =
            _mm256_add_epi32(totals[r][half], _mm256_madd_epi16(sums[r][half], _mm256_set1_epi16(1)));
        __asm__("" : "+m"(totals));
    }
    const float *scales = p->output_scales + t->panel * PANEL;
    EACH_SUM out[r][half] =
        _mm256_cvtepi32_ps(totals[r][half]) * _mm256_loadu_ps(scales + 8 * half) * p->row_scales[t->row + r];
}

AVX2 INLINE void add_tile(const Product *p, const Kind kind, const Tile *t, const int rows) {
    __m256 sums[TILE][2];
    if (kind == BYTES) sum_bytes(p, t, rows, sums);
    else if (kind == SHORTS) sum_shorts(p, t, rows, sums);
    else sum_floats(p, t, rows, sums);

    const ptrdiff_t stride = p->outputs, first = t->panel * PANEL;
    float *y = p->y + t->row * stride + first;
    const bool starts = p->bias && t->word == 0;
    const float *before = starts ? p->bias + first : y;
    const ptrdiff_t apart = starts ? 0 : stride;
    if (first + PANEL <= stride) {
        EACH_SUM _mm256_storeu_ps(y + r * stride + 8 * half,
                                  _mm256_loadu_ps(before + r * apart + 8 * half) + sums[r][half]);
    } else {
        float spilt[TILE][PANEL];
        EACH_SUM _mm256_storeu_ps(spilt[r] + 8 * half, sums[r][half]);
        for (int r = 0; r < rows; r++)
            for (ptrdiff_t at = 0; at < stride - first; at++)
                y[r * stride + at] = before[r * apart + at] + spilt[r][at];
    }
}

AVX2 INLINE void add_tiles(const Product *p, const Kind kind, ptrdiff_t panel, ptrdiff_t row, ptrdiff_t rows) {
    const ptrdiff_t tiles = padded(rows, TILE) / TILE, least = rows / tiles, larger = rows % tiles;
    const uintptr_t pace = padded(LINE, tiles) / tiles;
    for (ptrdiff_t word = 0; word < p->words; word += DEPTH) {
        const char *weights = (const char *)p->weights + (panel * p->words + word) * LINE;
        Tile t = {row, panel, word, MIN(DEPTH, p->words - word), weights, (uintptr_t)weights + DEPTH * LINE, pace};
        for (ptrdiff_t tile = 0; tile < tiles; tile++, t.ahead += t.words * pace) {
            const ptrdiff_t size = least + (tile < larger);
            switch (size) { /* A constant count keeps the sums in registers. */
            case 1: add_tile(p, kind, &t, 1); break;
            case 2: add_tile(p, kind, &t, 2); break;
            case 3: add_tile(p, kind, &t, 3); break;
            case 4: add_tile(p, kind, &t, 4); break;
            case 5: add_tile(p, kind, &t, 5); break;
            default: add_tile(p, kind, &t, TILE);
            }
            t.row += size;
        }
    }
}

AVX2 static void add_panel(const Product *restrict p, ptrdiff_t panel, ptrdiff_t row, ptrdiff_t rows) {
    if (p->kind == BYTES) add_tiles(p, BYTES, panel, row, rows);
    else if (p->kind == SHORTS) add_tiles(p, SHORTS, panel, row, rows);
    else add_tiles(p, FLOATS, panel, row, rows);
}

void multiply(const Product *p) {
    for (ptrdiff_t panel = 0; panel * PANEL < p->outputs; panel++) add_panel(p, panel, 0, p->rows);
}

void multiply_together(const Product *p) {
    const ptrdiff_t panels = padded(p->outputs, PANEL) / PANEL;
    const ptrdiff_t most = MAX(8 * TILE, BAND / MAX(p->words, DEPTH)), bands = padded(p->rows, most) / most;
#pragma omp for schedule(guided, 2)
    for (ptrdiff_t task = 0; task < bands * panels; task++) {
        const ptrdiff_t band = task / panels, row = p->rows * band / bands;
        add_panel(p, task % panels, row, p->rows * (band + 1) / bands - row);
    }
}
