/* A block of the matrix, summed panel by panel. */
#pragma once

#include "kernels/cpu/tiles.h"
#include "kernels/cpu/tiny.h"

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
SPECIALIZED void fetch_next_panel(lookahead *ahead, const gs_batch *batch, gs_range terms,
                                  const gs_block *block, int64_t tiles) {
  const gsyrk_problem *p = batch->problem;
  gs_range entries = shifted(terms, GS_PANEL_TERMS), dims = block->columns;
  if (p->form == GSYRK_INNER) {
    bool last = terms.end == p->dim;
    entries = shifted(block->columns, last ? batch->entries.end : batch->entries.begin);
    dims = gs_piece((gs_range){0, p->dim}, last ? 0 : terms.end, GS_PANEL_TERMS);
  }
  start_lookahead(ahead, p, entries, dims, tiles);
}

static void multiply(const gs_batch *batch, gs_range terms, const gs_block *block, void *panels,
                     gs_outbox *outbox) {
  if (is_tiny(batch)) {
    multiply_tiny(batch, terms, block);
    return;
  }
  int64_t tiles = count_tiles(block);
  int64_t lines = outbox && outbox->bytes ? outbox->bytes / GS_CACHE_LINE / tiles + 1 : 0;
  errands meanwhile;
  meanwhile.outbox = outbox;
  gs_range panel = {terms.begin, terms.begin};
  do { /* at least once: an empty sum is zero */
    panel = gs_piece(terms, panel.end, GS_PANEL_TERMS);
    panel_pair pair = gather_pair(batch, panel, block, panels);
    pair.first = panel.begin == terms.begin;
    meanwhile.lines_per_tile = gs_min(lines, pair.terms);
    fetch_next_panel(&meanwhile.ahead, batch, panel, block, tiles);
    multiply_panels(&pair, block, &meanwhile);
  } while (panel.end < terms.end);
}
