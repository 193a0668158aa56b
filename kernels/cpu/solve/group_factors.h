/* Factoring small systems and substituting, with one system in each SIMD element. The method is
 * Cholesky's without square roots. */
#pragma once

#include "kernels/cpu/common/simd.h"
#include "kernels/cpu/solve/kernels.h"

/* One row of every batch's system. G's lower triangle takes `side` of them, and b the next. The
   unused last vec keeps a column spread over the cache sets. */
typedef vec group_row[GS_MAX_GROUP_SIDE + 1];

/* Finds one row of L, its 1 / D, and its value of the solution of L y = b. The row stays in
   registers meanwhile. Returns a mask of the batches whose pivot exceeds the floor. */
SPECIALIZED vec_mask factor_row(int row, group_row *g, vec *y) {
  vec values[GS_MAX_GROUP_SIDE], pivot = g[row][row], rest = y[row];
  vec least = pivot * (real)gs_pivot_floor(REAL_TYPE);
  UNROLLED for (int at = 0; at < row; at++) values[at] = g[row][at];
  UNROLLED for (int step = 0; step < row; step++) {
    UNROLLED for (int at = step + 1; at < row; at++) values[at] -= values[step] * g[at][step];
    vec multiplier = g[row][step] = values[step] * g[step][step];
    pivot -= multiplier * values[step];
    rest -= multiplier * y[step];
  }
  g[row][row] = 1 / pivot;
  y[row] = rest;
  return pivot > least;
}

/* Factors G as L D L' in place. Returns a mask of the batches whose pivots all exceed the floor. */
static vec_mask factor_group(int64_t side, group_row *g) {
  vec_mask definite = ~(vec_mask){0};
  UNROLLED for (int row = 0; row < GS_MAX_GROUP_SIDE; row++) {
    if (row >= side) break;
    definite &= factor_row(row, g, g[side]);
  }
  return definite;
}

/* Solves D L' x = y in the last row. Returns a mask of the batches whose x is finite. */
static inline vec_mask substitute_group(int64_t side, group_row *g) {
  vec *x = g[side], zeros = {0};
  for (int64_t row = side - 1; row >= 0; row--) {
    vec found = x[row] * g[row][row];
    for (int64_t below = side - 1; below > row; below--) found -= x[below] * g[below][row];
    x[row] = found;
    zeros += found * 0;
  }
  return zeros == 0;
}
