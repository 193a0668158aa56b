/* The product of a piece's vectors with H, from whichever of its parts are given. */
#pragma once

#include "kernels/cpu/backward/dense.h"
#include "kernels/cpu/backward/low_rank.h"

SPECIALIZED void add_multiple(real *to, real factor, const real *row, int64_t width) {
  for (int64_t at = 0; at < width; at += SIMD_WIDTH)
    store(to + at, load(to + at) + factor * load(row + at));
}

SPECIALIZED void scale_row(real *row, real factor, int64_t width) {
  for (int64_t at = 0; at < width; at += SIMD_WIDTH) store(row + at, factor * load(row + at));
}

/* Sets dx to that product, or to 0 for a list that has no matrix. */
static void multiply_by_h(const gs_backward_thread *thread, const piece *some, matrix dx) {
  const gs_backward_list *list = &thread->list;
  if (list->has_matrix && thread->pass->given.gram)
    (thread->problem->form == GSYRK_INNER ? multiply_inner : multiply_outer)(thread, some, dx);
  else
    memset(dx.values, 0, some->rows * dx.stride * sizeof(real));
  if (list->has_matrix && thread->pass->given.left) add_low_rank(thread, some, dx);
  for (int64_t row = 0; list->dt != 0 && row < some->rows; row++)
    add_multiple(row_at(dx, row), 2 * (real)list->dt, row_at(some->x, row), some->width);
}
