/* The product of two panels, in tiles that stay in registers. */
#pragma once

#include "kernels/cpu/gather.h"
#include "kernels/cpu/outbox.h"

/* A tile's sums, a term's vectors and one broadcast value fill the registers: 32 or 16 of them. */
enum { TILE_ROWS = GS_VECTOR_BYTES == 64 ? 8 : 4, TILE_VECTORS = 3 };
enum { GRAIN = LANES > TILE_ROWS ? LANES : TILE_ROWS };

typedef struct panel_pair {
  const real *rows, *columns;
  int64_t terms;
  bool first; /* of its part: the block holds nothing yet */
} panel_pair;

/* Traffic to and from memory, which the tiles carry on while they compute. */
typedef struct errands {
  gs_outbox *outbox;
  int64_t lines_per_tile;
  lookahead ahead;
} errands;

SPECIALIZED void add_term(int height, int vectors, const real *rows, const real *columns,
                          vec sums[GRAIN][TILE_VECTORS]) {
  vec term[TILE_VECTORS];
  UNROLLED for (int64_t v = 0; v < vectors; v++) term[v] = load(columns + v * STRIP);
  UNROLLED for (int64_t row = 0; row < height; row++) {
    real factor = rows[row / LANES * STRIP + row % LANES];
    UNROLLED for (int v = 0; v < vectors; v++) sums[row][v] += factor * term[v];
  }
}

SPECIALIZED void multiply_tile(int height, int vectors, const panel_pair *pair, const real *rows,
                               const real *columns, real *out, int64_t stride, errands *meanwhile) {
  look_ahead(&meanwhile->ahead);
  gs_outbox lines = take_lines(meanwhile->outbox, meanwhile->lines_per_tile);
  vec sums[GRAIN][TILE_VECTORS] = {0};
  int64_t at = 0;
  /* The multiplications leave the store unit idle: the last matrix leaves through it. */
  for (int64_t sent = 0; sent < lines.bytes; sent += GS_CACHE_LINE, at += LANES) {
    add_term(height, vectors, rows + at, columns + at, sums);
    stream_line(lines.to + sent, lines.from + sent);
  }
  for (; at < pair->terms * LANES; at += LANES)
    add_term(height, vectors, rows + at, columns + at, sums);
  bool first = pair->first;
  UNROLLED for (int row = 0; row < height; row++, out += stride) {
    UNROLLED for (int64_t v = 0; v < vectors; v++)
        store(out + v * LANES, first ? sums[row][v] : sums[row][v] + load(out + v * LANES));
  }
}

/* Up to GRAIN rows, `strips` vectors wide. A tile one vector wide has few sums to hide the latency
   with: it takes the whole band at once, and four strips are taken as two and two. */
SPECIALIZED void multiply_band(const panel_pair *pair, const real *rows, int64_t height,
                               int64_t strips, real *out, int64_t stride, errands *meanwhile) {
  const real *columns = pair->columns;
  if (strips == 1 && height > TILE_ROWS) {
    multiply_tile(GRAIN, 1, pair, rows, columns, out, stride, meanwhile);
    return;
  }
  while (strips > 0) {
    int64_t vectors = strips == 4 ? 2 : gs_min(strips, TILE_VECTORS);
    for (int64_t row = 0; row < height; row += TILE_ROWS) {
      real *tile = out + row * stride;
      if (vectors == 3)
        multiply_tile(TILE_ROWS, 3, pair, rows + row, columns, tile, stride, meanwhile);
      if (vectors == 2)
        multiply_tile(TILE_ROWS, 2, pair, rows + row, columns, tile, stride, meanwhile);
      if (vectors == 1)
        multiply_tile(TILE_ROWS, 1, pair, rows + row, columns, tile, stride, meanwhile);
    }
    strips -= vectors;
    columns += vectors * STRIP;
    out += vectors * LANES;
  }
}

static void multiply_panels(const panel_pair *pair, const gs_block *block, errands *meanwhile) {
  int64_t height = gs_span(block->rows), width = gs_span(block->columns), stride = block->stride;
  bool triangle = gs_on_diagonal(block);
  real *out = block->values;
  for (int64_t row = 0; row < height; row += GRAIN)
    multiply_band(pair, pair->rows + row / LANES * STRIP, gs_min(height - row, GRAIN),
                  gs_ceil_div(triangle ? gs_min(width, row + GRAIN) : width, LANES),
                  out + row * stride, stride, meanwhile);
}

/* No more than multiply_panels will compute, and at least 1. */
static int64_t count_tiles(const gs_block *block) {
  int64_t height = gs_span(block->rows), bands = gs_ceil_div(height, TILE_ROWS);
  int64_t strips = gs_ceil_div(gs_span(block->columns), LANES);
  if (strips == 1) return gs_ceil_div(height, GRAIN);
  int64_t tiles = bands * strips / TILE_VECTORS;
  return gs_max(gs_on_diagonal(block) ? tiles / 2 + bands / 4 : tiles, bands - 1 + (bands == 1));
}
