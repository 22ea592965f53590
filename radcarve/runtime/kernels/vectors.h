/* Arithmetic on eight floats that AVX2 has no instruction for. */
#pragma once

#include "kernels.h"

enum { NEIGHBOURS = 0xB1, PAIRS = 0x4E }; /* Permutations that swap them. */

AVX2 INLINE __m256 halves_swapped(__m256 v) { return _mm256_permute2f128_ps(v, v, 1); }

AVX2 INLINE __m256 magnitude(__m256 v) { return _mm256_andnot_ps(_mm256_set1_ps(-0.0f), v); }

AVX2 INLINE float maximum(__m256 v) {
    v = _mm256_max_ps(v, halves_swapped(v));
    v = _mm256_max_ps(v, _mm256_permute_ps(v, PAIRS));
    return _mm256_max_ps(v, _mm256_permute_ps(v, NEIGHBOURS))[0];
}

AVX2 INLINE float total(__m256 v) {
    v += halves_swapped(v);
    v += _mm256_permute_ps(v, PAIRS);
    return v[0] + v[1];
}

/* 2 to the power x, as 2^whole times a Taylor series in the rest. It keeps a NaN. The exponent is held within 64 of
   zero, since denormal numbers further on would be slow. */
AVX2 INLINE __m256 power_of_two(__m256 x) {
    x = _mm256_min_ps(_mm256_set1_ps(64), _mm256_max_ps(_mm256_set1_ps(-64), x));
    const __m256i whole = _mm256_cvtps_epi32(x);
    const __m256 r = x - _mm256_cvtepi32_ps(whole);
    const __m256 tail = 5.55041087e-2f + r * (9.61812911e-3f + r * (1.33335581e-3f + r * 1.54035304e-4f));
    const __m256 series = 1 + r * (6.93147181e-1f + r * (2.40226507e-1f + r * tail));
    return _mm256_castsi256_ps(_mm256_add_epi32(_mm256_castps_si256(series), _mm256_slli_epi32(whole, 23)));
}
