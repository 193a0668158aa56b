/* The right-hand sides of weighted least squares: sums of w y x, for several responses y. */
#pragma once

#include "kernels/cpu/common/response_rows.h"
#include "kernels/cpu/gram/gather.h"

/* Sets the sums to those of a panel of some dimensions, or adds to them. */
static void sum_response_panel(const gsyrk_problem *p, gs_range entries, const response_rows *y,
                               const real *panel, gs_range dims, bool add,
                               const gs_submatrix *sums) {
  const real *terms[GS_PANEL_TERMS];
  real weights[GS_PANEL_TERMS];
  for (int term = 0; term < GS_PANEL_TERMS; term++) terms[term] = panel + term * SIMD_WIDTH;
  if (p->weights) gather_factors(p, entries, p->weights, weights);
  for (int64_t left = 0; left < gs_count(dims); left += SIMD_WIDTH)
    sum_response_columns(y, terms, p->weights ? weights : NULL, sums->rows,
                         left / SIMD_WIDTH * STRIP, add, (real *)sums->values + dims.begin + left,
                         sums->stride);
}

static void sum_responses(const gs_batch *batch, gs_range entries, const gs_submatrix *sums,
                          void *panels) {
  for (int64_t entry = entries.begin; entry < entries.end; entry += GS_PANEL_TERMS) {
    gs_range some = gs_subrange(entries, entry, GS_PANEL_TERMS);
    response_rows y;
    find_responses(batch->problem, some, &y);
    for (int64_t at = 0; at < sums->columns.end; at += GS_SUBMATRIX_SIDE) {
      gs_range dims = gs_subrange(sums->columns, at, GS_SUBMATRIX_SIDE);
      gather_outer(batch, some, dims, panels);
      sum_response_panel(batch->problem, some, &y, panels, dims, entry > entries.begin, sums);
    }
  }
}

/* The same from a panel of all the dimensions that has been gathered for G. */
static void add_to_responses(const gs_batch *batch, gs_range entries, const real *panel) {
  response_rows y;
  find_responses(batch->problem, entries, &y);
  sum_response_panel(batch->problem, entries, &y, panel, batch->response_sums->columns,
                     entries.begin > batch->entries.begin, batch->response_sums);
}
