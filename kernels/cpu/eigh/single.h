/* Decomposing one matrix: the reduction to tridiagonal form, divide and conquer, and the
 * reflections again for the eigenvectors. */
#pragma once

#include "kernels/cpu/eigh/divide_and_conquer.h"

/* The largest magnitude in a row, or NaN if it is not finite. */
SPECIALIZED vec largest_in_row(const real *values, int64_t width, vec largest) {
  vec zeros = largest * 0;
  for (int64_t at = 0; at < width; at += SIMD_WIDTH) {
    vec some = masked(first_elements(width - at), load(values + at));
    largest = larger_of(magnitude_of(some), largest);
    zeros += some * 0;
  }
  return largest + zeros;
}

/* Sets a row's values from `width` up to `end` to 0, and multiplies the others. */
SPECIALIZED void scale_row(real *values, int64_t width, int64_t end, real factor) {
  for (int64_t at = 0; at < end; at += SIMD_WIDTH)
    store(values + at, masked(first_elements(width - at), load(values + at)) * factor);
}

/* Prepares the matrix for tridiagonalize, with its largest element from 1 to 2. Returns the power
   of two that undoes the scaling, or NaN if the matrix is not finite. */
static real normalize_matrix(matrix a, const tridiagonal *t) {
  vec largest = {0};
  for (int64_t row = 0; row < t->side; row++)
    largest = largest_in_row(row_at(a, row), row + 1, largest);
  if (is_any(~(largest >= 0))) return NAN;
  real scale = scale_of(splat(largest_element(largest)))[0];
  for (int64_t row = 0; row < gs_round_up(t->side, GS_MAX_SIMD_WIDTH); row++) {
    if (row < t->side) t->diagonal[row] = row_at(a, row)[row] / scale;
    scale_row(row_at(a, row), row < t->side ? row : 0, gs_min(row + GS_MAX_SIMD_WIDTH, a.stride),
              1 / scale);
  }
  return scale;
}

/* The same for the tridiagonal form, whose elements may be `side` times as large. */
static real normalize_tridiagonal(const tridiagonal *t) {
  vec largest = largest_in_row(t->below, t->side, largest_in_row(t->diagonal, t->side, (vec){0}));
  real scale = scale_of(splat(largest_element(largest)))[0];
  scale_row(t->diagonal, t->side, t->side, 1 / scale);
  scale_row(t->below, t->side, t->side, 1 / scale);
  return scale;
}

/* Writes the matrix's wanted eigenvectors to the spare matrix, in ascending order. */
static void reflect_vectors(const conquest *c, matrix reflections) {
  int64_t side = c->t.side;
  matrix strip = {c->strip, STRIP_WIDTH};
  real *overlaps = c->scratch.values;
  find_overlaps(reflections, side, overlaps);
  for (int64_t left = c->wanted.begin; left < c->wanted.end && !gs_interrupted();
       left += STRIP_WIDTH) {
    int64_t width = gs_min(c->wanted.end - left, STRIP_WIDTH);
    for (int64_t row = 0; row < side; row++) {
      store(row_at(strip, row) + round_up_to_simd(width) - SIMD_WIDTH, (vec){0});
      for (int64_t at = 0; at < width; at++)
        row_at(strip, row)[at] = row_at(c->vectors, row)[c->order[left + at]];
    }
    reflect_strip(reflections, side, overlaps, strip, width);
    for (int64_t row = 0; row < side; row++)
      memcpy(row_at(c->spare, row) + left, row_at(strip, row), width * sizeof(real));
  }
}

static gs_spectrum decompose(void *memory, int64_t side, int64_t used, gs_range wanted) {
  int64_t height = gs_round_up(side, GS_MAX_SIMD_WIDTH), stride = gs_row_stride(side);
  matrix a = {memory, stride}, rest = {a.values + gs_eigh_input_values(side), stride};
  conquest c;
  c.wanted = wanted;
  c.vectors = rows_from(a, height);
  c.spare = take_rows(&rest, height);
  c.strip = take_rows(&rest, STRIP_WIDTH).values;
  matrix rows = take_rows(&rest, 2 * GS_MAX_SIMD_WIDTH);
  c.leaves = rest.values;
  rows.stride = gs_round_up(used, GS_MAX_SIMD_WIDTH) + GS_MAX_SIMD_WIDTH;
  memset(rows.values, 0, 8 * rows.stride * sizeof(real));
  real *values = row_at(rows, 0);
  c.t = (tridiagonal){used, row_at(rows, 1), row_at(rows, 2)};
  c.scratch = rows_from(rows, 3);

  gs_spectrum found = {GS_DECOMPOSED, values, c.spare.values, 1, stride};
  if (used == 0) return found;
  real scale = normalize_matrix(a, &c.t);
  if (isnan(scale)) return (gs_spectrum){.outcome = GS_NOT_FINITE};
  if (!tridiagonalize(a, &c.t, c.scratch)) return (gs_spectrum){.outcome = GS_NOT_CONVERGED};
  real further_scale = normalize_tridiagonal(&c.t);
  if (!divide_and_conquer(&c)) return (gs_spectrum){.outcome = GS_NOT_CONVERGED};
  if (gs_count(wanted) > 0) reflect_vectors(&c, a);
  for (int64_t place = 0; place < used; place++) {
    values[place] = c.t.diagonal[c.order[place]] * further_scale * scale;
    if (!isfinite(values[place])) found.outcome = GS_NOT_FINITE;
  }
  return found;
}
