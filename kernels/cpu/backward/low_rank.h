/* Products with a few rows, as for a dG that is given by left and right, and for db. */
#pragma once

#include "kernels/cpu/backward/gather.h"
#include "kernels/cpu/gemm/intrinsics.h"

/* Copies a row times a factor, and pads it with zeros. */
static void copy_scaled(const real *from, int64_t width, real factor, real *to) {
  int64_t whole = width & -SIMD_WIDTH;
  for (int64_t at = 0; at < whole; at += SIMD_WIDTH) store(to + at, factor * load(from + at));
  if (whole < width) store(to + whole, factor * load_first(from + whole, width - whole));
}

/* Adds F' R to a piece's dx. R is some `rows`, and F has as many, with a column for each entry. */
static void add_combinations(const piece *some, matrix factors, matrix rows, int64_t count,
                             matrix dx) {
  row_product product = {rows, count, .factors = factors.values, .factor_row_step = 1,
                         .factor_term_step = factors.stride};
  int64_t row = 0;
  for (; row + QUAD <= some->rows; row += QUAD, product.factors += QUAD)
    add_row_product(QUAD, product, some->width, rows_from(dx, row));
  for (; row < some->rows; row++, product.factors++)
    add_row_product(1, product, some->width, rows_from(dx, row));
}

/* The products of one row with each of a piece's vectors. */
static void dot_with_vectors(const piece *some, const real *row, real *products) {
  dot_rows(some->x, some->rows, row, some->width, products);
}

/* Copies the inner form's factors of the entries that are kept. */
static void copy_kept(const piece *some, int64_t first_entry, const real *from, real factor,
                      real *to) {
  for (int64_t row = 0; row < some->rows; row++)
    to[row] = factor * from[some->kept[row] - first_entry];
}

/* Adds the product with H = -sum(left right' + right left') to dx. With -left and right in
   alternate rows, the products of x with each row are the factors of the other row of its pair. */
static void add_low_rank(const gs_backward_thread *thread, const piece *some, matrix dx) {
  const gs_backward *pass = thread->pass;
  const gs_batch *batch = &thread->list.batch;
  bool inner = thread->problem->form == GSYRK_INNER;
  int64_t side = gs_side(thread->problem), rank = pass->given.rank;
  matrix factors = {thread->factors, gs_scratch_stride(inner ? some->rows : some->width)};
  matrix products = {thread->products, gs_scratch_stride(inner ? some->width : some->rows)};
  for (int64_t first = 0; first < rank; first += GS_LOW_RANK_ROWS / 2) {
    int64_t count = gs_min(2 * (rank - first), GS_LOW_RANK_ROWS);
    for (int64_t k = 0; k < count; k++) {
      const real *from = (const real *)(k % 2 ? pass->given.right : pass->given.left) +
                         (batch->number * rank + first + k / 2) * side;
      real sign = k % 2 ? 1 : -1, *row = row_at(factors, k), *product = row_at(products, k ^ 1);
      if (inner) {
        copy_kept(some, batch->entries.begin, from, sign, row);
        clear(product, some->width);
        add_rows(some->x, some->rows, row, some->width, product);
      } else {
        copy_scaled(from, side, sign, row);
        dot_with_vectors(some, row, product);
      }
    }
    add_combinations(some, inner ? factors : products, inner ? products : factors, count, dx);
  }
}
