/* Products with a strip: up to TILE_VECS SIMD vectors of a matrix's columns, which stay in the
 * cache while the other factor's rows pass. */
#pragma once

#include "kernels/cpu/common/rows.h"

/* A tile's sums, a row of the strip and one broadcast value fill the registers. */
enum { TILE_ROWS = GS_VECTOR_BYTES == 64 ? 8 : 4, STRIP_WIDTH = TILE_VECS * SIMD_WIDTH };

/* Calls a SPECIALIZED function with a constant first argument: the vecs that `width` columns fill.
 */
#define WITH_VECS(width, function, ...)                                                            \
  ((width) > 2 * SIMD_WIDTH ? function(3, __VA_ARGS__)                                             \
   : (width) > SIMD_WIDTH   ? function(2, __VA_ARGS__)                                             \
                            : function(1, __VA_ARGS__))

SPECIALIZED void sum_tile(int vecs, matrix rows, matrix strip, gs_range terms,
                          vec sums[TILE_ROWS][TILE_VECS]) {
  UNROLLED for (int row = 0; row < TILE_ROWS; row++) {
    UNROLLED for (int v = 0; v < vecs; v++) sums[row][v] = (vec){0};
  }
  for (int64_t term = terms.begin; term < terms.end; term++) {
    vec some[TILE_VECS];
    UNROLLED for (int v = 0; v < vecs; v++) some[v] = load(row_at(strip, term) + v * SIMD_WIDTH);
    UNROLLED for (int row = 0; row < TILE_ROWS; row++) {
      UNROLLED for (int v = 0; v < vecs; v++) sums[row][v] += row_at(rows, row)[term] * some[v];
    }
  }
}

SPECIALIZED void multiply_strip_of(int vecs, matrix a, gs_range rows, matrix strip, gs_range terms,
                                   matrix out) {
  for (int64_t top = rows.begin; top < rows.end; top += TILE_ROWS) {
    vec sums[TILE_ROWS][TILE_VECS];
    sum_tile(vecs, rows_from(a, top), strip, terms, sums);
    UNROLLED for (int row = 0; row < TILE_ROWS; row++) {
      if (top + row >= rows.end) break;
      UNROLLED for (int v = 0; v < vecs; v++)
          store(row_at(out, top + row) + v * SIMD_WIDTH, sums[row][v]);
    }
  }
}

/* Sets some rows of `out` to those of `a` times the strip, summed over some terms. It reads the
   rows of `a` up to a whole tile, and writes whole SIMD vectors. */
static void multiply_strip(matrix a, gs_range rows, matrix strip, gs_range terms, int64_t width,
                           matrix out) {
  WITH_VECS(width, multiply_strip_of, a, rows, strip, terms, out);
}

/* The matrix without its columns before `column`. */
SPECIALIZED matrix columns_from(matrix rows, int64_t column) {
  return (matrix){rows.values + column, rows.stride};
}
