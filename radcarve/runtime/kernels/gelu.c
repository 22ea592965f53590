/* x (1 + tanh u) / 2, written as x / (1 + exp(-2u)). */
#include <math.h>

#include "vectors.h"

AVX2 void gelu(float *x, ptrdiff_t count, int threads) {
    const float factor = -2 * sqrt(2 / M_PI) * M_LOG2E;
#pragma omp parallel for num_threads(threads) if (count > 32768)
    for (ptrdiff_t at = 0; at < count; at += 8) {
        __m256 v = _mm256_setzero_ps();
        const bool whole = at + 8 <= count;
        if (whole) v = _mm256_loadu_ps(x + at);
        else __builtin_memcpy(&v, x + at, 4 * (count - at));
        const __m256 y = v / (1 + power_of_two(v * (factor + factor * 0.044715f * v * v)));
        if (whole) _mm256_storeu_ps(x + at, y);
        else
            for (ptrdiff_t i = at; i < count; i++) x[i] = y[i - at];
    }
}
