/* Loops over arrays of f32 or f64 that are too short or too rare to need a kernel. */
#pragma once

#include <math.h>
#include <string.h>

#include "kernels/problem.h"

/* One real of an array. */
static inline double gs_real_at(const void *values, gsyrk_type real, int64_t at) {
  return real == GSYRK_F64 ? ((const double *)values)[at] : ((const float *)values)[at];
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

/* Fills values of any float type with NaN, by setting every bit. */
static inline void gs_fill_with_nan(void *values, int64_t bytes) { memset(values, 0xff, bytes); }
