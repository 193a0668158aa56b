/* Sums over panels: the matrix, in register tiles, and weighted sums of the vectors. */
#pragma once

#include "kernels/cpu/gather.h"

/* A tile's sums, a term's vectors and one broadcast value fill the registers: 32 or 16 of them. */
enum { TILE_ROWS = GS_VECTOR_BYTES == 64 ? 8 : 4, TILE_VECTORS = 3 };
enum { GRAIN = LANES > TILE_ROWS ? LANES : TILE_ROWS };

typedef struct panel_pair {
  const real *rows, *columns;
  int64_t terms;
  bool first; /* of its part: the block holds nothing yet */
} panel_pair;

SPECIALIZED void multiply_tile(int vectors, const panel_pair *pair, const real *rows,
                               const real *columns, real *out, int64_t stride) {
  vec sums[TILE_ROWS][TILE_VECTORS] = {0};
  for (int64_t at = 0; at < pair->terms * LANES; at += LANES) {
    vec term[TILE_VECTORS];
    UNROLLED for (int64_t v = 0; v < vectors; v++) term[v] = load(columns + v * STRIP + at);
    UNROLLED for (int64_t row = 0; row < TILE_ROWS; row++) {
      real factor = rows[row / LANES * STRIP + row % LANES + at];
      UNROLLED for (int v = 0; v < vectors; v++) sums[row][v] += factor * term[v];
    }
  }
  bool first = pair->first;
  UNROLLED for (int row = 0; row < TILE_ROWS; row++, out += stride) {
    UNROLLED for (int64_t v = 0; v < vectors; v++)
        store(out + v * LANES, first ? sums[row][v] : sums[row][v] + load(out + v * LANES));
  }
}

/* TILE_ROWS rows, `strips` vectors wide. */
static void multiply_band(const panel_pair *pair, const real *rows, int64_t strips, real *out,
                          int64_t stride, lookahead *ahead) {
  const real *columns = pair->columns;
  while (strips > 0) {
    look_ahead(ahead);
    /* A tile one vector wide has too few sums to hide the latency: take four as two and two. */
    int64_t vectors = strips == 4 ? 2 : gs_min(strips, TILE_VECTORS);
    if (vectors == 3) multiply_tile(3, pair, rows, columns, out, stride);
    if (vectors == 2) multiply_tile(2, pair, rows, columns, out, stride);
    if (vectors == 1) multiply_tile(1, pair, rows, columns, out, stride);
    strips -= vectors;
    columns += vectors * STRIP;
    out += vectors * LANES;
  }
}

static void multiply_panels(const panel_pair *pair, const gs_block *block, lookahead *ahead) {
  for (int64_t row = 0; row < gs_span(block->rows); row += TILE_ROWS) {
    int64_t width = gs_span(block->columns);
    if (gs_on_diagonal(block)) width = gs_min(width, row + TILE_ROWS);
    multiply_band(pair, pair->rows + row / LANES * STRIP + row % LANES, gs_ceil_div(width, LANES),
                  (real *)block->values + row * block->stride, block->stride, ahead);
  }
}

/* No more than multiply_panels will compute, and at least 1. */
static int64_t count_tiles(const gs_block *block) {
  int64_t bands = gs_ceil_div(gs_span(block->rows), TILE_ROWS);
  int64_t tiles = bands * gs_ceil_div(gs_span(block->columns), LANES) / TILE_VECTORS;
  return gs_max(gs_on_diagonal(block) ? tiles / 2 : tiles, bands);
}

static void weigh_panel(const real *panel, int64_t terms, int64_t width, const real *weights,
                        real *weighted) {
  for (int64_t strip = 0; strip < gs_ceil_div(width, LANES); strip++)
    for (int64_t term = 0; term < terms; term++) {
      int64_t at = strip * STRIP + term * LANES;
      store(weighted + at, weights[term] * load(panel + at));
    }
}

static panel_pair gather_pair(const gs_batch *batch, gs_range terms, const gs_block *block,
                              real *panels) {
  const gsyrk_problem *p = batch->problem;
  int64_t (*gather)(const gs_batch *, gs_range, gs_range, real *) =
      p->form == GSYRK_INNER ? gather_inner : gather_outer;
  real *second = panels + GS_PANEL_VALUES;
  panel_pair pair = {panels, panels, gather(batch, terms, block->columns, panels), false};
  if (!gs_on_diagonal(block)) {
    gather(batch, terms, block->rows, second);
    pair.rows = second;
  }
  if (p->weights) {
    real weights[GS_PANEL_TERMS] = {0};
    gather_factors(p, terms, p->weights, weights);
    weigh_panel(pair.rows, pair.terms, gs_span(block->rows), weights, second);
    pair.rows = second;
  }
  return pair;
}

static inline gs_range shifted(gs_range range, int64_t by) {
  return (gs_range){range.begin + by, range.end + by};
}

/* What the panel after this one reads, be it of this batch or of the next. */
static lookahead plan_next_panel(const gs_batch *batch, gs_range terms, const gs_block *block,
                                 gs_bytes output) {
  const gsyrk_problem *p = batch->problem;
  gs_range entries = shifted(terms, GS_PANEL_TERMS), dims = block->columns;
  if (p->form == GSYRK_INNER) {
    bool last = terms.end == p->dim;
    entries = shifted(block->columns, last ? batch->entries.end : batch->entries.begin);
    dims = gs_piece((gs_range){0, p->dim}, last ? 0 : terms.end, GS_PANEL_TERMS);
  }
  return plan_lookahead(p, entries, dims, output, count_tiles(block));
}

static void multiply(const gs_batch *batch, gs_range terms, const gs_block *block, void *panels,
                     gs_bytes upcoming) {
  gs_range panel = {terms.begin, terms.begin};
  do { /* at least once: an empty sum is zero */
    panel = gs_piece(terms, panel.end, GS_PANEL_TERMS);
    panel_pair pair = gather_pair(batch, panel, block, panels);
    pair.first = panel.begin == terms.begin;
    lookahead ahead =
        plan_next_panel(batch, panel, block, panel.end == terms.end ? upcoming : (gs_bytes){0});
    multiply_panels(&pair, block, &ahead);
  } while (panel.end < terms.end);
}

/* Four chains hide the latency of the additions, and round less than one. */
static inline vec combine_strip(const real *strip, int64_t terms, const real *factors) {
  vec sums[4] = {0};
  int64_t term = 0;
  for (; term + 4 <= terms; term += 4) {
    UNROLLED for (int chain = 0; chain < 4; chain++) sums[chain] +=
        factors[term + chain] * load(strip + (term + chain) * LANES);
  }
  for (; term < terms; term++) sums[0] += factors[term] * load(strip + term * LANES);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

static void combine_panel(const gs_batch *batch, gs_range entries, gs_range dims,
                          const real *factors, real *panel, double *sums) {
  const gsyrk_problem *p = batch->problem;
  int64_t terms = gather_outer(batch, entries, dims, panel);
  /* Within the list only: `multiply` fetches the start of the next. */
  gs_range next = gs_piece(batch->entries, entries.end, GS_PANEL_TERMS);
  lookahead ahead = plan_lookahead(p, next, dims, (gs_bytes){0}, 1);
  look_ahead(&ahead);
  for (int64_t at = dims.begin; at < dims.end; at += LANES, panel += STRIP) {
    vec sum = combine_strip(panel, terms, factors);
    for (int lane = 0; lane < LANES; lane++) sums[at + lane] += sum[lane];
  }
}

static void combine(const gs_batch *batch, gs_range entries, const void *factors, double constant,
                    void *panels, double *sums) {
  gs_range dims = {0, batch->problem->dim};
  real kept[GS_PANEL_TERMS];
  for (int term = 0; term < GS_PANEL_TERMS; term++) kept[term] = (real)constant;
  memset(sums, 0, gs_round_up(dims.end, LANES) * sizeof *sums);
  for (int64_t entry = entries.begin; entry < entries.end; entry += GS_PANEL_TERMS) {
    gs_range panel = gs_piece(entries, entry, GS_PANEL_TERMS);
    if (factors) gather_factors(batch->problem, panel, factors, kept);
    for (int64_t at = 0; at < dims.end; at += GS_BLOCK_SIDE)
      combine_panel(batch, panel, gs_piece(dims, at, GS_BLOCK_SIDE), kept, panels, sums);
  }
}
