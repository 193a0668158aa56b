/* The dot products of a matrix's rows with each other, which need no transposed copy. */
#pragma once

#include "kernels/cpu/common/prefetch.h"
#include "kernels/cpu/common/rows.h"

/* A tile is this many rows by four others. AVX-512 has twice the registers of the rest. */
enum { DOT_ROWS = GS_VECTOR_BYTES == 64 ? 4 : 2, DOT_SUMS = DOT_ROWS * QUAD };

/* One stage of a transpose, which adds the two rows that it yields. */
#define ADD_ACROSS(sums, width)                                                                    \
  UNROLLED for (int at = 0; at < (width); at++)(sums)[at] =                                        \
      SHUFFLE((sums)[at], (sums)[at + (width)], UPPER_ROW, width) +                                \
      SHUFFLE((sums)[at], (sums)[at + (width)], LOWER_ROW, width);

/* The vec whose element i is the sum of the elements of sums[i]. Overwrites the sums. */
SPECIALIZED vec sum_each(vec sums[SIMD_WIDTH]) {
#if SIMD_WIDTH > 8
  ADD_ACROSS(sums, 8)
#endif
#if SIMD_WIDTH > 4
  ADD_ACROSS(sums, 4)
#endif
#if SIMD_WIDTH > 2
  ADD_ACROSS(sums, 2)
#endif
  ADD_ACROSS(sums, 1)
  return sums[0];
}

SPECIALIZED void multiply_dot_tile(matrix rows, int64_t top, int64_t left, gs_range columns,
                                   bool add, matrix out) {
  vec sums[DOT_SUMS];
  UNROLLED for (int at = 0; at < DOT_SUMS; at++) sums[at] = (vec){0};
  for (int64_t at = columns.begin; at < columns.end; at += SIMD_WIDTH) {
    vec others[QUAD];
    UNROLLED for (int other = 0; other < QUAD; other++) others[other] =
        load(row_at(rows, left + other) + at);
    UNROLLED for (int row = 0; row < DOT_ROWS; row++) {
      vec values = load(row_at(rows, top + row) + at);
      UNROLLED for (int other = 0; other < QUAD; other++) sums[row * QUAD + other] +=
          values * others[other];
    }
  }
  quad tile[DOT_ROWS];
  UNROLLED for (int at = 0; at < DOT_SUMS; at += SIMD_WIDTH)
      store((real *)tile + at, sum_each(sums + at));
  UNROLLED for (int row = 0; row < DOT_ROWS; row++) {
    quad *to = (quad *)(row_at(out, top + row) + left);
    if (add) tile[row] += *to;
    *to = tile[row];
  }
}

/* The tiles that multiply_rows computes. */
static inline int64_t count_dot_tiles(int64_t height) {
  return gs_triangle(round_up_to_quad(height) / QUAD) * (QUAD / DOT_ROWS);
}

/* Sets the lower triangle of `out` to the products of the rows over at most DOT_PANEL columns, or
   adds them to it. The rows that follow, up to a multiple of four, are read too. Each tile takes a
   step of the prefetcher. */
static void multiply_rows(matrix rows, int64_t height, gs_range columns, bool add, matrix out,
                          list_prefetcher *prefetcher) {
  for (int64_t top = 0; top < round_up_to_quad(height); top += DOT_ROWS)
    for (int64_t left = 0; left <= top; left += QUAD) {
      if (prefetcher->fetched < prefetcher->vectors) prefetch_step(prefetcher);
      if (top < height) multiply_dot_tile(rows, top, left, columns, add, out);
    }
}
