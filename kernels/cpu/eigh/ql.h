/* The eigenvalues and eigenvectors of one matrix, by the QL iteration on its tridiagonal form. */
#pragma once

#include <float.h>

#include "kernels/cpu/eigh/kernels.h"
#include "kernels/cpu/eigh/tridiagonal.h"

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
    while (
        last < t->side - 1 &&
        !(fabs(t->below[last]) <= (sizeof(real) == sizeof(double) ? DBL_EPSILON : FLT_EPSILON) / 4 *
                                      (1 + fabs(t->diagonal[last]) + fabs(t->diagonal[last + 1]))))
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

/* Mirrors the matrix, and scales its largest element to between 1 and 2. Returns the power of two
   that undoes the scaling, or NaN if the matrix is not finite. */
static real normalize(matrix a, int64_t side) {
  real largest = sizeof(real) == sizeof(double) ? DBL_MIN : FLT_MIN, zeros = 0;
  for (int64_t row = 0; row < side; row++) {
    real *values = row_at(a, row);
    memset(values + row + 1, 0, (a.stride - row - 1) * sizeof(real));
    for (int64_t at = 0; at <= row; at++) {
      row_at(a, at)[row] = values[at];
      if (fabs(values[at]) > largest) largest = fabs(values[at]);
      zeros += values[at] * 0;
    }
  }
  if (zeros != 0) return NAN;
  real scale = ldexp(1, ilogb(largest));
  for (int64_t at = 0; at < side * a.stride; at++) a.values[at] *= 1 / scale;
  return scale;
}

static gs_spectrum decompose(void *memory, int64_t side, int64_t stride, gs_range wanted) {
  (void)wanted;
  matrix scratch = {memory, stride};
  memset(row_at(scratch, side), 0, (gs_decomposition_rows(side) - side) * stride * sizeof(real));
  matrix a = take_rows(&scratch, gs_round_up(side, GS_MAX_SIMD_WIDTH));
  matrix vectors = take_rows(&scratch, gs_round_up(side, GS_MAX_SIMD_WIDTH));
  sweeps pending = {.cosines = take_rows(&scratch, GS_QL_SWEEPS)};
  pending.sines = take_rows(&scratch, GS_QL_SWEEPS);
  tridiagonal t = {side, take_rows(&scratch, 1).values, NULL};
  t.below = take_rows(&scratch, 1).values;
  gs_spectrum found = {GS_DECOMPOSED, t.diagonal, vectors.values, stride, 1};
  if (side == 0) return found;
  real scale = normalize(a, side);
  if (isnan(scale)) return (gs_spectrum){.outcome = GS_NOT_FINITE};
  tridiagonalize(a, &t, vectors, scratch.values);
  if (!diagonalize(&t, vectors, &pending)) return (gs_spectrum){.outcome = GS_NOT_CONVERGED};
  for (int64_t row = 0; row < side; row++)
    if (!isfinite(t.diagonal[row] *= scale)) found.outcome = GS_NOT_FINITE;
  return found;
}
