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

#include "kernels/cpu/common/prefetch.h"
#include "kernels/cpu/common/reader.h"
#include "kernels/cpu/solve/base.h"

/* A batch's entries that are not padding, as reals in scratch. */
typedef struct short_list {
  const gsyrk_problem *problem;
  const gs_factored_base *base; /* or null */
  int64_t count, dim;
  matrix vectors, transformed; /* A, and A T */
  real *weights, *rhs;         /* W, which includes the divisor, and r */
  real ridge;                  /* h */
  real largest_term;           /* the largest w |a|^2 */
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
    for (; at < from.whole; at += SIMD_WIDTH)
      store(to + at, centered(&from, at, load_as(type, values + at * size)));
    if (from.rest)
      store(to + at,
            centered(&from, at, load_first_as(type, values + at * size, from.rest, from.limit)));
    list->weights[kept] = (weights ? weights[entry] : 1) / divisor;
    list->rhs[kept++] = rhs ? rhs[entry] : (real)p->rhs_value;
  }
  for (; kept % QUAD; kept++) clear(row_at(list->vectors, kept), p->dim);
}

/* Sets the ridge and the largest term. Returns whether the ridge is positive and no weight is
   negative, which makes G positive definite. */
static bool check_weights_and_ridge(const gs_batch *batch, short_list *list) {
  double trace = 0;
  for (int64_t entry = 0; entry < list->count; entry++) {
    if (!(list->weights[entry] >= 0)) return false;
    const real *vector = row_at(list->vectors, entry);
    real square = list->weights[entry] * dot(vector, vector, list->dim);
    if (square > list->largest_term) list->largest_term = square;
    trace += square;
  }
  list->ridge = list->base ? 1 : (real)gs_ridge(batch->problem, batch->number, trace);
  return list->ridge > 0;
}

/* Computes A T. */
static void transform_vectors(const short_list *list) {
  row_product product = {.rows = rows_of(list->problem, list->base->inverse_root),
                         .terms = list->dim,
                         .lower = true,
                         .factor_row_step = list->vectors.stride,
                         .factor_term_step = 1};
  memset(list->transformed.values, 0,
         round_up_to_quad(list->count) * list->transformed.stride * sizeof(real));
  for (int64_t top = 0; top < list->count; top += QUAD) {
    product.factors = row_at(list->vectors, top);
    add_row_product(QUAD, product, list->dim, rows_from(list->transformed, top));
  }
}

/* 1 / weight, for a vector whose squared norm is `square`. A weight too small to change G, such as
   0, is replaced by one that is just as negligible but has an inverse. */
static inline real inverse_weight(const short_list *list, real weight, real square) {
  real negligible = pivot_floor() * pivot_floor();
  if (weight * square > negligible * list->ridge) return 1 / weight;
  return square > 0 ? square / (negligible * list->ridge) : 1;
}

/* Sets the lower triangle of the smaller system, and z to its right-hand side. */
static void build_smaller_system(const short_list *list, matrix smaller, real *z) {
  for (int64_t entry = 0; entry < list->count; entry++) {
    real *row = row_at(smaller, entry);
    dot_rows(list->transformed, entry + 1, row_at(list->transformed, entry), list->dim, row);
    real inverse = inverse_weight(list, list->weights[entry], row[entry]);
    row[entry] += list->ridge * inverse;
    z[entry] = list->rhs[entry] * inverse;
  }
}

/* Computes x = T (A T)' z. */
static void recover_x(const short_list *list, const real *z, real *x, real *scratch) {
  real *sum = list->base ? scratch : x;
  clear(x, list->dim);
  clear(sum, list->dim);
  add_rows(list->transformed, list->count, z, list->dim, sum);
  if (!list->base) return;
  matrix root = rows_of(list->problem, list->base->inverse_root);
  for (int64_t top = 0; top < list->dim; top += QUAD)
    *(quad *)(x + top) = dot_four_rows(rows_from(root, top), sum, gs_min(top + QUAD, list->dim));
}

/* The norm of G x - b. */
static real residual_of(const short_list *list, const real *x, matrix scratch) {
  real *residual = take_rows(&scratch, 1).values, *factors = scratch.values;
  for (int64_t at = 0; at < list->dim; at += SIMD_WIDTH)
    store(residual + at, list->ridge * load(x + at));
  if (list->base)
    dot_rows(rows_of(list->problem, list->base->matrix), list->dim, x, list->dim, residual);
  dot_rows(list->vectors, list->count, x, list->dim, factors);
  for (int64_t entry = 0; entry < list->count; entry++)
    factors[entry] = list->weights[entry] * factors[entry] - list->rhs[entry];
  add_rows(list->vectors, list->count, factors, list->dim, residual);
  return norm_of(residual, list->dim);
}

/* Whether H's pivots exceed the floor for G's diagonal. G's pivots are no smaller, so the full
   system would then not be flagged. The same pass sets rhs_scale to the norm of sum(|r| |a|). */
static bool pivots_exceed_floor(const short_list *list, real *rhs_scale) {
  const gs_factored_base *base = list->base;
  vec ridge = (vec){0} + list->ridge, squares = {0};
  vec_mask low = {0};
  for (int64_t at = 0; at < list->dim; at += SIMD_WIDTH) {
    vec diagonal = base ? load((real *)base->diagonal + at) : ridge, size = {0};
    for (int64_t entry = 0; entry < list->count; entry++) {
      vec values = load(row_at(list->vectors, entry) + at);
      diagonal += list->weights[entry] * values * values;
      size += magnitude_of(list->rhs[entry] * values);
    }
    low |= (base ? load((real *)base->pivots + at) : ridge) < diagonal * pivot_floor();
    squares += size * size;
  }
  *rhs_scale = (real)sqrt(sum_of(squares));
  return sum_of(CONVERT(low, vec)) == 0;
}

/* Whether the residual is as small as a solve of the full system would leave. */
static bool is_accurate(const short_list *list, const real *x, real rhs_scale, matrix scratch) {
  real norm = list->base ? (real)list->base->norm : list->ridge; /* a lower bound on G's */
  if (list->largest_term > norm) norm = list->largest_term;
  real allowed = pivot_floor() / 4 * (norm * norm_of(x, list->dim) + rhs_scale);
  /* Outside this range, the squares in the norms may have vanished or overflowed. */
  return allowed > 0x1p-60 && allowed < 0x1p60 && residual_of(list, x, scratch) <= allowed;
}

/* Prefetches as many vectors as this list has, a little further on in the indices. */
static inline void prefetch_later_entries(const gs_batch *batch) {
  enum { DISTANCE = 12 };
  list_prefetcher prefetcher;
  gs_range later = {batch->entries.begin + DISTANCE, batch->entries.end + DISTANCE};
  start_prefetching(&prefetcher, batch->problem, later, (gs_range){0, batch->problem->dim}, 1);
  prefetch_step(&prefetcher);
}

static bool solve_smaller(const gs_batch *batch, const gs_factored_base *base, void *x,
                          void *system, void *scratch_rows) {
  const gsyrk_problem *p = batch->problem;
  matrix large = rows_of(p, system), small = rows_of(p, scratch_rows);
  short_list list = {.problem = p, .base = base, .count = batch->count, .dim = p->dim};
  list.vectors = take_rows(&large, round_up_to_quad(list.count));
  list.transformed = base ? take_rows(&large, round_up_to_quad(list.count)) : list.vectors;
  list.weights = take_rows(&small, 1).values;
  list.rhs = take_rows(&small, 1).values;
  prefetch_later_entries(batch);
  WITH_TYPE(p->source_type, read_entries_as, batch, &list);
  real rhs_scale, *z = take_rows(&small, 1).values;
  if (!check_weights_and_ridge(batch, &list)) return false;
  if (!pivots_exceed_floor(&list, &rhs_scale) && !gs_smaller_system_suffices(p, list.count))
    return false;
  if (base) transform_vectors(&list);
  matrix smaller = {large.values, gs_row_stride(list.count)};
  build_smaller_system(&list, smaller, z);
  if (!solve_in_place(smaller, list.count, z, small)) return false;
  recover_x(&list, z, x, small.values);
  return is_accurate(&list, x, rhs_scale, small);
}
