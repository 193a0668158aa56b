/* Solving a short_list through a system with one unknown for each row of A.
 *
 * Let inverse(H) = R R' / h. Without a base, R is the identity and h the ridge. With one, h is 1,
 * and R is the base's T, with each eigenvector divided by the root of its eigenvalue in H. Then,
 * with C = A R and the smaller system S = h inverse(W) + C C', the Woodbury identity gives
 *
 *     inverse(G) A' r = R C' inverse(S) inverse(W) r,
 *     inverse(G) v    = R (u - C' inverse(S) C u) / h,   where u = R' v.
 *
 * The outer form takes the first, which has no cancellation however small the ridge is. The inner
 * form takes the second. Both can lose digits where G itself would not. So x is put back into
 * G x = b, and kept only if the residual is as small as a solve of the full system would leave.
 */
#pragma once

#include "kernels/cpu/solve/row_products.h"
#include "kernels/cpu/solve/short_list.h"

typedef struct smaller_system {
  const short_list *list;
  matrix transformed; /* C */
  real *scales;       /* of T's columns; null unless those are eigenvectors */
  real *inverse_weights;
  real h;
  cholesky factors; /* of S */
  matrix scratch;
} smaller_system;

static inline matrix transform_of(const short_list *list) {
  return (matrix){list->base->transform, list->vectors.stride};
}

/* Whether H is positive definite beyond rounding. factor_base has checked one that is shared. */
static inline bool has_definite_h(const short_list *list) {
  const gs_factored_base *base = list->base;
  if (!base) return list->ridge > 0;
  return !base->eigenvalues ||
         *(real *)base->pivots + list->ridge > pivot_floor() * (base->norm + fabs(list->ridge));
}

static inline void find_scales(const short_list *list, real *scales) {
  clear(scales, list->side);
  for (int64_t at = 0; at < list->side; at++)
    scales[at] = (real)(1 / sqrt(list->base->eigenvalues[at] + list->ridge));
}

static inline void apply_scales(const smaller_system *s, real *row) {
  for (int64_t at = 0; s->scales && at < s->list->side; at += SIMD_WIDTH)
    store(row + at, load(row + at) * load(s->scales + at));
}

/* Sets out = rows R, `height` rows at a time. A panel of T stays in the cache for all the rows. */
SPECIALIZED void multiply_by_root(int height, const smaller_system *s, matrix rows, int64_t count,
                                  matrix out) {
  int64_t side = s->list->side;
  row_product product = {.rows = transform_of(s->list),
                         .lower = !s->scales,
                         .factor_row_step = rows.stride,
                         .factor_term_step = 1};
  memset(out.values, 0, gs_round_up(count, height) * out.stride * sizeof(real));
  for (int64_t term = 0; term < side; term += GS_PANEL_TERMS) {
    gs_range terms = gs_subrange((gs_range){0, side}, term, GS_PANEL_TERMS);
    for (int64_t top = 0; top < count; top += height) {
      product.factors = row_at(rows, top);
      add_product_panel(height, &product, terms, product.lower ? terms.end : side,
                        rows_from(out, top));
    }
  }
  for (int64_t row = 0; row < count; row++) apply_scales(s, row_at(out, row));
}

/* 1 / weight, for a vector whose squared norm is `square`. A weight too small to change G, such as
   0, is replaced by one that is just as negligible but has an inverse. */
static inline real inverse_weight(real h, real weight, real square) {
  real negligible = pivot_floor() * pivot_floor();
  if (weight * square > negligible * h) return 1 / weight;
  return square > 0 ? square / (negligible * h) : 1;
}

/* Sets the lower triangle of S, and inverse(W). */
static void build_smaller_system(const smaller_system *s) {
  const short_list *list = s->list;
  list_prefetcher prefetcher;
  prefetch_later_list(&prefetcher, list->batch, (gs_range){0, list->batch->problem->dim},
                      count_dot_tiles(list->count));
  for (int64_t at = 0; at < list->side; at += DOT_PANEL)
    multiply_rows(s->transformed, list->count,
                  gs_subrange((gs_range){0, list->side}, at, DOT_PANEL), at > 0, s->factors.rows,
                  &prefetcher);
  for (int64_t row = 0; row < list->count; row++) {
    real *diagonal = row_at(s->factors.rows, row) + row;
    real inverse = inverse_weight(s->h, list->weights[row], *diagonal);
    *diagonal += s->h * inverse;
    s->inverse_weights[row] = inverse;
  }
}

/* Adds R (u + C' inverse(S) z) times `factor` to x. Overwrites u and z. */
static void add_to_solution(const smaller_system *s, real *u, real *z, real factor, real *x) {
  const short_list *list = s->list;
  real *step = s->scratch.values;
  solve_factored(&s->factors, z, step);
  add_rows(s->transformed, list->count, z, list->side, u);
  if (list->base) {
    apply_scales(s, u);
    clear(step, list->side);
    for (int64_t top = 0; top < list->side; top += QUAD)
      *(quad *)(step + top) =
          dot_four_rows(rows_from(transform_of(list), top), u,
                        s->scales ? list->side : gs_min(top + QUAD, list->side));
    u = step;
  }
  for (int64_t at = 0; at < list->side; at += SIMD_WIDTH)
    store(x + at, load(x + at) + factor * load(u + at));
}

/* Adds inverse(G) v to x. `u` and `z` are rows of scratch. */
static void add_inverse_times(const smaller_system *s, real *v, real *u, real *z, real *x) {
  const short_list *list = s->list;
  if (list->base)
    multiply_by_root(1, s, (matrix){v, 0}, 1, (matrix){u, s->transformed.stride});
  else
    memcpy(u, v, round_up_to_simd(list->side) * sizeof *u);
  dot_rows(s->transformed, list->count, u, list->side, z);
  for (int64_t row = 0; row < list->count; row++) z[row] = -z[row];
  add_to_solution(s, u, z, 1 / s->h, x);
}

/* One step of iterative refinement mends most results that miss the check. With a tiny ridge it
   would only magnify the rounding errors, so it needs a G whose own pivots pass. */
static bool solve_and_check(smaller_system given, real *x) {
  smaller_system *s = &given;
  const short_list *list = s->list;
  real *u = take_rows(&s->scratch, 1).values, *z = take_rows(&s->scratch, 1).values;
  real *residual = take_rows(&s->scratch, 1).values;
  for (int64_t row = 0; row < list->count; row++) z[row] = list->rhs[row] * s->inverse_weights[row];
  clear(x, list->side);
  if (list->b) {
    add_inverse_times(s, list->b, u, z, x);
  } else {
    clear(u, list->side);
    add_to_solution(s, u, z, 1, x);
  }
  if (is_accurate(list, x, residual, z)) return true;
  if (!list->pivots_pass) return false;
  add_inverse_times(s, residual, u, z, x);
  return is_accurate(list, x, residual, z);
}

static bool solve_smaller(const gs_batch *batch, const gs_factored_base *base, void *x,
                          void *system, void *scratch) {
  const gsyrk_problem *p = batch->problem;
  real *large = system;
  matrix small = {scratch, gs_row_stride(gs_side(p))};
  short_list list = read_short_list(batch, base, &large, &small);
  if (!has_definite_h(&list)) return false;
  if (!list.pivots_pass && (p->response || !gs_smaller_system_suffices(p, batch->count)))
    return false;
  smaller_system s = {.list = &list, .transformed = list.vectors, .h = base ? 1 : list.ridge};
  if (base && base->eigenvalues) {
    s.scales = take_rows(&small, 1).values;
    find_scales(&list, s.scales);
  }
  if (base) {
    s.transformed = take_matrix(&large, list.count, list.side);
    multiply_by_root(QUAD, &s, list.vectors, list.count, s.transformed);
  }
  s.factors = lay_out_factors(take_matrix(&large, list.count, list.count), list.count, &small);
  s.inverse_weights = take_rows(&small, 1).values;
  s.scratch = small;
  build_smaller_system(&s);
  if (!factor(&s.factors)) return false;
  for (int64_t response = 0; response < p->responses; response++) {
    if (response) choose_response(&list, response);
    if (!solve_and_check(s, (real *)x + response * small.stride)) return false;
  }
  if (p->form == GSYRK_INNER) spread_over_padding(batch, x);
  return true;
}
