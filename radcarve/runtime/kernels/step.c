/* Self-attention for one step of decoding, as `attend_in_step` in radcarve/models/cache.py does it. */
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.h"

/* One text. `scores` has room for (entries, heads). Only the entries that it sees are read. */
AVX2 static void mix(const Step *s, const float *query, const float *past, const uint8_t *sees, float *scores,
                     float *mixed) {
    const ptrdiff_t heads = s->heads, width = s->width, all = heads * width;
    const float scale = 1 / sqrtf(width);
    float *end = scores;
    for (ptrdiff_t entry = 0; entry < s->entries; entry++)
        for (ptrdiff_t head = 0; sees[entry] && head < heads; head++) {
            const float *q = query + head * width, *key = past + 2 * entry * all + head * width;
            float sum = 0;
#pragma omp simd reduction(+ : sum)
            for (ptrdiff_t at = 0; at < width; at++) sum += q[at] * key[at];
            *end++ = sum * scale;
        }
    const ptrdiff_t count = end - scores;
    for (ptrdiff_t head = 0; head < heads; head++) {
        float peak = -INFINITY, sum = 0;
        for (ptrdiff_t at = head; at < count; at += heads) peak = MAX(peak, scores[at]);
        for (ptrdiff_t at = head; at < count; at += heads) sum += scores[at] = expf(scores[at] - peak);
        for (ptrdiff_t at = head; at < count; at += heads) scores[at] /= sum;
    }
    memset(mixed, 0, 4 * all);
    for (ptrdiff_t entry = 0; entry < s->entries; entry++)
        for (ptrdiff_t head = 0; sees[entry] && head < heads; head++) {
            const float weight = *scores++, *value = past + (2 * entry + 1) * all + head * width;
#pragma omp simd
            for (ptrdiff_t at = 0; at < width; at++) mixed[head * width + at] += weight * value[at];
        }
}

bool attend_in_step(const Step *s, const float *projected, float *past, const uint8_t *ancestry, float *mixed,
                    int threads) {
    const ptrdiff_t all = s->heads * s->width, each = 2 * all * s->room;
    float *scores = malloc(4 * threads * s->entries * s->heads);
    if (!scores) return false;
#pragma omp parallel num_threads(threads)
    {
#pragma omp for
        for (ptrdiff_t text = 0; text < s->units * s->texts; text++) {
            const ptrdiff_t entry = s->entries - s->texts + text % s->texts;
            memcpy(past + text / s->texts * each + 2 * all * entry, projected + (3 * text + 1) * all, 4 * 2 * all);
        }
        float *own = scores + omp_get_thread_num() * s->entries * s->heads;
#pragma omp for
        for (ptrdiff_t text = 0; text < s->units * s->texts; text++)
            mix(s, projected + 3 * text * all, past + text / s->texts * each, ancestry + text * s->entries, own,
                mixed + text * all);
    }
    free(scores);
    return true;
}
