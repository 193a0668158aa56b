/* Decomposing a group of small matrices, one in each SIMD element: Householder's reduction to
 * tridiagonal form, and then the QL iteration. */
#pragma once

#include "kernels/cpu/eigh/group_ql.h"
#include "kernels/cpu/eigh/kernels.h"

static inline vec *group_row(const tridiagonal_group *t, int64_t row) {
  return t->vectors + row * t->stride;
}

/* Transposes the lower triangles into the place of the vectors. Returns each one's largest
   magnitude, or NaN if it is not finite. */
static vec interleave(const tridiagonal_group *t, matrix given, vec_mask present) {
  vec largest = {0}, zeros = {0};
  for (int64_t row = 0; row < t->side; row++)
    for (int64_t left = 0; left <= row; left += SIMD_WIDTH) {
      vec square[SIMD_WIDTH];
      UNROLLED for (int at = 0; at < SIMD_WIDTH; at++) square[at] =
          load(row_at(given, at * t->side + row) + left);
      transpose(square);
      for (int64_t at = left; at <= gs_min(row, left + SIMD_WIDTH - 1); at++) {
        vec values = group_row(t, row)[at] = masked(present, square[at - left]);
        largest = larger_of(magnitude_of(values), largest);
        zeros += values * 0;
      }
    }
  return largest + zeros;
}

/* Sets w to the product of the first `side` rows and columns with v. It takes two rows at a time.
 */
SPECIALIZED void multiply_group(const tridiagonal_group *t, int64_t side, const vec *restrict v,
                                vec *restrict w) {
  w[0] = t->vectors[0] * v[0];
  for (int64_t row = side % 2; row < side; row += 2) {
    const vec *upper = group_row(t, row), *lower = group_row(t, row + 1);
    vec of_upper = upper[row] * v[row] + lower[row] * v[row + 1];
    vec of_lower = lower[row] * v[row] + lower[row + 1] * v[row + 1];
    for (int64_t at = 0; at < row; at++) {
      of_upper += upper[at] * v[at];
      of_lower += lower[at] * v[at];
      w[at] = w[at] + upper[at] * v[row] + lower[at] * v[row + 1];
    }
    w[row] = of_upper;
    w[row + 1] = of_lower;
  }
}

SPECIALIZED void reflect_group(const tridiagonal_group *t, int64_t side, const vec *v) {
  vec *w = t->spare, along = {0};
  multiply_group(t, side, v, w);
  for (int64_t at = 0; at < side; at++) along += w[at] * v[at];
  for (int64_t at = 0; at < side; at++) w[at] -= along / 2 * v[at];
  for (int64_t row = side - 1; row >= 0; row--) {
    vec *values = group_row(t, row), of_w = v[row], of_v = w[row];
    for (int64_t at = 0; at <= row; at++) values[at] = values[at] - of_w * w[at] - of_v * v[at];
  }
}

/* Works from the last row up, and leaves the reflection that cleared each row in its place. */
static void tridiagonalize_group(const tridiagonal_group *t) {
  t->below[t->side - 1] = (vec){0};
  for (int64_t row = t->side - 1; row > 1; row--) {
    vec *v = group_row(t, row), others = {0};
    for (int64_t at = 0; at < row - 1; at++) others += v[at] * v[at];
    reflection h = reflection_of(v[row - 1], others);
    t->below[row - 1] = h.image;
    v[row - 1] = h.last;
    for (int64_t at = 0; at < row; at++) v[at] *= h.scale;
    reflect_group(t, row, v);
  }
  if (t->side > 1) t->below[0] = group_row(t, 1)[0];
  for (int64_t row = 0; row < t->side; row++) t->diagonal[row] = group_row(t, row)[row];
}

/* Reflects two columns of the first `side` rows. They may be the same one. */
SPECIALIZED void reflect_columns(const tridiagonal_group *t, int64_t side, const vec *v,
                                 int64_t left, int64_t right) {
  vec of_left = {0}, of_right = {0};
  for (int64_t row = 0; row < side; row++) {
    of_left += v[row] * group_row(t, row)[left];
    of_right += v[row] * group_row(t, row)[right];
  }
  for (int64_t row = 0; row < side; row++) {
    vec *values = group_row(t, row), a = values[left] - v[row] * of_left,
        b = values[right] - v[row] * of_right;
    values[left] = a;
    values[right] = b;
  }
}

/* Replaces the reflections by their product, which grows by a row and a column with each. */
static void multiply_group_reflections(const tridiagonal_group *t) {
  for (int64_t side = 0; side < t->side; side++) {
    vec *v = group_row(t, side);
    for (int64_t left = 0; side > 1 && left < side; left += 2)
      reflect_columns(t, side, v, left, gs_min(left + 1, side - 1));
    for (int64_t at = 0; at < side; at++) v[at] = group_row(t, at)[side] = (vec){0};
    v[side] = splat(1);
  }
}

static void decompose_group(void *memory, int64_t side, uint32_t present, bool with_vectors,
                            gs_spectrum *spectra) {
  tridiagonal_group t = lay_out_group((real *)memory + gs_eigh_input_values(side), side);
  vec largest = interleave(&t, (matrix){memory, gs_row_stride(side)},
                           ((real_bits)present >> element_numbers() & 1) != 0);
  vec_mask finite = largest >= 0;
  vec scale = scale_of(largest), inverse = 1 / scale;
  for (int64_t row = 0; row < side; row++)
    for (int64_t at = 0; at <= row; at++)
      group_row(&t, row)[at] = masked(finite, group_row(&t, row)[at] * inverse);
  tridiagonalize_group(&t);
  if (with_vectors) multiply_group_reflections(&t);
  vec_mask converged = diagonalize_group(&t, with_vectors ? side : 0);
  for (int64_t row = 0; row < side; row++) {
    converged &= t.diagonal[row] * 0 == 0;
    t.diagonal[row] *= scale;
    finite &= magnitude_of(t.diagonal[row]) != (real)INFINITY;
  }
  for (int at = 0; at < SIMD_WIDTH; at++)
    spectra[at] = (gs_spectrum){!finite[at]     ? GS_NOT_FINITE
                                : converged[at] ? GS_DECOMPOSED
                                                : GS_NOT_CONVERGED,
                                (real *)t.diagonal + at, (real *)t.vectors + at, SIMD_WIDTH,
                                t.stride * SIMD_WIDTH};
}
