/* A piece of the outer form: some of a list's entries. */
#pragma once

#include "kernels/cpu/backward/list.h"
#include "kernels/cpu/backward/product.h"
#include "kernels/cpu/backward/updates.h"

/* Turns H x into w H x / d, and starts dw. `scale` is 1 / d. */
static void weigh(const gs_backward_thread *thread, const piece *some, real scale, matrix dx) {
  const gsyrk_problem *p = thread->problem;
  real *dw = thread->pass->wanted.weights;
  for (int64_t row = 0; dw && row < some->rows; row++)
    dw[some->kept[row]] = scale / 2 * dot(row_at(some->x, row), row_at(dx, row), some->width);
  for (int64_t row = 0; (p->weights || scale != 1) && row < some->rows; row++)
    scale_row(row_at(dx, row), scale * weight_of(p, some->kept[row]), some->width);
}

/* Passes dr = db . x on, to the rhs, or to one column of the response and to the weights. */
static void pass_on_dr(const gs_backward_thread *thread, const piece *some, const real *dr,
                       int64_t response, real scale, matrix dy) {
  const gsyrk_problem *p = thread->problem;
  real *to_rhs = thread->pass->wanted.rhs, *dw = p->response ? thread->pass->wanted.weights : NULL;
  const real *y = p->response;
  for (int64_t row = 0; row < some->rows; row++) {
    int64_t entry = some->kept[row];
    if (to_rhs) to_rhs[entry] = dr[row];
    if (dw) dw[entry] += scale * y[vector_of(p, entry) * p->responses + response] * dr[row];
    if (dy.values) row_at(dy, row)[response] = scale * weight_of(p, entry) * dr[row];
  }
}

static void add_from_b(gs_backward_thread *thread, const piece *some, real scale, matrix dx) {
  const gsyrk_problem *p = thread->problem;
  const gs_backward *pass = thread->pass;
  const real *given =
      (const real *)pass->given.b + thread->list.batch.number * p->responses * p->dim;
  matrix db = {thread->factors, some->x.stride}, dy = {0};
  matrix factors = {thread->products, gs_scratch_stride(some->rows)};
  if (pass->wanted.response) dy = take_from_buffer(&thread->buffer, some->rows, p->responses);
  bool needs_dr = p->response ? dy.values || pass->wanted.weights : pass->wanted.rhs != NULL;
  for (int64_t first = 0; first < p->responses; first += GS_LOW_RANK_ROWS) {
    int64_t count = gs_min(p->responses - first, GS_LOW_RANK_ROWS);
    for (int64_t k = 0; k < count; k++) {
      real *r = row_at(factors, k);
      copy_scaled(given + (first + k) * p->dim, p->dim, 1, row_at(db, k));
      if (needs_dr) {
        dot_with_vectors(some, row_at(db, k), r);
        pass_on_dr(thread, some, r, first + k, scale, dy);
      }
      for (int64_t row = 0; row < some->rows; row++)
        r[row] = factor_in_b(p, some->kept[row], first + k, scale);
    }
    add_combinations(some, factors, db, count, dx);
  }
  if (dy.values)
    append_rows(thread, some, dy, p->responses, (matrix){pass->wanted.response, p->responses});
}

static void add_from_mean(const gs_backward_thread *thread, const piece *some, matrix dx) {
  real *dw = thread->pass->wanted.weights;
  for (int64_t row = 0; row < some->rows; row++) {
    int64_t entry = some->kept[row];
    add_multiple(row_at(dx, row), weight_of(thread->problem, entry), thread->from_mean,
                 some->width);
    if (dw) dw[entry] += dot(row_at(some->x, row), thread->from_mean, some->width);
  }
}

static void compute_outer_piece(gs_backward_thread *thread, gs_range entries) {
  const gs_backward_list *list = &thread->list;
  piece some = gather_piece(thread, entries, (gs_range){0, thread->problem->dim});
  if (some.rows == 0) return;
  matrix dx = take_from_buffer(&thread->buffer, some.rows, some.width);
  real scale = list->has_matrix ? (real)(1 / list->batch.divisor) : 0;
  multiply_by_h(thread, &some, dx);
  weigh(thread, &some, scale, dx);
  if (list->has_matrix && thread->pass->given.b) add_from_b(thread, &some, scale, dx);
  if (list->has_mean) add_from_mean(thread, &some, dx);
  append_dx(thread, &some, dx, 0);
}
