/* The QL iteration with implicit shifts, on one tridiagonal matrix in each SIMD element.
 *
 * Each element works on its own first block that is not yet diagonal. A sweep covers the rows of
 * all those blocks, and rotates by an angle of 0 outside an element's own. That changes no number,
 * so a matrix's bits do not depend on the others.
 */
#pragma once

#include "kernels/cpu/eigh/elements.h"

/* Matrices whose norms are from about 1 to a few times their side. */
typedef struct tridiagonal_group {
  int64_t side, stride;
  vec *diagonal;
  vec *below;   /* element i joins rows i and i + 1 */
  vec *spare;   /* one more row */
  vec *vectors; /* a row for each component, and a column for each eigenvector */
} tridiagonal_group;

/* `memory` is gs_group_values(side) reals. */
static inline tridiagonal_group lay_out_group(void *memory, int64_t side) {
  vec *rows = memory;
  int64_t stride = side | 1; /* which spreads a column over the cache sets */
  return (tridiagonal_group){
      side, stride, rows, rows + stride, rows + 2 * stride, rows + 3 * stride};
}

/* Each element's block, which is empty once its matrix is diagonal. */
typedef struct ql_blocks {
  vec first, last; /* rows */
  vec shifted;     /* the last diagonal element, less Wilkinson's shift */
} ql_blocks;

/* Also zeroes the elements below the diagonal that are negligible. No block begins before `top`. */
SPECIALIZED ql_blocks find_blocks(const tridiagonal_group *t, int64_t top) {
  vec *d = t->diagonal, *e = t->below;
  ql_blocks found = {.first = splat((real)t->side)};
  vec end = splat((real)(t->side - 1)), at_end = d[t->side - 1];
  vec upper = {0}, lower = {0}, joint = splat(1);
  for (int64_t row = t->side - 2; row >= top; row--) {
    vec_mask joined =
        magnitude_of(e[row]) > EPSILON / 4 * (1 + magnitude_of(d[row]) + magnitude_of(d[row + 1]));
    e[row] = masked(joined, e[row]);
    found.first = blend(joined, splat((real)row), found.first);
    found.last = blend(joined, end, found.last);
    found.shifted = blend(joined, at_end, found.shifted);
    upper = blend(joined, d[row], upper);
    lower = blend(joined, d[row + 1], lower);
    joint = blend(joined, e[row], joint);
    end = blend(joined, end, splat((real)row));
    at_end = blend(joined, at_end, d[row]);
  }
  vec gap = (lower - upper) / 2, root = root_of(gap * gap + joint * joint);
  found.shifted += joint * joint / (gap + blend(gap < 0, -root, root)) - upper;
  return found;
}

SPECIALIZED void rotate_columns(vec *left, int64_t height, int64_t stride, vec cosine, vec sine) {
  for (int64_t row = 0; row < height; row++, left += stride) {
    vec a = left[0], b = left[1];
    left[0] = cosine * a - sine * b;
    left[1] = sine * a + cosine * b;
  }
}

/* The rotations form one chain of square roots and divisions. Applying each at once fills the time
   that the next one waits. No element of a block is negligible, so `length` does not underflow. */
SPECIALIZED void sweep(const tridiagonal_group *t, const ql_blocks *blocks, gs_range rows,
                       int64_t components) {
  vec *d = t->diagonal, *e = t->below;
  vec sine = {0}, cosine = splat(1), chased = {0};
  for (int64_t row = rows.end - 1; row >= rows.begin; row--) {
    vec_mask inside = (blocks->first <= (real)row) & (blocks->last > (real)row);
    vec_mask begins = blocks->last == (real)(row + 1);
    vec bulge = blend(begins, e[row], sine * e[row]), rest = cosine * e[row];
    chased = blend(begins, blocks->shifted, chased);
    vec length = root_of(bulge * bulge + chased * chased), inverse = 1 / length;
    sine = masked(inside, bulge * inverse);
    cosine = blend(inside, chased * inverse, splat(1));
    vec turned = (d[row] - d[row + 1]) * sine + 2 * cosine * rest;
    chased = cosine * turned - rest;
    d[row + 1] += sine * turned;
    d[row] -= sine * turned;
    e[row + 1] = blend(inside & ~begins, length, e[row + 1]);
    e[row] = blend(inside, chased, e[row]);
    rotate_columns(t->vectors + row, components, t->stride, cosine, sine);
  }
}

/* Leaves the eigenvalues on the diagonal, and rotates the first `components` rows of the vectors.
   Returns a mask of the matrices for which the iteration has converged. */
static vec_mask diagonalize_group(const tridiagonal_group *t, int64_t components) {
  gs_range rows = {0, 0};
  for (int64_t sweeps_left = 30 * t->side;; sweeps_left--) {
    ql_blocks blocks = find_blocks(t, rows.begin);
    rows =
        (gs_range){(int64_t)-largest_element(-blocks.first), (int64_t)largest_element(blocks.last)};
    if (rows.end == 0 || sweeps_left == 0) return blocks.last == 0;
    sweep(t, &blocks, rows, components);
  }
}
