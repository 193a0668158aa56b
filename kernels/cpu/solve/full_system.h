/* Solving a batch whose G has been computed. */
#pragma once

#include "kernels/cpu/solve/cholesky.h"
#include "kernels/cpu/solve/kernels.h"

/* Sets the inner form's b. Each row of padding becomes the equation 1 x = 0. */
static void set_inner_rhs(const gs_batch *batch, matrix gram, int64_t side, real *b) {
  const gsyrk_problem *p = batch->problem;
  const real *rhs = p->rhs;
  for (int64_t row = 0; row < side; row++) {
    b[row] = rhs ? rhs[batch->entries.begin + row] : (real)p->rhs_value;
    if (!gs_is_padding(batch, row)) continue;
    b[row] = 0;
    row_at(gram, row)[row] = 1;
  }
}

static inline bool is_finite(const real *values, int64_t width) {
  vec zeros = {0};
  for (int64_t at = 0; at < width; at += SIMD_WIDTH) zeros += load(values + at) * 0;
  return sum_of(zeros) == 0;
}

static bool solve_full(const gs_batch *batch, const gs_submatrix *gram, void *x, void *scratch) {
  matrix rows = {gram->values, gram->stride};
  int64_t side = gs_count(gram->rows);
  if (batch->problem->form == GSYRK_INNER) set_inner_rhs(batch, rows, side, x);
  matrix spare = {scratch, gram->stride};
  cholesky f = lay_out_factors(rows, side, &spare);
  if (!factor(&f)) return false;
  solve_factored(&f, x, spare.values);
  return is_finite(x, side);
}
