/* A piece of the inner form: some dimensions of all of a list's vectors. */
#pragma once

#include "kernels/cpu/backward/product.h"
#include "kernels/cpu/backward/updates.h"

/* The mean passes its own gradient and dc on to the vectors, in equal shares. */
static void add_shares_of_mean(const gs_backward_thread *thread, const piece *some, matrix dx,
                               gs_range dims) {
  real *share = thread->products;
  sum_gradients(some, dx, -1 / (real)some->rows, share);
  if (thread->list.has_mean)
    add_multiple(share, 1, (const real *)thread->from_mean + dims.begin, some->width);
  for (int64_t row = 0; row < some->rows; row++)
    add_multiple(row_at(dx, row), 1, share, some->width);
}

static void compute_inner_piece(gs_backward_thread *thread, gs_range dims) {
  const gs_batch *batch = &thread->list.batch;
  piece some = gather_piece(thread, batch->entries, dims);
  if (some.rows == 0) return;
  matrix dx = take_from_buffer(&thread->buffer, some.rows, some.width);
  multiply_by_h(thread, &some, dx);
  for (int64_t row = 0; thread->list.has_matrix && batch->divisor != 1 && row < some.rows; row++)
    scale_row(row_at(dx, row), (real)(1 / batch->divisor), some.width);
  if (thread->problem->centering == GSYRK_CENTER_MEAN) add_shares_of_mean(thread, &some, dx, dims);
  append_dx(thread, &some, dx, dims.begin);
}
