/* Loops over arrays of f32 or f64 that are too short or too rare to need a kernel. */
#pragma once

#include <math.h>
#include <string.h>

#include "kernels/cpu/common/batch.h"

/* One real of an array. */
static inline double gs_real_at(const void *values, gsyrk_type real, int64_t at) {
  return real == GSYRK_F64 ? ((const double *)values)[at] : ((const float *)values)[at];
}

/* Rounds a value into an array of reals. */
static inline void gs_set_real(void *values, gsyrk_type real, int64_t at, double value) {
  if (real == GSYRK_F64)
    ((double *)values)[at] = value;
  else
    ((float *)values)[at] = (float)value;
}

/* Adds each real to its total. */
static inline void gs_add_to_totals(double *totals, const void *values, gsyrk_type real,
                                    int64_t count) {
  for (int64_t at = 0; at < count; at++) totals[at] += gs_real_at(values, real, at);
}

/* Sets each real to its total, rounded. */
static inline void gs_round_totals(void *values, const double *totals, gsyrk_type real,
                                   int64_t count) {
  if (real == GSYRK_F64)
    memcpy(values, totals, count * sizeof *totals);
  else
    for (int64_t at = 0; at < count; at++) ((float *)values)[at] = (float)totals[at];
}

/* Whether no real is NaN or Inf. */
static inline bool gs_are_finite(const void *values, gsyrk_type real, int64_t count) {
  for (int64_t at = 0; at < count; at++)
    if (!isfinite(gs_real_at(values, real, at))) return false;
  return true;
}

/* The same for the lower triangle of a matrix. */
static inline bool gs_is_triangle_finite(const gs_submatrix *matrix, gsyrk_type real) {
  for (int64_t row = 0; row < gs_count(matrix->rows); row++)
    if (!gs_are_finite(gs_element_at(matrix->values, row * matrix->stride, real), real, row + 1))
      return false;
  return true;
}

/* Fills values of any float type with NaN, by setting every bit. */
static inline void gs_fill_with_nan(void *values, int64_t bytes) { memset(values, 0xff, bytes); }
