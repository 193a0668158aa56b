/* Weighted sums of vectors: the mean, and the right-hand side. */
#pragma once

#include "kernels/cpu/gather.h"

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
  lookahead ahead;
  start_lookahead(&ahead, p, next, dims, 1);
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
