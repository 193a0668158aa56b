/* Cuppen's divide and conquer, for the eigenvalues and eigenvectors of one tridiagonal matrix.
 *
 * Taking |e| (u u') away, where e lies below the diagonal and u is 1 and the sign of e in its two
 * rows, cuts the matrix in two. It is cut into leaves, which the QL iteration decomposes in groups,
 * and neighbours are then merged, level by level.
 */
#pragma once

#include "kernels/cpu/eigh/deflation.h"
#include "kernels/cpu/eigh/group_ql.h"
#include "kernels/cpu/eigh/kernels.h"
#include "kernels/cpu/eigh/tridiagonal.h"

typedef struct conquest {
  tridiagonal t;   /* its largest element is from 1 to 2; its diagonal becomes the eigenvalues */
  gs_range wanted; /* the eigenvectors that are needed, by their places in the ascending order */
  /* Each part's eigenvectors, as the first columns of its own rows. If none are wanted, only its
     first and last row are kept, which give z. */
  matrix vectors;
  matrix spare; /* as large */
  real *strip;
  matrix scratch;                     /* eight rows with room for a SIMD vector past the side */
  void *leaves;                       /* gs_group_values(GS_LEAF_SIDE) reals */
  int16_t order[GSYRK_MAX_EIGH_SIDE]; /* the columns, by ascending eigenvalue */
} conquest;

/* The rows of one of `parts` equal parts. */
static inline gs_range part_of(const conquest *c, int64_t part, int64_t parts) {
  return (gs_range){part * c->t.side / parts, (part + 1) * c->t.side / parts};
}

static void fill_leaf(const conquest *c, gs_range rows, const tridiagonal_group *group,
                      int64_t element) {
  for (int64_t row = rows.begin; row < rows.end; row++) {
    real diagonal = c->t.diagonal[row];
    if (row == rows.begin && row > 0) diagonal -= ABSOLUTE(c->t.below[row - 1]);
    if (row == rows.end - 1)
      diagonal -= ABSOLUTE(c->t.below[row]);
    else
      group->below[row - rows.begin][element] = c->t.below[row];
    group->diagonal[row - rows.begin][element] = diagonal;
  }
}

static void read_leaf(const conquest *c, gs_range rows, const tridiagonal_group *group,
                      int64_t element) {
  for (int64_t row = 0; row < gs_count(rows); row++) {
    c->t.diagonal[rows.begin + row] = group->diagonal[row][element];
    for (int64_t at = 0; at < gs_count(rows); at++)
      row_at(c->vectors, rows.begin + row)[at] = group->vectors[row * group->stride + at][element];
  }
}

static bool decompose_leaves(const conquest *c, int64_t leaves) {
  tridiagonal_group group = lay_out_group(c->leaves, gs_ceil_div(c->t.side, leaves));
  for (int64_t first = 0; first < leaves; first += SIMD_WIDTH) {
    int64_t count = gs_min(leaves - first, SIMD_WIDTH);
    memset(c->leaves, 0, (group.side + 3) * group.stride * sizeof(vec));
    for (int64_t row = 0; row < group.side; row++)
      group.vectors[row * group.stride + row] = splat(1);
    for (int64_t at = 0; at < count; at++) fill_leaf(c, part_of(c, first + at, leaves), &group, at);
    if (is_any(~diagonalize_group(&group, group.side))) return false;
    for (int64_t at = 0; at < count; at++) read_leaf(c, part_of(c, first + at, leaves), &group, at);
  }
  return true;
}

/* Two neighbouring parts, and the work of merging them. */
typedef struct merger {
  gs_range upper, lower; /* their rows */
  int64_t side;
  real *row; /* scratch */
  deflation deflated;
  secular equation;
} merger;

static bool merge_values(const conquest *c, merger *m) {
  int64_t upper_side = gs_count(m->upper);
  real joint = c->t.below[m->upper.end - 1], size = SQUARE_ROOT(ABSOLUTE(joint));
  real *z = m->row, *values = c->t.diagonal + m->upper.begin;
  for (int64_t at = 0; at < upper_side; at++)
    z[at] = size * row_at(c->vectors, m->upper.end - 1)[at];
  for (int64_t at = 0; at < gs_count(m->lower); at++)
    z[upper_side + at] = (joint < 0 ? -size : size) * row_at(c->vectors, m->lower.begin)[at];
  deflate(values, z, m->side, upper_side, SQUARE_ROOT(2 * ABSOLUTE(joint)), &m->deflated,
          &m->equation);
  if (!find_roots(&m->equation)) return false;
  for (int64_t at = 0; at < m->equation.count; at++)
    values[at] = m->equation.origins[at] + m->equation.offsets[at];
  return true;
}

/* Copies some rows of one half to the spare matrix, deflated. Its columns are `own`. */
static void deflate_rows(const conquest *c, const merger *m, gs_range rows, gs_range own) {
  for (int64_t row = rows.begin; row < rows.end; row++) {
    memset(m->row, 0, m->side * sizeof(real));
    memcpy(m->row + own.begin, row_at(c->vectors, row), gs_count(own) * sizeof(real));
    deflate_row(&m->deflated, m->row, m->side, row_at(c->spare, row));
  }
}

/* Finds the eigenvectors of some roots and all the deflated ones, in these rows of the two halves.
 */
static void merge_vectors(const conquest *c, const merger *m, gs_range roots, gs_range upper,
                          gs_range lower) {
  int64_t poles = m->equation.count;
  matrix strip = {c->strip, STRIP_WIDTH};
  deflate_rows(c, m, upper, (gs_range){0, gs_count(m->upper)});
  deflate_rows(c, m, lower, (gs_range){gs_count(m->upper), m->side});
  fit_z_to_roots(&m->equation);
  for (int64_t left = roots.begin & -SIMD_WIDTH; left < roots.end; left += STRIP_WIDTH) {
    int64_t width = gs_min(roots.end - left, STRIP_WIDTH);
    for (int64_t at = 0; at < width; at += SIMD_WIDTH)
      write_secular_vectors(&m->equation, left + at, m->deflated.pole_places,
                            columns_from(strip, at));
    multiply_strip(c->spare, upper, strip, m->deflated.upper_terms, width,
                   columns_from(c->vectors, left));
    multiply_strip(c->spare, lower, strip, m->deflated.lower_terms, width,
                   columns_from(c->vectors, left));
  }
  for (int half = 0; half < 2; half++)
    for (gs_range rows = half ? lower : upper; rows.begin < rows.end; rows.begin++)
      memcpy(row_at(c->vectors, rows.begin) + poles, row_at(c->spare, rows.begin) + poles,
             (m->side - poles) * sizeof(real));
}

/* The roots of the last merger whose eigenvectors are wanted. */
static gs_range wanted_roots(const conquest *c, int64_t poles) {
  gs_range roots = {poles, 0};
  for (int64_t place = c->wanted.begin; place < c->wanted.end; place++)
    if (c->order[place] < poles)
      roots =
          (gs_range){gs_min(roots.begin, c->order[place]), gs_max(roots.end, c->order[place] + 1)};
  return roots;
}

static bool merge(conquest *c, gs_range upper, gs_range lower) {
  merger m; /* without an initialiser, which would clear its long arrays */
  m.upper = upper;
  m.lower = lower;
  m.side = lower.end - upper.begin;
  m.row = row_at(c->scratch, 0);
  m.equation = (secular){0, row_at(c->scratch, 1), row_at(c->scratch, 2), row_at(c->scratch, 3),
                         row_at(c->scratch, 4)};
  m.deflated.rotations = (rotation *)row_at(c->scratch, 5);
  if (!merge_values(c, &m)) return false;
  gs_range roots = {0, m.equation.count};
  if (m.side == c->t.side) find_order(c->t.diagonal, m.side, c->order);
  if (gs_count(c->wanted) > 0)
    merge_vectors(c, &m, m.side == c->t.side ? wanted_roots(c, roots.end) : roots, upper, lower);
  else if (m.side < c->t.side)
    merge_vectors(c, &m, roots, (gs_range){upper.begin, upper.begin + 1},
                  (gs_range){lower.end - 1, lower.end});
  return true;
}

/* Returns false if an iteration does not converge. */
static bool divide_and_conquer(conquest *c) {
  int64_t parts = 1;
  while (parts * GS_LEAF_SIDE < c->t.side) parts *= 2;
  if (!decompose_leaves(c, parts)) return false;
  if (parts == 1) find_order(c->t.diagonal, c->t.side, c->order);
  for (; parts > 1; parts /= 2)
    for (int64_t part = 0; part < parts; part += 2)
      if (gs_interrupted() || !merge(c, part_of(c, part, parts), part_of(c, part + 1, parts)))
        return false;
  return true;
}
