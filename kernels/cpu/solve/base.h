/* Factoring H = base + ridge I, for smaller systems that all have the same ridge. */
#pragma once

#include <math.h>

#include "kernels/cpu/solve/cholesky.h"
#include "kernels/cpu/solve/kernels.h"

/* Scratch as a matrix with a column for each of the problem's dimensions. */
static inline matrix rows_of(const gsyrk_problem *p, void *values) {
  return (matrix){values, gs_row_stride(p->dim)};
}

/* The Euclidean norm of a row. */
static inline real norm_of(const real *values, int64_t width) {
  return (real)sqrt(dot(values, values, width));
}

/* Sets H, its diagonal and the bound on its norm. */
static void fill_base(const gsyrk_problem *p, gs_factored_base *base) {
  matrix full = rows_of(p, base->matrix);
  const real *given = p->base;
  for (int64_t row = 0; row < p->dim; row++) {
    for (int64_t at = 0; at < row; at++)
      row_at(full, row)[at] = row_at(full, at)[row] = given[row * p->dim + at];
    row_at(full, row)[row] = (real)(given[row * p->dim + row] + p->ridge);
    ((real *)base->diagonal)[row] = row_at(full, row)[row];
  }
  for (int64_t row = 0; row < p->dim; row++)
    base->norm = fmax(base->norm, norm_of(row_at(full, row), p->dim));
}

/* With H = N' D N, T is inverse(N) / sqrt(D). Each of its rows takes one triangular solve. */
static bool factor_base(const gsyrk_problem *p, gs_factored_base *base, void *system,
                        void *scratch_rows) {
  fill_base(p, base);
  matrix scratch = rows_of(p, scratch_rows);
  cholesky f = lay_out_factors(rows_of(p, system), p->dim, &scratch);
  memcpy(system, base->matrix, p->dim * f.rows.stride * sizeof(real));
  if (!factor(&f)) return false;
  real *unit = take_rows(&scratch, 1).values, *roots = scratch.values, *pivots = base->pivots;
  for (int64_t row = 0; row < p->dim; row++) {
    pivots[row] = 1 / f.reciprocals[row];
    roots[row] = (real)sqrt(pivots[row]);
    clear(unit, round_up_to_quad(row + 1));
    unit[row] = 1;
    real *root = row_at(rows_of(p, base->transform), row);
    eliminate(&f, row + 1, unit, root);
    for (int64_t at = 0; at <= row; at++) root[at] *= roots[at];
  }
  return true;
}
