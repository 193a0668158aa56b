/* What follows the sum of products: turning it into G, and mirroring it. */
#pragma once

#include "kernels/cpu/common/store.h"

static void divide(const gs_submatrix *submatrix, double divisor) {
  for (int64_t row = 0; row < gs_count(submatrix->rows); row++) {
    real *values = row_of(submatrix, row);
    for (int64_t at = 0, width = lower_width(submatrix, row); at < width; at += SIMD_WIDTH)
      store(values + at, load(values + at) / (real)divisor);
  }
}

static void add_base(const gsyrk_problem *p, const gs_submatrix *submatrix) {
  const real *base = p->base;
  for (int64_t row = 0; row < gs_count(submatrix->rows); row++) {
    real *restrict values = row_of(submatrix, row);
    const real *added = base + (submatrix->rows.begin + row) * p->dim + submatrix->columns.begin;
    for (int64_t at = 0, width = lower_width(submatrix, row); at < width; at++)
      values[at] += added[at];
  }
}

static void clear_padding(const gs_batch *batch, const gs_submatrix *submatrix) {
  int64_t height = gs_count(submatrix->rows), width = gs_count(submatrix->columns);
  for (int64_t row = 0; row < height; row++)
    if (gs_is_padding(batch, submatrix->rows.begin + row))
      memset(row_of(submatrix, row), 0, width * sizeof(real));
  for (int64_t column = 0; column < width; column++)
    if (gs_is_padding(batch, submatrix->columns.begin + column))
      for (int64_t row = 0; row < height; row++) row_of(submatrix, row)[column] = 0;
}

static double trace(const gs_submatrix *submatrix) {
  long double sum = 0; /* a running sum of 256 terms in f64 could break the error bound */
  for (int64_t row = 0; row < gs_count(submatrix->rows); row++) sum += row_of(submatrix, row)[row];
  return (double)sum;
}

static void add_ridge(const gs_batch *batch, const gs_submatrix *submatrix, double ridge) {
  bool inner = batch->problem->form == GSYRK_INNER;
  for (int64_t row = 0; row < gs_count(submatrix->rows); row++) {
    real *value = row_of(submatrix, row) + row;
    if (!inner || !gs_is_padding(batch, submatrix->rows.begin + row))
      *value = (real)(*value + ridge);
  }
}

SPECIALIZED void mirror_square(const real *from, real *to, int64_t stride, bool on_diagonal) {
  vec square[SIMD_WIDTH];
  UNROLLED for (int row = 0; row < SIMD_WIDTH; row++) square[row] = load(from + row * stride);
  transpose(square);
  UNROLLED for (int row = 0; row < SIMD_WIDTH; row++, to += stride)
      store(to, on_diagonal ? blend(first_elements(row), load(to), square[row]) : square[row]);
}

/* Whether the squares of SIMD_WIDTH on the diagonal need no mirroring. Tiles compute both of their
   triangles, and to the same bits, unless one factor was weighted or a base was added to one. */
static inline bool has_symmetric_squares(const gsyrk_problem *p) {
  return p && !p->weights && !p->base;
}

/* Works in squares one cache line wide. Rows that are a power of two apart share few cache sets, so
   a line that was left half used would be evicted before its other half is needed. */
static void mirror(const gsyrk_problem *p, const gs_submatrix *submatrix, void *to) {
  enum { LINE = GS_CACHE_LINE / sizeof(real) };
  int64_t height = gs_count(submatrix->rows), width = gs_count(submatrix->columns),
          stride = submatrix->stride;
  const real *from = submatrix->values;
  bool triangle = gs_on_diagonal(submatrix);
  int64_t skipped = has_symmetric_squares(p) ? SIMD_WIDTH : 0;
  for (int64_t left = 0; left < width; left += LINE)
    for (int64_t top = triangle ? left : 0; top < height; top += LINE)
      for (int64_t column = left; column < gs_min(left + LINE, width); column += SIMD_WIDTH)
        for (int64_t row = triangle ? gs_max(top, column + skipped) : top;
             row < gs_min(top + LINE, height); row += SIMD_WIDTH)
          mirror_square(from + row * stride + column, (real *)to + column * stride + row, stride,
                        triangle && row == column);
}
