/* Constants of the arithmetic's type, and operations on each element of a SIMD vector. */
#pragma once

#include <float.h>
#include <math.h>

#include "kernels/cpu/common/convert.h"
#include "kernels/cpu/common/rows.h"

/* NEGLIGIBLE_SQUARE is far below rounding in a matrix whose largest element is near 1, and far
   above the squares that underflow. */
#if GS_REAL_BITS == 64
#define EPSILON DBL_EPSILON
#define LEAST_NORMAL DBL_MIN
#define NEGLIGIBLE_SQUARE 0x1p-400
#define SQUARE_ROOT sqrt
#define ABSOLUTE fabs
#else
#define EPSILON FLT_EPSILON
#define LEAST_NORMAL FLT_MIN
#define NEGLIGIBLE_SQUARE 0x1p-80F
#define SQUARE_ROOT sqrtf
#define ABSOLUTE fabsf
#endif

SPECIALIZED vec splat(real value) { return value - (vec){0}; }
SPECIALIZED vec_mask element_numbers(void) { return (vec_mask){EACH_ELEMENT(ELEMENT_NUMBER, 0)}; }
SPECIALIZED vec larger_of(vec a, vec b) { return blend(a > b, a, b); }

SPECIALIZED vec root_of(vec values) {
  UNROLLED for (int at = 0; at < SIMD_WIDTH; at++) values[at] = SQUARE_ROOT(values[at]);
  return values;
}

/* 1 / value, to about an ulp. AVX-512 refines an estimate in a third of a division's time. */
SPECIALIZED vec reciprocal_of(vec values) {
#if defined(__AVX512F__) && GS_REAL_BITS == 64
  vec estimate = _mm512_rcp14_pd(values);
  estimate += estimate * (1 - values * estimate);
  return estimate + estimate * (1 - values * estimate);
#elif defined(__AVX512F__)
  vec estimate = _mm512_rcp14_ps(values);
  return estimate + estimate * (1 - values * estimate);
#else
  return 1 / values;
#endif
}

#define PARTNER_ELEMENT(element, distance) values[(element) ^ (distance)]

SPECIALIZED real largest_element(vec values) {
  UNROLLED for (int distance = SIMD_WIDTH / 2; distance > 0; distance /= 2) values =
      larger_of(values, (vec){EACH_ELEMENT(PARTNER_ELEMENT, distance)});
  return values[0];
}

SPECIALIZED bool is_any(vec_mask mask) { return largest_element(masked(mask, splat(1))) > 0; }

/* The power of two by which a magnitude is divided to lie from 1 to 2, if it is a normal number. */
SPECIALIZED vec scale_of(vec largest) {
  return masked((vec_mask)splat(INFINITY), larger_of(largest, splat(LEAST_NORMAL)));
}

/* The Householder reflection I - v v' that maps a row onto its last element. */
typedef struct reflection {
  vec last, scale; /* v is the row with this last element, times this */
  vec image;       /* what the last element becomes */
} reflection;

/* `others` is the sum of the squares of the row's other elements. If they are negligible, v is 0.
 */
SPECIALIZED reflection reflection_of(vec last, vec others) {
  vec_mask needed = others >= NEGLIGIBLE_SQUARE;
  vec norm = root_of(others + last * last);
  norm = blend(last < 0, -norm, norm);
  return (reflection){last + norm, masked(needed, 1 / root_of(norm * (norm + last))),
                      blend(needed, -norm, last)};
}

/* Sets order[k] to the place of the k-th value, ascending. Counting has no branches to mispredict.
 */
static void find_order(const real *values, int64_t count, int16_t *order) {
  for (int64_t first = 0; first < count; first += SIMD_WIDTH) {
    vec some = load(values + first);
    vec_mask ranks = {0}, places = element_numbers() + (real_bits)first;
    for (int64_t at = 0; at < count; at++)
      ranks -= (values[at] < some) | ((values[at] == some) & ((real_bits)at < places));
    for (int64_t at = first; at < gs_min(first + SIMD_WIDTH, count); at++)
      order[ranks[at - first]] = (int16_t)at;
  }
}
