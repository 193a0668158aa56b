/* The right-hand sides of weighted least squares: sums of w y x, for several responses y. */
#pragma once

#include "kernels/cpu/common/response_rows.h"
#include "kernels/cpu/gram/gather.h"

static void sum_responses(const gs_batch *batch, gs_range entries, const gs_submatrix *sums,
                          void *panels) {
  const gsyrk_problem *p = batch->problem;
  const real *terms[GS_PANEL_TERMS];
  real weights[GS_PANEL_TERMS] = {0};
  for (int term = 0; term < GS_PANEL_TERMS; term++)
    terms[term] = (real *)panels + term * SIMD_WIDTH;
  for (int64_t entry = entries.begin; entry < entries.end; entry += GS_PANEL_TERMS) {
    gs_range some = gs_subrange(entries, entry, GS_PANEL_TERMS);
    response_rows y;
    find_responses(p, some, &y);
    if (p->weights) gather_factors(p, some, p->weights, weights);
    for (int64_t at = 0; at < sums->columns.end; at += GS_SUBMATRIX_SIDE) {
      gs_range dims = gs_subrange(sums->columns, at, GS_SUBMATRIX_SIDE);
      gather_outer(batch, some, dims, panels);
      for (int64_t left = 0; left < gs_count(dims); left += SIMD_WIDTH)
        sum_response_columns(&y, terms, p->weights ? weights : NULL, sums->rows,
                             left / SIMD_WIDTH * STRIP, entry > entries.begin,
                             (real *)sums->values + at + left, sums->stride);
    }
  }
}
