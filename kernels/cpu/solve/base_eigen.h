/* The base's eigenvalues and eigenvectors, for smaller systems whose ridges differ. They are found
 * in f64, by the QL iteration with implicit shifts on the tridiagonal form.
 */
#pragma once

#include <float.h>

#include "kernels/cpu/solve/kernels.h"
#include "kernels/cpu/solve/tridiagonal.h"

/* Rotations that are yet to be applied to the eigenvectors. Those of a sweep turn rows i and i + 1
   for each i of its range, from the last to the first. */
typedef struct sweeps {
  int count;
  gs_range ranges[GS_QL_SWEEPS];
  matrix cosines, sines; /* a row for each sweep */
} sweeps;

/* Rows are padded to this many elements, so that many columns can be rotated at once. */
enum { ROTATED_VECS = GS_MAX_SIMD_WIDTH / SIMD_WIDTH > 4 ? 4 : GS_MAX_SIMD_WIDTH / SIMD_WIDTH };

static inline void rotate_strip(const sweeps *pending, int sweep, matrix strip) {
  gs_range range = pending->ranges[sweep];
  const real *cosines = row_at(pending->cosines, sweep), *sines = row_at(pending->sines, sweep);
  vec lower[ROTATED_VECS];
  UNROLLED for (int64_t v = 0; v < ROTATED_VECS; v++) lower[v] =
      load(row_at(strip, range.end) + v * SIMD_WIDTH);
  for (int64_t row = range.end - 1; row >= range.begin; row--) {
    real cosine = cosines[row], sine = sines[row];
    UNROLLED for (int64_t v = 0; v < ROTATED_VECS; v++) {
      vec upper = load(row_at(strip, row) + v * SIMD_WIDTH);
      store(row_at(strip, row + 1) + v * SIMD_WIDTH, sine * upper + cosine * lower[v]);
      lower[v] = cosine * upper - sine * lower[v];
    }
  }
  UNROLLED for (int64_t v = 0; v < ROTATED_VECS; v++)
      store(row_at(strip, range.begin) + v * SIMD_WIDTH, lower[v]);
}

/* A strip of columns stays in the cache for all the sweeps. */
static void apply_sweeps(sweeps *pending, matrix vectors, int64_t side) {
  for (int64_t left = 0; left < side; left += (int64_t)ROTATED_VECS * SIMD_WIDTH)
    for (int sweep = 0; sweep < pending->count; sweep++)
      rotate_strip(pending, sweep, (matrix){vectors.values + left, vectors.stride});
  pending->count = 0;
}

/* One QL step with Wilkinson's shift, on rows `first` to `last`. None of their elements of `below`
   is negligible, so no square underflows. */
static void sweep_block(const tridiagonal *t, int64_t first, int64_t last, sweeps *pending) {
  real *d = t->diagonal, *e = t->below;
  real *cosines = row_at(pending->cosines, pending->count);
  real *sines = row_at(pending->sines, pending->count);
  pending->ranges[pending->count++] = (gs_range){first, last};
  real gap = (d[first + 1] - d[first]) / (2 * e[first]);
  real chased = d[last] - d[first] + e[first] / (gap + copysign(sqrt(gap * gap + 1), gap));
  real sine = 1, cosine = 1, moved = 0;
  for (int64_t row = last - 1; row >= first; row--) {
    real bulge = sine * e[row], rest = cosine * e[row];
    real length = e[row + 1] = sqrt(bulge * bulge + chased * chased);
    sine = sines[row] = bulge / length;
    cosine = cosines[row] = chased / length;
    real lower = d[row + 1] - moved, turned = (d[row] - lower) * sine + 2 * cosine * rest;
    moved = sine * turned;
    d[row + 1] = lower + moved;
    chased = cosine * turned - rest;
  }
  d[first] -= moved;
  e[first] = chased;
  e[last] = 0;
}

/* Leaves the eigenvalues on the diagonal, and turns the rows of `vectors` into their eigenvectors.
   The matrix's norm must be at least 1. Returns false if the iteration does not converge. */
static bool diagonalize(const tridiagonal *t, matrix vectors, sweeps *pending) {
  int64_t steps_left = 30 * t->side;
  for (int64_t first = 0; first < t->side - 1;) {
    int64_t last = first;
    while (last < t->side - 1 &&
           !(fabs(t->below[last]) <=
             DBL_EPSILON / 4 * (1 + fabs(t->diagonal[last]) + fabs(t->diagonal[last + 1]))))
      last++;
    if (last == first) {
      first++;
      continue;
    }
    if (steps_left-- == 0) return false;
    sweep_block(t, first, last, pending);
    if (pending->count == GS_QL_SWEEPS) apply_sweeps(pending, vectors, t->side);
  }
  apply_sweeps(pending, vectors, t->side);
  return true;
}

static inline real given_base(const gsyrk_problem *p, int64_t row, int64_t column) {
  int64_t at = gs_max(row, column) * p->dim + gs_min(row, column);
  return gs_real_type(p) == GSYRK_F64 ? ((const double *)p->base)[at]
                                      : ((const float *)p->base)[at];
}

static inline void set_real(const gsyrk_problem *p, void *array, int64_t at, double value) {
  if (gs_real_type(p) == GSYRK_F64)
    ((double *)array)[at] = value;
  else
    ((float *)array)[at] = (float)value;
}

/* Copies the base to `base` as it is, and to `scaled` with its largest element from 1 to 2. Returns
   the power of two that undoes the scaling, or NaN if the base is not finite. */
static real copy_base(const gsyrk_problem *p, gs_factored_base *base, matrix scaled) {
  real largest = DBL_MIN, zeros = 0;
  for (int64_t row = 0; row < p->dim; row++) {
    for (int64_t at = 0; at < p->dim; at++) {
      real value = row_at(scaled, row)[at] = given_base(p, row, at);
      set_real(p, base->matrix, row * scaled.stride + at, value);
      if (fabs(value) > largest) largest = fabs(value);
      zeros += value * 0;
    }
    set_real(p, base->diagonal, row, given_base(p, row, row));
    base->trace += given_base(p, row, row);
  }
  if (zeros != 0) return NAN;
  real scale = ldexp(1, ilogb(largest));
  for (int64_t at = 0; at < p->dim * scaled.stride; at++) scaled.values[at] *= 1 / scale;
  return scale;
}

static bool diagonalize_base(const gsyrk_problem *p, gs_factored_base *base, void *work) {
  matrix scratch = {work, gs_row_stride(p->dim)};
  memset(work, 0, gs_eigen_rows(p->dim) * scratch.stride * sizeof(real));
  matrix a = take_rows(&scratch, gs_round_up(p->dim, GS_MAX_SIMD_WIDTH));
  matrix vectors = take_rows(&scratch, gs_round_up(p->dim, GS_MAX_SIMD_WIDTH));
  sweeps pending = {.cosines = take_rows(&scratch, GS_QL_SWEEPS)};
  pending.sines = take_rows(&scratch, GS_QL_SWEEPS);
  tridiagonal t = {p->dim, base->eigenvalues, take_rows(&scratch, 1).values};
  real scale = copy_base(p, base, a), least = INFINITY;
  if (isnan(scale)) return false;
  tridiagonalize(a, &t, vectors, scratch.values);
  if (!diagonalize(&t, vectors, &pending)) return false;
  for (int64_t row = 0; row < p->dim; row++) {
    least = fmin(least, t.diagonal[row] *= scale);
    base->norm = row ? fmax(base->norm, t.diagonal[row]) : t.diagonal[row];
    for (int64_t at = 0; at < p->dim; at++)
      set_real(p, base->transform, at * a.stride + row, row_at(vectors, row)[at]);
  }
  for (int64_t row = 0; row < p->dim; row++) set_real(p, base->pivots, row, least);
  return true;
}
