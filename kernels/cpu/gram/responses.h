/* The right-hand sides of weighted least squares: b = sum(w y x) / d, for several responses y. */
#pragma once

#include "kernels/cpu/gram/gather.h"

/* The responses whose sums are in registers together. */
enum { RESPONSE_TILE = 8 };

/* Sets a row of `factors` to w y / d for each entry that is not padding. */
static void gather_responses(const gs_batch *batch, gs_range entries, gs_range responses,
                             real factors[GS_PANEL_TERMS][GS_RESPONSE_ROWS]) {
  const gsyrk_problem *p = batch->problem;
  const real *weights = p->weights, *all = p->response;
  const char *limit = (const char *)(all + p->vectors * p->responses);
  int64_t count = gs_count(responses), term = 0;
  for (int64_t entry = entries.begin; entry < entries.end; entry++) {
    int64_t stored = gs_stored_index(p, entry);
    if (stored == p->pad) continue;
    const real *y = all + (stored - p->index_base) * p->responses + responses.begin;
    real weight = (weights ? weights[entry] : 1) / (real)batch->divisor;
    for (int64_t at = 0; at < count; at += SIMD_WIDTH)
      store(factors[term] + at, weight * load_first_as(REAL_TYPE, (const char *)(y + at),
                                                       gs_min(count - at, SIMD_WIDTH), limit));
    term++;
  }
}

/* Sums one strip of a panel, for `height` responses. */
SPECIALIZED void sum_response_tile(int height, const real *strip, int64_t terms,
                                   const real *factors, bool first, real *out, int64_t stride) {
  vec sums[RESPONSE_TILE] = {0};
  for (int64_t term = 0; term < terms; term++) {
    vec values = load(strip + term * SIMD_WIDTH);
    UNROLLED for (int row = 0; row < height; row++) sums[row] +=
        factors[term * GS_RESPONSE_ROWS + row] * values;
  }
  UNROLLED for (int row = 0; row < height; row++, out += stride)
      store(out, first ? sums[row] : sums[row] + load(out));
}

static void sum_response_panel(const real *panel, int64_t terms, gs_range dims, const real *factors,
                               bool first, const gs_submatrix *sums) {
  int64_t count = gs_count(sums->rows), stride = sums->stride;
  for (int64_t at = dims.begin; at < dims.end; at += SIMD_WIDTH, panel += STRIP)
    for (int64_t row = 0; row < count; row += RESPONSE_TILE) {
      real *out = (real *)sums->values + row * stride + at;
      if (count - row > RESPONSE_TILE / 2)
        sum_response_tile(RESPONSE_TILE, panel, terms, factors + row, first, out, stride);
      else
        sum_response_tile(RESPONSE_TILE / 2, panel, terms, factors + row, first, out, stride);
    }
}

static void sum_responses(const gs_batch *batch, gs_range entries, const gs_submatrix *sums,
                          void *panels) {
  real factors[GS_PANEL_TERMS][GS_RESPONSE_ROWS] __attribute__((aligned(GS_CACHE_LINE))) = {0};
  for (int64_t entry = entries.begin; entry < entries.end; entry += GS_PANEL_TERMS) {
    gs_range panel = gs_subrange(entries, entry, GS_PANEL_TERMS);
    gather_responses(batch, panel, sums->rows, factors);
    for (int64_t at = 0; at < sums->columns.end; at += GS_SUBMATRIX_SIDE) {
      gs_range dims = gs_subrange(sums->columns, at, GS_SUBMATRIX_SIDE);
      int64_t terms = gather_outer(batch, panel, dims, panels);
      sum_response_panel(panels, terms, dims, factors[0], entry == entries.begin, sums);
    }
  }
}
