/* Summing a submatrix of a batch's products, one panel of terms after another. */
#pragma once

#include "kernels/cpu/gram/point_parts.h"
#include "kernels/cpu/gram/responses.h"
#include "kernels/cpu/gram/tiles.h"
#include "kernels/cpu/gram/tiny.h"
#include "kernels/cpu/gram/vector_sum.h"

static void apply_weights(const real *panel, int64_t terms, int64_t width, const real *weights,
                          real *weighted) {
  for (int64_t strip = 0; strip < gs_ceil_div(width, SIMD_WIDTH); strip++)
    for (int64_t term = 0; term < terms; term++) {
      int64_t at = strip * STRIP + term * SIMD_WIDTH;
      store(weighted + at, weights[term] * load(panel + at));
    }
}

/* The factors of the `kept` entries that are not padding: where they lie, or else copied. */
static inline const real *factors_of(const gsyrk_problem *p, gs_range entries, int64_t kept,
                                     const real *all, real copy[GS_PANEL_TERMS]) {
  if (kept == gs_count(entries)) return all + entries.begin;
  gather_factors(p, entries, all, copy);
  return copy;
}

static void add_to_rhs(const gs_batch *batch, gs_range entries, const panel_pair *pair) {
  const gsyrk_problem *p = batch->problem;
  real copy[GS_PANEL_TERMS];
  for (int64_t term = 0; !p->rhs && term < pair->terms; term++) copy[term] = (real)p->rhs_value;
  add_strips(pair->columns, pair->terms, (gs_range){0, p->dim},
             p->rhs ? factors_of(p, entries, pair->terms, p->rhs, copy) : copy, batch->rhs_sums);
}

/* On the diagonal, and without weights, one panel serves for both the rows and the columns. */
static panel_pair gather_pair(const gs_batch *batch, gs_range terms, const gs_submatrix *submatrix,
                              real *panels) {
  const gsyrk_problem *p = batch->problem;
  int64_t (*gather)(const gs_batch *, gs_range, gs_range, real *) =
      p->form == GSYRK_INNER ? gather_inner : gather_outer;
  real *second = panels + GS_PANEL_VALUES;
  panel_pair pair = {panels, panels, gather(batch, terms, submatrix->columns, panels), false};
  if (!gs_on_diagonal(submatrix)) {
    gather(batch, terms, submatrix->rows, second);
    pair.rows = second;
  }
  if (p->weights) {
    real copy[GS_PANEL_TERMS];
    const real *weights = factors_of(p, terms, pair.terms, p->weights, copy);
    apply_weights(pair.rows, pair.terms, gs_count(submatrix->rows), weights, second);
    pair.rows = second;
  }
  return pair;
}

static inline gs_range shifted(gs_range range, int64_t by) {
  return (gs_range){range.begin + by, range.end + by};
}

/* Starts to prefetch the panel after `terms`, which may be the first of the next batch. */
SPECIALIZED void prefetch_next_panel(list_prefetcher *prefetcher, const gs_batch *batch,
                                     gs_range terms, const gs_submatrix *submatrix, int64_t tiles) {
  const gsyrk_problem *p = batch->problem;
  gs_range entries = shifted(terms, GS_PANEL_TERMS), dims = submatrix->columns;
  if (p->form == GSYRK_INNER) {
    bool last = terms.end == p->dim;
    entries = shifted(submatrix->columns, last ? batch->entries.end : batch->entries.begin);
    dims = gs_subrange((gs_range){0, p->dim}, last ? 0 : terms.end, GS_PANEL_TERMS);
  }
  start_prefetching(prefetcher, p, entries, dims, tiles);
}

static void multiply(const gs_batch *batch, gs_range terms, const gs_submatrix *submatrix,
                     void *panels, gs_pending_copy *pending) {
  if (has_points(batch)) {
    multiply_points(batch, terms, submatrix, panels);
    return;
  }
  if (is_tiny(batch)) {
    multiply_tiny(batch, terms, submatrix);
    return;
  }
  int64_t tiles = count_tiles(submatrix);
  int64_t lines = pending && pending->bytes ? pending->bytes / GS_CACHE_LINE / tiles + 1 : 0;
  memory_traffic traffic;
  traffic.pending = pending;
  gs_range panel = {terms.begin, terms.begin};
  do { /* at least once: an empty sum is zero */
    panel = gs_subrange(terms, panel.end, GS_PANEL_TERMS);
    panel_pair pair = gather_pair(batch, panel, submatrix, panels);
    if (batch->rhs_sums) add_to_rhs(batch, panel, &pair);
    if (batch->response_sums) add_to_responses(batch, panel, pair.columns);
    pair.first = panel.begin == terms.begin;
    traffic.lines_per_tile = gs_min(lines, pair.terms);
    prefetch_next_panel(&traffic.prefetcher, batch, panel, submatrix, tiles);
    multiply_panels(&pair, submatrix, &traffic);
  } while (panel.end < terms.end);
}
