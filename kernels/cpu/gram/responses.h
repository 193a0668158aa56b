/* The right-hand sides of weighted least squares: b = sum(w y x) / d, for several responses y. */
#pragma once

#include "kernels/cpu/common/response_rows.h"
#include "kernels/cpu/gram/gather.h"

/* One panel's vectors and responses. */
typedef struct response_panel {
  response_rows y;
  real weights[GS_PANEL_TERMS]; /* w / d */
  bool first;                   /* its sums replace b, and are not added to it */
} response_panel;

/* Sums one strip for `height` responses, from `first` on. */
SPECIALIZED void sum_response_tile(int height, const response_panel *panel, const real *strip,
                                   int64_t first, bool prefetches, real *out, int64_t stride) {
  vec sums[8] = {0};
  for (int64_t term = 0; term < panel->y.count; term++) {
    if (prefetches) prefetch_response(&panel->y, term);
    vec values = panel->weights[term] * load(strip + term * SIMD_WIDTH);
    UNROLLED for (int row = 0; row < height; row++) sums[row] +=
        panel->y.rows[term][first + row] * values;
  }
  UNROLLED for (int row = 0; row < height; row++, out += stride)
      store(out, panel->first ? sums[row] : sums[row] + load(out));
}

static void sum_response_strip(const response_panel *panel, const real *strip, int64_t left,
                               const gs_submatrix *sums) {
  int64_t stride = sums->stride;
  for (int64_t first = sums->rows.begin, height = 8; first < sums->rows.end; first += height) {
    while (height > sums->rows.end - first) height /= 2;
    real *out = (real *)sums->values + (first - sums->rows.begin) * stride + left;
    bool prefetches = first == 0 && left == 0;
    if (height == 8) sum_response_tile(8, panel, strip, first, prefetches, out, stride);
    if (height == 4) sum_response_tile(4, panel, strip, first, prefetches, out, stride);
    if (height == 2) sum_response_tile(2, panel, strip, first, prefetches, out, stride);
    if (height == 1) sum_response_tile(1, panel, strip, first, prefetches, out, stride);
  }
}

static void sum_responses(const gs_batch *batch, gs_range entries, const gs_submatrix *sums,
                          void *panels) {
  const gsyrk_problem *p = batch->problem;
  response_panel panel;
  for (int64_t entry = entries.begin; entry < entries.end; entry += GS_PANEL_TERMS) {
    gs_range some = gs_subrange(entries, entry, GS_PANEL_TERMS);
    panel.first = entry == entries.begin;
    find_responses(p, some, &panel.y);
    for (int term = 0; term < GS_PANEL_TERMS; term++) panel.weights[term] = 1;
    if (p->weights) gather_factors(p, some, p->weights, panel.weights);
    for (int term = 0; term < GS_PANEL_TERMS; term++) panel.weights[term] /= (real)batch->divisor;
    for (int64_t at = 0; at < sums->columns.end; at += GS_SUBMATRIX_SIDE) {
      gs_range dims = gs_subrange(sums->columns, at, GS_SUBMATRIX_SIDE);
      gather_outer(batch, some, dims, panels);
      for (int64_t left = 0; left < gs_count(dims); left += SIMD_WIDTH)
        sum_response_strip(&panel, (real *)panels + left / SIMD_WIDTH * STRIP, at + left, sums);
    }
  }
}
