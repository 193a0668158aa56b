/* A dense or packed dG: forming H = dG + dG' a submatrix at a time, and multiplying by that. */
#pragma once

#include "kernels/cpu/backward/gather.h"
#include "kernels/interrupt.h"

/* One batch's dG. A packed one counts as a matrix with zeros above the diagonal. */
typedef struct dense_gradient {
  const char *values, *end; /* the end is that of the last batch's */
  gsyrk_type type;
  int64_t row_step, step; /* in values */
  bool packed;
} dense_gradient;

/* H is the same for the transpose of dG, so the axis with the smaller stride counts as the rows. */
static dense_gradient gradient_of(const gs_backward_thread *thread) {
  const gsyrk_problem *p = thread->problem;
  const gs_backward *pass = thread->pass;
  const int64_t *strides = pass->given.gram_strides;
  gsyrk_type type = pass->given.gram_type;
  int64_t last = p->packed ? (gs_matrix_values(p) - 1) * strides[1]
                           : (gs_side(p) - 1) * (strides[1] + strides[2]);
  return (dense_gradient){
      gs_element_at(pass->given.gram, thread->list.batch.number * strides[0], type),
      gs_element_at(pass->given.gram, (p->batches - 1) * strides[0] + last + 1, type),
      type,
      gs_max(strides[1], strides[2]),
      p->packed ? strides[1] : gs_min(strides[1], strides[2]),
      p->packed};
}

/* Loads up to `count` values that lie `step` apart, and zeros after them. */
SPECIALIZED vec load_spaced_as(gsyrk_type type, const char *from, int64_t step, int64_t count,
                               const char *end) {
  int64_t size = gs_type_size(type);
  if (count <= 0) return (vec){0};
  if (step == 1)
    return count >= SIMD_WIDTH ? load_as(type, from) : load_first_as(type, from, count, end);
  stored_vec copy = {.f64 = {0}};
  for (int64_t at = 0; at < gs_min(count, SIMD_WIDTH); at++)
    memcpy((char *)&copy + at * size, from + at * step * size, size);
  return load_as(type, &copy);
}

SPECIALIZED void copy_block_as(gsyrk_type type, const dense_gradient *dg, gs_range rows,
                               gs_range columns, matrix to) {
  int64_t size = gs_type_size(type), step = dg->step, width = gs_count(columns);
  /* The hardware prefetcher stops at the end of a page, and does not follow rows with gaps. */
  int64_t ahead = rows_ahead(width * size) * 2 * (dg->packed ? width : dg->row_step);
  for (int64_t row = rows.begin; row < rows.end; row++) {
    int64_t count = dg->packed ? gs_min(width, row + 1 - columns.begin) : width;
    int64_t first = dg->packed ? gs_triangle(row) * step : row * dg->row_step;
    const char *from = dg->values + (count > 0 ? first + columns.begin * step : 0) * size;
    real *copy = row_at(to, row - rows.begin);
    int64_t at = 0;
    if (step == 1)
      for (; at + SIMD_WIDTH <= count; at += SIMD_WIDTH) {
        prefetch((uintptr_t)from + (at + ahead) * size);
        store(copy + at, load_as(type, from + at * size));
      }
    if (step == 0) {
      vec same = load_spaced_as(type, from, 1, 1, dg->end)[0] - (vec){0};
      for (; at < count; at += SIMD_WIDTH)
        store(copy + at, masked(first_elements(count - at), same));
    }
    for (; at < width; at += SIMD_WIDTH)
      store(copy + at, load_spaced_as(type, at < count ? from + at * step * size : from, step,
                                      count - at, dg->end));
  }
}

/* Copies some rows and columns of dG, and pads both with zeros to whole SIMD vectors. */
static void copy_block(const dense_gradient *dg, gs_range rows, gs_range columns, matrix to) {
  WITH_TYPE(dg->type, copy_block_as, dg, rows, columns, to);
  for (int64_t row = gs_count(rows); row < round_up_to_simd(gs_count(rows)); row++)
    clear(row_at(to, row), gs_count(columns));
}

/* Adds the transpose of one square of `other` to the square of `block` at a row and a column. With
   `mirror`, the transpose of the sum replaces the former. */
SPECIALIZED void add_transposed_square(matrix block, matrix other, int64_t top, int64_t left,
                                       bool mirror) {
  vec square[SIMD_WIDTH];
  real *ours = row_at(block, top) + left, *theirs = row_at(other, left) + top;
  UNROLLED for (int row = 0; row < SIMD_WIDTH; row++) square[row] =
      load(theirs + row * other.stride);
  transpose(square);
  UNROLLED for (int row = 0; row < SIMD_WIDTH; row++) {
    square[row] += load(ours + row * block.stride);
    store(ours + row * block.stride, square[row]);
  }
  if (!mirror) return;
  transpose(square);
  UNROLLED for (int row = 0; row < SIMD_WIDTH; row++)
      store(theirs + row * other.stride, square[row]);
}

/* Forms a submatrix of H in the thread's scratch. */
static matrix form_block(const gs_backward_thread *thread, const dense_gradient *dg, gs_range rows,
                         gs_range columns) {
  matrix block = {thread->blocks[0], gs_scratch_stride(gs_count(columns))}, other = block;
  bool diagonal = rows.begin == columns.begin;
  copy_block(dg, rows, columns, block);
  if (!diagonal) {
    other = (matrix){thread->blocks[1], gs_scratch_stride(gs_count(rows))};
    copy_block(dg, columns, rows, other);
  }
  for (int64_t top = 0; top < gs_count(rows); top += SIMD_WIDTH)
    for (int64_t left = 0; left < (diagonal ? top + 1 : gs_count(columns)); left += SIMD_WIDTH)
      add_transposed_square(block, other, top, left, diagonal && left < top);
  return block;
}

/* Sets out = a b, or adds that, by gemm's kernel. The width is rounded up to whole SIMD vectors.
   Only the task has the sizes, so the kernel takes the operands for small and does not pack them.
 */
static void multiply_matrices(const gs_backward_thread *thread, matrix a, matrix b, matrix out,
                              int64_t height, int64_t terms, int64_t width, bool add) {
  static const int64_t first_page[1];
  gsyrk_product product = {.type = REAL_TYPE,
                           .alpha = 1,
                           .beta = 1,
                           .a = a.values,
                           .lda = a.stride,
                           .b = b.values,
                           .ldb = b.stride,
                           .c = add ? out.values : NULL,
                           .ldc = out.stride,
                           .ld_out = out.stride};
  gs_gemm_task task = {
      &product,           out.values,        {0, 1}, {0, height}, {0, round_up_to_simd(width)},
      .a_at = first_page, .b_at = first_page};
  thread->gemm->multiply(&task, (gs_range){0, terms}, thread->x, NULL);
}

SPECIALIZED matrix columns_from(matrix rows, int64_t column) {
  return (matrix){rows.values + column, rows.stride};
}

/* The outer form's dx = x H. */
static void multiply_outer(const gs_backward_thread *thread, const piece *some, matrix dx) {
  dense_gradient dg = gradient_of(thread);
  gs_range all = {0, some->width};
  for (int64_t left = 0; left < all.end; left += GS_SUBMATRIX_SIDE)
    for (int64_t top = 0; top < all.end; top += GS_SUBMATRIX_SIDE) {
      if (top > 0 && gs_interrupted()) return;
      gs_range rows = gs_subrange(all, top, GS_SUBMATRIX_SIDE),
               columns = gs_subrange(all, left, GS_SUBMATRIX_SIDE);
      multiply_matrices(thread, columns_from(some->x, top), form_block(thread, &dg, rows, columns),
                        columns_from(dx, left), some->rows, gs_count(rows), gs_count(columns),
                        top > 0);
    }
}

/* The piece's rows, from `begin` on, whose places in the list are in a range. */
static gs_range rows_within(const piece *some, int64_t first_entry, gs_range places,
                            int64_t begin) {
  gs_range rows = {begin, begin};
  while (rows.end < some->rows && some->kept[rows.end] - first_entry < places.end) rows.end++;
  return rows;
}

/* Closes the gaps that entries which are not kept leave in a submatrix of H. Multiplying by their
   zero vectors would not do, since dG may hold NaN in their places. */
static void close_gaps(matrix block, const int64_t *kept, gs_range rows, int64_t top_entry,
                       gs_range columns, int64_t left_entry) {
  for (int64_t row = rows.begin; row < rows.end; row++) {
    const real *from = row_at(block, kept[row] - top_entry);
    real *to = row_at(block, row - rows.begin);
    for (int64_t column = columns.begin; column < columns.end; column++)
      *to++ = from[kept[column] - left_entry];
  }
}

/* The inner form's dx = H x. */
static void multiply_inner(const gs_backward_thread *thread, const piece *some, matrix dx) {
  dense_gradient dg = gradient_of(thread);
  int64_t first = thread->list.batch.entries.begin;
  gs_range all = {0, gs_count(thread->list.batch.entries)}, rows = {0};
  for (int64_t top = 0; top < all.end; top += GS_SUBMATRIX_SIDE) {
    gs_range down = gs_subrange(all, top, GS_SUBMATRIX_SIDE), terms = {0};
    rows = rows_within(some, first, down, rows.end);
    for (int64_t left = 0; left < all.end && gs_count(rows); left += GS_SUBMATRIX_SIDE) {
      gs_range across = gs_subrange(all, left, GS_SUBMATRIX_SIDE);
      terms = rows_within(some, first, across, terms.end);
      if (!gs_count(terms)) continue;
      if (left > 0 && gs_interrupted()) return;
      matrix block = form_block(thread, &dg, down, across);
      if (some->rows < all.end)
        close_gaps(block, some->kept, rows, first + top, terms, first + left);
      multiply_matrices(thread, block, rows_from(some->x, terms.begin), rows_from(dx, rows.begin),
                        gs_count(rows), gs_count(terms), some->width, terms.begin > 0);
    }
  }
}
