/* Solving with one factorisation for many right-hand sides, one in each SIMD element. */
#pragma once

#include <math.h>

#include "kernels/cpu/solve/cholesky.h"
#include "kernels/cpu/solve/kernels.h"

static inline cholesky factors_in(const gs_submatrix *gram) {
  matrix rows = {gram->values, gram->stride};
  matrix after = rows_from(rows, gs_round_up(gs_count(gram->rows), GS_MAX_SIMD_WIDTH));
  return lay_out_factors(rows, gs_count(gram->rows), &after);
}

/* Each row of the inner form's padding becomes the equation 1 x = b. */
static bool factor_full(const gs_batch *batch, const gs_submatrix *gram) {
  cholesky f = factors_in(gram);
  for (int64_t row = 0; batch->problem->form == GSYRK_INNER && row < f.side; row++)
    if (gs_is_padding(batch, row)) row_at(f.rows, row)[row] = 1;
  return factor(&f);
}

/* Minus the logarithm of the product of some reals. Only a product that would leave the range of
   f64 takes more than one logarithm. */
static double negated_log_of_product(const real *factors, int64_t count, int64_t step) {
  double product = 1, sum = 0;
  for (int64_t at = 0; at < count; at++) {
    double factor = factors[at * step], next = product * factor;
    bool in_range = next > 0x1p-1000 && next < 0x1p1000;
    if (!in_range) sum -= log(product) + log(factor);
    product = in_range ? next : 1;
  }
  return sum - log(product);
}

static double log_determinant(const gs_submatrix *factors) {
  cholesky f = factors_in(factors);
  return negated_log_of_product(f.reciprocals, f.side, 1);
}

/* Sets four vecs to sum(factors[term * term_step + row * row_step] x[term]), by panels. Even and
   odd terms have their own sums, which hides the latency. The count of terms is even. */
SPECIALIZED void combine(const real *factors, int64_t row_step, int64_t term_step, gs_range terms,
                         const vec *x, vec totals[QUAD]) {
  UNROLLED for (int row = 0; row < QUAD; row++) totals[row] = (vec){0};
  for (int64_t first = terms.begin; first < terms.end; first += GS_PANEL_TERMS) {
    vec sums[2][QUAD] = {0};
    for (int64_t term = first; term < gs_min(first + GS_PANEL_TERMS, terms.end); term += 2)
      UNROLLED for (int odd = 0; odd < 2; odd++) {
        UNROLLED for (int row = 0; row < QUAD; row++) sums[odd][row] +=
            factors[(term + odd) * term_step + row * row_step] * x[term + odd];
      }
    UNROLLED for (int row = 0; row < QUAD; row++) totals[row] += sums[0][row] + sums[1][row];
  }
}

/* As eliminate and substitute, in place, for the first `count` unknowns: a multiple of four. */
static inline void solve_elements(const cholesky *f, int64_t count, vec *x) {
  vec known[QUAD], rest[QUAD];
  for (int64_t top = count - QUAD; top >= 0; top -= QUAD) {
    combine(f->rows.values + top, 1, f->rows.stride, (gs_range){top + QUAD, count}, x, known);
    UNROLLED for (int row = QUAD - 1; row >= 0; row--) {
      rest[row] = x[top + row] - known[row];
      UNROLLED for (int below = QUAD - 1; below > row; below--) rest[row] -=
          f->diagonal_tiles[top + below][row] * rest[below];
      x[top + row] = rest[row] * f->reciprocals[top + row];
    }
  }
  for (int64_t top = 0; top < count; top += QUAD) {
    combine(row_at(f->rows, top), f->rows.stride, 1, (gs_range){0, top}, x, known);
    UNROLLED for (int row = 0; row < QUAD; row++) {
      rest[row] = x[top + row] - known[row] * f->reciprocals[top + row];
      UNROLLED for (int above = 0; above < row; above++) rest[row] -=
          f->diagonal_tiles[top + row][above] * rest[above];
      x[top + row] = rest[row];
    }
  }
}

/* Solves for the first `height` of SIMD_WIDTH rows. */
static inline bool solve_strip(const cholesky *f, matrix rows, int64_t height, int64_t width,
                               vec *x) {
  vec square[SIMD_WIDTH], zeros = {0};
  for (int64_t at = 0; at < width; at += SIMD_WIDTH) {
    UNROLLED for (int row = 0; row < SIMD_WIDTH; row++) square[row] =
        row < height ? load(row_at(rows, row) + at) : (vec){0};
    transpose(square);
    UNROLLED for (int column = 0; column < SIMD_WIDTH; column++) x[at + column] = square[column];
  }
  for (int64_t at = width; at % QUAD; at++) x[at] = (vec){0};
  solve_elements(f, round_up_to_quad(width), x);
  for (int64_t at = 0; at < width; at++) zeros += x[at] * 0;
  for (int64_t at = 0; at < width; at += SIMD_WIDTH) {
    UNROLLED for (int column = 0; column < SIMD_WIDTH; column++) square[column] = x[at + column];
    transpose(square);
    UNROLLED for (int row = 0; row < SIMD_WIDTH; row++) store(row_at(rows, row) + at, square[row]);
  }
  return sum_of(zeros) == 0;
}

static bool solve_rows(const gs_submatrix *factors, const gs_submatrix *rows, void *scratch) {
  cholesky f = factors_in(factors);
  matrix all = {rows->values, rows->stride};
  int64_t height = gs_count(rows->rows);
  bool finite = true;
  for (int64_t top = 0; top < height; top += SIMD_WIDTH)
    finite &= solve_strip(&f, rows_from(all, top), height - top, gs_count(rows->columns), scratch);
  return finite;
}
