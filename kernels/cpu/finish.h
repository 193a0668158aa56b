/* From a block's sum to its place in the output. */
#pragma once

#include "kernels/cpu/convert.h"

static inline real *row_of(const gs_block *block, int64_t row) {
  return (real *)block->values + row * block->stride;
}

/* The values of a row that lie on or below the diagonal. */
static inline int64_t lower_width(const gs_block *block, int64_t row) {
  return gs_on_diagonal(block) ? row + 1 : gs_span(block->columns);
}

static inline bool is_padding(const gs_batch *batch, int64_t place) {
  const gsyrk_problem *p = batch->problem;
  int64_t entry = batch->entries.begin + place;
  return entry >= batch->entries.end || gs_stored_index(p, entry) == p->pad;
}

static void divide(const gs_block *block, real divisor) {
  for (int64_t row = 0; row < gs_span(block->rows); row++) {
    real *values = row_of(block, row);
    for (int64_t at = 0, width = lower_width(block, row); at < width; at += LANES)
      store(values + at, load(values + at) / divisor);
  }
}

static void add_base(const gs_block *block, const real *base, int64_t dim) {
  for (int64_t row = 0; row < gs_span(block->rows); row++) {
    real *restrict values = row_of(block, row);
    const real *added = base + (block->rows.begin + row) * dim + block->columns.begin;
    for (int64_t at = 0, width = lower_width(block, row); at < width; at++) values[at] += added[at];
  }
}

static void clear_padding(const gs_batch *batch, const gs_block *block) {
  int64_t height = gs_span(block->rows), width = gs_span(block->columns);
  for (int64_t row = 0; row < height; row++)
    if (is_padding(batch, block->rows.begin + row))
      memset(row_of(block, row), 0, width * sizeof(real));
  for (int64_t column = 0; column < width; column++)
    if (is_padding(batch, block->columns.begin + column))
      for (int64_t row = 0; row < height; row++) row_of(block, row)[column] = 0;
}

static void adjust(const gs_batch *batch, const gs_block *block) {
  const gsyrk_problem *p = batch->problem;
  int64_t divisor = gs_divisor(p, batch->count);
  if (divisor != 1) divide(block, (real)divisor);
  if (p->base) add_base(block, p->base, p->dim);
  if (p->form == GSYRK_INNER && batch->count < p->length) clear_padding(batch, block);
}

static double trace(const gs_block *block) {
  long double sum = 0; /* a block's diagonal is longer than f64 may add up in one chain */
  for (int64_t row = 0; row < gs_span(block->rows); row++) sum += row_of(block, row)[row];
  return (double)sum;
}

static void add_ridge(const gs_batch *batch, const gs_block *block, double ridge) {
  bool inner = batch->problem->form == GSYRK_INNER;
  for (int64_t row = 0; row < gs_span(block->rows); row++) {
    real *value = row_of(block, row) + row;
    if (!inner || !is_padding(batch, block->rows.begin + row)) *value = (real)(*value + ridge);
  }
}

SPECIALIZED void mirror_square(const real *from, real *to, int64_t stride, bool on_diagonal) {
  vec square[LANES];
  UNROLLED for (int row = 0; row < LANES; row++) square[row] = load(from + row * stride);
  transpose(square);
  UNROLLED for (int row = 0; row < LANES; row++, to += stride)
      store(to, on_diagonal ? blend(first_lanes(row), load(to), square[row]) : square[row]);
}

/* The tiles compute whole squares on the diagonal. Unless a weight sits on one factor or a base
   was added, the two halves have come out with the same bits. */
static inline bool has_symmetric_squares(const gsyrk_problem *p) { return !p->weights && !p->base; }

/* In patches of one cache line a side. Rows a power of two apart share few cache sets, so a line
   that was left half used would be gone before its other half is wanted. */
static void mirror(const gs_batch *batch, const gs_block *block, void *image) {
  enum { PATCH = GS_CACHE_LINE / sizeof(real) };
  int64_t height = gs_span(block->rows), width = gs_span(block->columns), stride = block->stride;
  const real *from = block->values;
  bool triangle = gs_on_diagonal(block);
  int64_t skipped = has_symmetric_squares(batch->problem) ? LANES : 0;
  for (int64_t left = 0; left < width; left += PATCH)
    for (int64_t top = triangle ? left : 0; top < height; top += PATCH)
      for (int64_t column = left; column < gs_min(left + PATCH, width); column += LANES)
        for (int64_t row = triangle ? gs_max(top, column + skipped) : top;
             row < gs_min(top + PATCH, height); row += LANES)
          mirror_square(from + row * stride + column, (real *)image + column * stride + row, stride,
                        triangle && row == column);
}

static void absorb(double *totals, const void *values, int64_t count) {
  for (int64_t at = 0; at < count; at++) totals[at] += ((const real *)values)[at];
}

static void settle(void *values, const double *totals, int64_t count) {
  for (int64_t at = 0; at < count; at++) ((real *)values)[at] = (real)totals[at];
}

/* Returns minus the overflows of each lane. Up to `limit`, what follows the row may be spoilt. */
SPECIALIZED vec_mask store_row_as(gsyrk_type type, const real *values, int64_t count, char *out,
                                  const char *limit) {
  int64_t size = gs_type_size(type);
  vec_mask overflows = {0};
  for (int64_t at = 0; at < count; at += LANES, out += LANES * size) {
    vec some = load(values + at);
    overflows += overflows_as(type, some) & first_lanes(count - at);
    if (limit - out >= LANES * size) {
      store_as(type, out, some);
    } else {
      stored_vec last;
      store_as(type, &last, some);
      memcpy(out, &last, (count - at) * size);
    }
  }
  return overflows;
}

SPECIALIZED int64_t store_block_as(gsyrk_type type, const gs_block *block, char *out, int64_t side,
                                   bool packed) {
  int64_t size = gs_type_size(type), end = block->rows.end;
  /* Where the block's rows follow each other in the output, each mends what the last one spoilt. */
  bool contiguous = gs_span(block->columns) == side;
  const char *block_end = out + (packed ? gs_triangle(end) : end * side) * size;
  vec_mask overflows = {0};
  for (int64_t row = block->rows.begin; row < end; row++) {
    int64_t local = row - block->rows.begin;
    int64_t count = packed ? lower_width(block, local) : gs_span(block->columns);
    char *to = out + ((packed ? gs_triangle(row) : row * side) + block->columns.begin) * size;
    overflows += store_row_as(type, row_of(block, local), count, to,
                              contiguous ? block_end : to + count * size);
  }
  int64_t total = 0;
  for (int lane = 0; lane < LANES; lane++) total -= overflows[lane];
  return total;
}

static int64_t store_block(const gs_block *block, void *out, gsyrk_type type, int64_t side,
                           bool packed) {
  return WITH_TYPE(type, store_block_as, block, out, side, packed);
}
