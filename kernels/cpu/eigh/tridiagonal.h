/* Reducing one symmetric matrix to tridiagonal form by Householder reflections, from the last row
 * up, and applying those reflections to the eigenvectors.
 *
 * A reflection I - v v' changes the matrix by -(v w' + w v'), where w follows from the product of
 * the matrix with v. Memory traffic limits the speed, so one pass over the lower triangle both
 * makes that change and takes the product for the next reflection.
 */
#pragma once

#include "kernels/cpu/eigh/elements.h"
#include "kernels/cpu/eigh/strips.h"
#include "kernels/interrupt.h"

typedef struct tridiagonal {
  int64_t side;
  real *diagonal;
  real *below; /* element i joins rows i and i + 1 */
} tridiagonal;

/* Rows that are 0 past the part of the matrix that is left. */
typedef struct reduction_step {
  real *v, *w;          /* of the change that is yet to be made */
  real *next, *product; /* the next v, and the matrix times that */
} reduction_step;

/* Four rows' elements of v, w and the next v, and their sums for the product. */
typedef struct four_rows {
  real v[QUAD], w[QUAD], next[QUAD];
  vec sums[QUAD];
} four_rows;

SPECIALIZED void pass_tile(matrix a, int64_t top, int64_t left, bool at_diagonal,
                           reduction_step step, four_rows *rows) {
  vec v = load(step.v + left), w = load(step.w + left), next = load(step.next + left);
  vec product = load(step.product + left);
  UNROLLED for (int row = 0; row < QUAD; row++) {
    real *place = row_at(a, top + row) + left;
    vec values = load(place) - rows->v[row] * w - rows->w[row] * v;
    if (at_diagonal) values = masked(first_elements(top + row - left), values);
    store(place, values);
    rows->sums[row] += values * next;
    product += values * rows->next[row];
  }
  store(step.product + left, product);
}

SPECIALIZED void pass_four_rows(matrix a, int64_t top, reduction_step step, real *row_sums) {
  four_rows rows;
  UNROLLED for (int row = 0; row < QUAD; row++) {
    rows.v[row] = step.v[top + row];
    rows.w[row] = step.w[top + row];
    rows.next[row] = step.next[top + row];
    rows.sums[row] = (vec){0};
  }
  int64_t left = 0;
  for (; left + SIMD_WIDTH <= top; left += SIMD_WIDTH) pass_tile(a, top, left, false, step, &rows);
  for (; left < top + QUAD; left += SIMD_WIDTH) pass_tile(a, top, left, true, step, &rows);
  *(quad *)(row_sums + top) = sum_each_of_four(rows.sums);
}

/* Passes over the first `side` rows, and turns the product into the next w. The passes alternate
   in direction, so that each begins with the rows that are still in the cache. */
static void pass_over_triangle(matrix a, int64_t side, const real *diagonal, reduction_step step,
                               real *row_sums) {
  int64_t end = round_up_to_quad(side);
  clear(step.product, end + QUAD);
  for (int64_t done = 0; done < end; done += QUAD)
    pass_four_rows(a, side % 2 ? done : end - QUAD - done, step, row_sums);
  vec along = {0};
  for (int64_t at = 0; at < end; at += SIMD_WIDTH) {
    vec next = load(step.next + at);
    vec product = load(step.product + at) + load(row_sums + at) + load(diagonal + at) * next;
    product = masked(first_elements(side - at), product);
    store(step.product + at, product);
    along += product * next;
  }
  real half = sum_of(along) / 2;
  for (int64_t at = 0; at < side; at += SIMD_WIDTH)
    store(step.product + at, load(step.product + at) - half * load(step.next + at));
}

/* Brings a row and the diagonal up to date, and replaces the row by the next v. */
static void reflect_row(real *values, int64_t row, const tridiagonal *t, reduction_step step) {
  real of_w = step.v[row], of_v = step.w[row];
  vec others = {0};
  for (int64_t at = 0; at <= row; at += SIMD_WIDTH) {
    vec v = load(step.v + at), w = load(step.w + at),
        some = load(values + at) - of_w * w - of_v * v;
    store(t->diagonal + at, load(t->diagonal + at) - 2 * v * w);
    store(values + at, masked(first_elements(row - at), some));
    some = masked(first_elements(row - 1 - at), some);
    others += some * some;
  }
  if (row == 0) return;
  reflection h = reflection_of(splat(values[row - 1]), splat(sum_of(others)));
  t->below[row - 1] = h.image[0];
  values[row - 1] = h.last[0];
  step.v[row] = step.w[row] = 0;
  for (int64_t at = 0; at <= row; at += SIMD_WIDTH) {
    vec next = load(values + at) * h.scale;
    store(values + at, next);
    store(step.next + at, next);
  }
}

/* `a` is the strict lower triangle, with zeros above it and in the rows that follow, and the
   diagonal is in `t`. Each row is replaced by its v. `scratch` is five rows of zeros. Returns false
   if it is interrupted. */
static bool tridiagonalize(matrix a, const tridiagonal *t, matrix scratch) {
  reduction_step step = {row_at(scratch, 0), row_at(scratch, 1), row_at(scratch, 2),
                         row_at(scratch, 3)};
  for (int64_t row = t->side - 1; row >= 0; row--) {
    if (row % 64 == 63 && gs_interrupted()) return false;
    reflect_row(row_at(a, row), row, t, step);
    pass_over_triangle(a, row, t->diagonal, step, row_at(scratch, 4));
    step = (reduction_step){step.next, step.product, step.v, step.w};
  }
  return true;
}

/* The reflections are applied TILE_ROWS at a time. That needs the product of each v with the
   earlier ones of its tile, which this writes as [side, TILE_ROWS]. */
static void find_overlaps(matrix reflections, int64_t side, real *overlaps) {
  for (int64_t row = 0; row < gs_round_up(side, TILE_ROWS); row++)
    dot_rows(rows_from(reflections, row & -TILE_ROWS), row % TILE_ROWS, row_at(reflections, row),
             row, overlaps + row * TILE_ROWS);
}

SPECIALIZED void reflect_strip_of(int vecs, matrix reflections, int64_t side, const real *overlaps,
                                  matrix strip) {
  for (int64_t top = 0; top < side; top += TILE_ROWS) {
    matrix some = rows_from(reflections, top);
    gs_range components = {0, gs_min(top + TILE_ROWS, side) - 1};
    vec along[TILE_ROWS][TILE_VECS];
    sum_tile(vecs, some, strip, components, along);
    UNROLLED for (int row = 1; row < TILE_ROWS; row++) {
      UNROLLED for (int earlier = 0; earlier < row; earlier++) {
        UNROLLED for (int v = 0; v < vecs; v++) along[row][v] -=
            overlaps[(top + row) * TILE_ROWS + earlier] * along[earlier][v];
      }
    }
    for (int64_t at = components.end - 1; at >= 0; at--) {
      vec x[TILE_VECS];
      UNROLLED for (int v = 0; v < vecs; v++) x[v] = load(row_at(strip, at) + v * SIMD_WIDTH);
      UNROLLED for (int row = 0; row < TILE_ROWS; row++) {
        UNROLLED for (int v = 0; v < vecs; v++) x[v] -= row_at(some, row)[at] * along[row][v];
      }
      UNROLLED for (int v = 0; v < vecs; v++) store(row_at(strip, at) + v * SIMD_WIDTH, x[v]);
    }
  }
}

/* Turns eigenvectors of the tridiagonal form, the columns of a strip, into those of the matrix. */
static void reflect_strip(matrix reflections, int64_t side, const real *overlaps, matrix strip,
                          int64_t width) {
  WITH_VECS(width, reflect_strip_of, reflections, side, overlaps, strip);
}
