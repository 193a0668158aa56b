/* What differs between instruction sets: fused arithmetic, and vectors that end with their row. */
#pragma once

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "kernels/cpu/vector.h"

#if GS_REAL_BITS == 64
#define BY_WIDTH(narrow, wide) wide
#else
#define BY_WIDTH(narrow, wide) narrow
#endif

#define SAME(lane, value) (value)
SPECIALIZED vec splat(real value) { return (vec){EACH_LANE(SAME, value)}; }

/* sum + x y. Spelt out, since a compiler may fuse one tile differently from another, and which tile
   holds an element depends on the threads. Integers x and y must fit in i32. */
SPECIALIZED vec add_product(vec sum, vec x, vec y) {
#if defined(GS_INTEGER) && defined(__AVX512F__)
  return sum + (vec)_mm512_mul_epi32((__m512i)x, (__m512i)y);
#elif defined(GS_INTEGER) && defined(__AVX2__)
  return sum + (vec)_mm256_mul_epi32((__m256i)x, (__m256i)y);
#elif defined(__AVX512F__)
  return BY_WIDTH(_mm512_fmadd_ps, _mm512_fmadd_pd)(x, y, sum);
#elif defined(__AVX2__)
  return BY_WIDTH(_mm256_fmadd_ps, _mm256_fmadd_pd)(x, y, sum);
#elif defined(__aarch64__) && GS_VECTOR_BYTES == 16 && !defined(GS_INTEGER)
  return BY_WIDTH(vfmaq_f32, vfmaq_f64)(sum, x, y);
#else
  return sum + x * y;
#endif
}

/* alpha sum + beta c. */
SPECIALIZED vec combine(real alpha, vec sum, real beta, vec c) {
#ifdef GS_INTEGER
  return alpha * sum + beta * c;
#else
  return add_product(beta * c, splat(alpha), sum);
#endif
}

/* Both touch `count` values, from 1 to LANES, and no memory beyond. */
#if defined(__AVX512F__)
SPECIALIZED vec load_first(const real *from, int64_t count) {
  return (vec)BY_WIDTH(_mm512_maskz_loadu_ps, _mm512_maskz_loadu_pd)((1U << count) - 1, from);
}

SPECIALIZED void store_first(real *to, vec values, int64_t count) {
  BY_WIDTH(_mm512_mask_storeu_epi32, _mm512_mask_storeu_epi64)
  (to, (1U << count) - 1, (__m512i)values);
}
#elif defined(__AVX2__)
SPECIALIZED vec load_first(const real *from, int64_t count) {
  if (__builtin_constant_p(count) && count * GS_REAL_BYTES == 16)
    return (vec)_mm256_zextps128_ps256(_mm_loadu_ps((const float *)from));
  return (vec)_mm256_maskload_ps((const float *)from, (__m256i)first_lanes(count));
}

/* In halves and quarters: AMD's processors take a dozen cycles over a masked store. */
SPECIALIZED void store_first(real *to, vec values, int64_t count) {
  int64_t bytes = count * GS_REAL_BYTES;
  char *at = (char *)to;
  __m128i rest = _mm256_castsi256_si128((__m256i)values);
  if (bytes & 32) store(to, values);
  if (bytes & 16) {
    _mm_storeu_si128((__m128i *)at, rest);
    rest = _mm256_extracti128_si256((__m256i)values, 1);
  }
  if (bytes & 8) _mm_storeu_si64(at + (bytes & 16), rest);
  if (bytes & 4) _mm_storeu_si32(at + (bytes & 24), bytes & 8 ? _mm_srli_si128(rest, 8) : rest);
}
#elif LANES <= 4
#define LOADED_OR_ZERO(lane, unused) ((lane) < count ? from[lane] : 0)
SPECIALIZED vec load_first(const real *from, int64_t count) {
  return (vec){EACH_LANE(LOADED_OR_ZERO, 0)};
}

SPECIALIZED void store_first(real *to, vec values, int64_t count) {
  UNROLLED for (int lane = 0; lane < LANES; lane++) if (lane < count) to[lane] = values[lane];
}
#else
static __attribute__((noinline)) vec load_first(const real *from, int64_t count) {
  vec values = {0};
  memcpy(&values, from, count * sizeof(real));
  return values;
}

static __attribute__((noinline)) void store_first(real *to, vec values, int64_t count) {
  memcpy(to, &values, count * sizeof(real));
}
#endif
