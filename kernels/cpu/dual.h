/* The outer form's smaller equivalent system, for a list that is shorter than its vectors.
 *
 * With the vectors as the rows of A, G = H + A' W A and b = A' r, where H is base plus ridge. Let
 * inverse(H) = T T' / h: without a base T is the identity and h the ridge, and with one h is 1.
 * Then
 *
 *     (h inverse(W) + A T T' A') z = inverse(W) r,      x = T T' A' z.
 *
 * This can lose digits where G itself would not. So x is put back into G x = b, and kept only if
 * the residual is as small as a solve of the full system would leave.
 */
#pragma once

#include "kernels/cpu/cholesky.h"
#include "kernels/cpu/gather.h"

static inline matrix rows_of(const gsyrk_problem *p, void *values) {
  return (matrix){values, gs_system_stride(p->dim)};
}

static inline real norm_of(const real *values, int64_t width) {
  return (real)sqrt(dot(values, values, width));
}

static void fill_base(const gsyrk_problem *p, gs_base *base) {
  matrix full = rows_of(p, base->matrix);
  const real *given = p->base;
  for (int64_t row = 0; row < p->dim; row++) {
    for (int64_t at = 0; at < row; at++)
      row_at(full, row)[at] = row_at(full, at)[row] = given[row * p->dim + at];
    row_at(full, row)[row] = (real)(given[row * p->dim + row] + p->ridge);
    ((real *)base->diagonal)[row] = row_at(full, row)[row];
  }
  for (int64_t row = 0; row < p->dim; row++)
    base->norm = fmax(base->norm, norm_of(row_at(full, row), p->dim));
}

static bool prepare_base(const gsyrk_problem *p, gs_base *base, void *system, void *panels) {
  fill_base(p, base);
  matrix scratch = rows_of(p, panels);
  cholesky f = place_factors(rows_of(p, system), p->dim, &scratch);
  memcpy(system, base->matrix, p->dim * f.rows.stride * sizeof(real));
  if (!factor(&f)) return false;
  real *unit = take_rows(&scratch, 1).values, *roots = scratch.values, *pivots = base->pivots;
  for (int64_t row = 0; row < p->dim; row++) {
    pivots[row] = 1 / f.reciprocals[row];
    roots[row] = (real)sqrt(pivots[row]);
    clear(unit, whole_bands(row + 1));
    unit[row] = 1;
    real *root = row_at(rows_of(p, base->inverse_root), row);
    eliminate(&f, row + 1, unit, root);
    for (int64_t at = 0; at <= row; at++) root[at] *= roots[at];
  }
  return true;
}

typedef struct short_list {
  const gsyrk_problem *problem;
  const gs_base *base; /* or null */
  int64_t count, dim;
  matrix vectors, whitened; /* A, and A T */
  real *weights, *rhs;      /* the weights are divided already */
  real ridge;               /* h */
  real heaviest;            /* the largest w |a|^2 */
} short_list;

SPECIALIZED void read_entries_as(gsyrk_type type, const gs_batch *batch, const short_list *list) {
  const gsyrk_problem *p = batch->problem;
  const real *weights = p->weights, *rhs = p->rhs;
  reader from = open_reader(batch, (gs_range){0, p->dim});
  real divisor = (real)gs_divisor(p, batch->count);
  int64_t size = gs_type_size(type), kept = 0;
  for (int64_t entry = batch->entries.begin; entry < batch->entries.end; entry++) {
    int64_t stored = gs_stored_index(p, entry), at = 0;
    if (stored == p->pad) continue;
    const char *values = from.first + gs_vector_offset(p, stored);
    real *to = row_at(list->vectors, kept);
    for (; at < from.whole; at += LANES)
      store(to + at, centered(&from, at, load_as(type, values + at * size)));
    if (from.rest)
      store(to + at,
            centered(&from, at, load_first_as(type, values + at * size, from.rest, from.limit)));
    list->weights[kept] = (weights ? weights[entry] : 1) / divisor;
    list->rhs[kept++] = rhs ? rhs[entry] : (real)p->rhs_value;
  }
  for (; kept % BAND; kept++) clear(row_at(list->vectors, kept), p->dim);
}

/* Returns whether G is definite by its terms alone: H is, and no weight is negative. */
static bool weigh_entries(const gs_batch *batch, short_list *list) {
  double trace = 0;
  for (int64_t entry = 0; entry < list->count; entry++) {
    if (!(list->weights[entry] >= 0)) return false;
    const real *vector = row_at(list->vectors, entry);
    real square = list->weights[entry] * dot(vector, vector, list->dim);
    if (square > list->heaviest) list->heaviest = square;
    trace += square;
  }
  list->ridge = list->base ? 1 : (real)gs_batch_ridge(batch, trace);
  return list->ridge > 0;
}

static void whiten(const short_list *list) {
  mixture mix = {.rows = rows_of(list->problem, list->base->inverse_root),
                 .terms = list->dim,
                 .lower = true,
                 .next_sum = list->vectors.stride,
                 .next_term = 1};
  memset(list->whitened.values, 0, whole_bands(list->count) * list->whitened.stride * sizeof(real));
  for (int64_t top = 0; top < list->count; top += BAND) {
    mix.factors = row_at(list->vectors, top);
    add_mixture(BAND, mix, list->dim, rows_from(list->whitened, top));
  }
}

/* A weight of 0 has no inverse, but one that is too light to show in G does as well. */
static inline real inverse_weight(const short_list *list, real weight, real square) {
  real unseen = pivot_floor() * pivot_floor();
  if (weight * square > unseen * list->ridge) return 1 / weight;
  return square > 0 ? square / (unseen * list->ridge) : 1;
}

static void pose_dual(const short_list *list, matrix dual, real *z) {
  for (int64_t entry = 0; entry < list->count; entry++) {
    real *row = row_at(dual, entry);
    dot_rows(list->whitened, entry + 1, row_at(list->whitened, entry), list->dim, row);
    real inverse = inverse_weight(list, list->weights[entry], row[entry]);
    row[entry] += list->ridge * inverse;
    z[entry] = list->rhs[entry] * inverse;
  }
}

static void expand(const short_list *list, const real *z, real *x, real *scratch) {
  real *sum = list->base ? scratch : x;
  clear(x, list->dim);
  clear(sum, list->dim);
  add_rows(list->whitened, list->count, z, list->dim, sum);
  if (!list->base) return;
  matrix root = rows_of(list->problem, list->base->inverse_root);
  for (int64_t top = 0; top < list->dim; top += BAND)
    *(quad *)(x + top) = dot_band(rows_from(root, top), sum, gs_min(top + BAND, list->dim));
}

/* The norm of G x - b. */
static real residual_of(const short_list *list, const real *x, matrix scratch) {
  real *residual = take_rows(&scratch, 1).values, *misfits = scratch.values;
  for (int64_t at = 0; at < list->dim; at += LANES)
    store(residual + at, list->ridge * load(x + at));
  if (list->base)
    dot_rows(rows_of(list->problem, list->base->matrix), list->dim, x, list->dim, residual);
  dot_rows(list->vectors, list->count, x, list->dim, misfits);
  for (int64_t entry = 0; entry < list->count; entry++)
    misfits[entry] = list->weights[entry] * misfits[entry] - list->rhs[entry];
  add_rows(list->vectors, list->count, misfits, list->dim, residual);
  return norm_of(residual, list->dim);
}

/* Also finds the norm of the sum of |r| |a|. G's pivots are no smaller than H's, so where those
   clear G's floor, the full system would not have been flagged. */
static bool clears_floor(const short_list *list, real *rhs_size) {
  const gs_base *base = list->base;
  vec ridge = (vec){0} + list->ridge, squares = {0};
  vec_mask low = {0};
  for (int64_t at = 0; at < list->dim; at += LANES) {
    vec diagonal = base ? load((real *)base->diagonal + at) : ridge, size = {0};
    for (int64_t entry = 0; entry < list->count; entry++) {
      vec values = load(row_at(list->vectors, entry) + at);
      diagonal += list->weights[entry] * values * values;
      size += magnitude_of(list->rhs[entry] * values);
    }
    low |= (base ? load((real *)base->pivots + at) : ridge) < diagonal * pivot_floor();
    squares += size * size;
  }
  *rhs_size = (real)sqrt(sum_of(squares));
  return sum_of(CONVERT(low, vec)) == 0;
}

static bool is_accurate(const short_list *list, const real *x, real rhs_size, matrix scratch) {
  real norm = list->base ? (real)list->base->norm : list->ridge; /* at most G's */
  if (list->heaviest > norm) norm = list->heaviest;
  real allowed = pivot_floor() / 4 * (norm * norm_of(x, list->dim) + rhs_size);
  /* Outside this range, the squares in the norms may have vanished or overflowed. */
  return allowed > 0x1p-60 && allowed < 0x1p60 && residual_of(list, x, scratch) <= allowed;
}

static inline void fetch_later_entries(const gs_batch *batch) {
  enum { DISTANCE = 12 };
  lookahead ahead;
  gs_range later = {batch->entries.begin + DISTANCE, batch->entries.end + DISTANCE};
  start_lookahead(&ahead, batch->problem, later, (gs_range){0, batch->problem->dim}, 1);
  look_ahead(&ahead);
}

static bool solve_dual(const gs_batch *batch, const gs_base *base, void *x, void *system,
                       void *panels) {
  const gsyrk_problem *p = batch->problem;
  matrix large = rows_of(p, system), small = rows_of(p, panels);
  short_list list = {.problem = p, .base = base, .count = batch->count, .dim = p->dim};
  list.vectors = take_rows(&large, whole_bands(list.count));
  list.whitened = base ? take_rows(&large, whole_bands(list.count)) : list.vectors;
  list.weights = take_rows(&small, 1).values;
  list.rhs = take_rows(&small, 1).values;
  fetch_later_entries(batch);
  WITH_TYPE(p->source_type, read_entries_as, batch, &list);
  real rhs_size, *z = take_rows(&small, 1).values;
  if (!weigh_entries(batch, &list) || !clears_floor(&list, &rhs_size)) return false;
  if (base) whiten(&list);
  matrix dual = {large.values, gs_system_stride(list.count)};
  pose_dual(&list, dual, z);
  if (!solve_in_place(dual, list.count, z, small)) return false;
  expand(&list, z, x, small.values);
  return is_accurate(&list, x, rhs_size, small);
}
