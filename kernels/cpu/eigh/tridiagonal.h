/* Reducing a symmetric matrix to tridiagonal form by Householder reflections. */
#pragma once

#include <tgmath.h>

#include "kernels/cpu/common/rows.h"

typedef struct tridiagonal {
  int64_t side;
  real *diagonal;
  real *below; /* element i joins rows i and i + 1 */
} tridiagonal;

/* Turns the first `width` values of a row into the v whose reflection I - v v' maps them onto their
   last, and returns what that becomes. The rest of the row is zeroed. */
static inline real make_reflection(real *v, int64_t width) {
  real last = v[width - 1];
  memset(v + width - 1, 0, (round_up_to_simd(width + 1) - width + 1) * sizeof *v);
  real others = dot(v, v, width);
  if (others < (sizeof(real) == sizeof(double)
                    ? 0x1p-400
                    : 0x1p-80)) { /* negligible in a matrix whose largest element is near 1 */
    clear(v, width);
    return last;
  }
  real norm = copysign(sqrt(others + last * last), last), scale = 1 / sqrt(norm * (norm + last));
  v[width - 1] = last + norm;
  for (int64_t at = 0; at < width; at++) v[at] *= scale;
  return -norm;
}

/* Reflects the first rows and columns of a matrix from both sides. */
static inline void reflect_both_sides(matrix a, int64_t side, const real *v, real *w) {
  dot_rows(a, side, v, side, w);
  memset(w + side, 0, (round_up_to_simd(side) - side) * sizeof *w);
  real along = dot(w, v, side) / 2;
  for (int64_t at = 0; at < side; at++) w[at] -= along * v[at];
  for (int64_t row = side - 1; row >= 0; row--) { /* the last rows are still in the cache */
    real *values = row_at(a, row), of_w = v[row], of_v = w[row];
    for (int64_t at = 0; at < side; at += SIMD_WIDTH)
      store(values + at, load(values + at) - (of_w * load(w + at) + of_v * load(v + at)));
  }
}

/* Sets the rows of `basis`, which must be zero, to the product of the reflections. It takes a few
   rows at a time, which stay in the cache while the reflections pass. */
static inline void multiply_reflections(matrix reflections, int64_t side, matrix basis) {
  enum { ROWS = 4 * QUAD };
  for (int64_t row = 0; row < side; row++) row_at(basis, row)[row] = 1;
  for (int64_t top = 0; top < side; top += ROWS)
    for (int64_t width = top + 1; width < side; width++) {
      const real *v = row_at(reflections, width);
      real along[ROWS] __attribute__((aligned(sizeof(quad))));
      int64_t height = gs_min(ROWS, width - top);
      dot_rows(rows_from(basis, top), height, v, width, along);
      for (int64_t row = 0; row < height; row++) {
        real *values = row_at(basis, top + row), factor = along[row];
        for (int64_t at = 0; at < width; at += SIMD_WIDTH)
          store(values + at, load(values + at) - factor * load(v + at));
      }
    }
}

/* Finds T and Q with a = Q' T Q. `a` has both triangles, and is overwritten. `basis` must be zero,
   and receives Q. `scratch` is one row. */
static void tridiagonalize(matrix a, const tridiagonal *t, matrix basis, real *scratch) {
  for (int64_t row = t->side - 1; row > 0; row--) {
    real *v = row_at(a, row);
    t->diagonal[row] = v[row];
    t->below[row - 1] = make_reflection(v, row);
    reflect_both_sides(a, row, v, scratch);
  }
  t->diagonal[0] = a.values[0];
  multiply_reflections(a, t->side, basis);
}
