/* The tile layout of a symmetric matrix, which gram can write and solve factors in place.
 *
 * The lower triangle is cut into square tiles, which follow each other row by row. A tile on the
 * diagonal has zeros above it, and rows past the matrix's side are zeros too. A quad is four
 * neighbouring values of a row, starting at a multiple of four.
 */
#pragma once

#include "kernels/problem.h"

enum { GS_TILE = 16, GS_TILE_VALUES = GS_TILE * GS_TILE, GS_QUAD = 4 };

GS_INLINE int gs_side_tiles(int64_t side) {
  return (int)(((uint32_t)side + GS_TILE - 1) / GS_TILE);
}

/* The side with the rows that fill up its last tile. */
GS_INLINE int gs_padded_side(int64_t side) { return gs_side_tiles(side) * GS_TILE; }

GS_INLINE int gs_tile_layout_values(int64_t side) {
  return gs_side_tiles(side) * (gs_side_tiles(side) + 1) * (GS_TILE_VALUES / 2);
}

/* An f32 quad is one word of 16 bytes. An f64 quad is two, one in each half of the tile. */
enum { GS_TILE_HALF_BYTES = GS_TILE_VALUES * 4 };

/* Where in its tile a quad's first word lies. A row's words are permuted, so that a warp meets no
   bank conflict whether its lanes take the quads of a few rows or one quad of many. */
GS_INLINE int gs_quad_byte(int row, int quad) { return row * 64 + ((quad ^ (row >> 1)) & 3) * 16; }

/* Where in its tile an element lies. */
GS_INLINE int gs_element_byte(int row, int column, int value_bytes) {
  int in_quad = (column & 3) * value_bytes;
  return gs_quad_byte(row, column >> 2) + (in_quad >> 4) * GS_TILE_HALF_BYTES + (in_quad & 15);
}

/* Where element (row, column) of the lower triangle lies in the matrix, counted in values. */
GS_INLINE int gs_tile_layout_index(int row, int column, int value_bytes) {
  int tile = (int)gs_triangle(row / GS_TILE) + column / GS_TILE;
  return tile * GS_TILE_VALUES + gs_element_byte(row % GS_TILE, column, value_bytes) / value_bytes;
}
