/* Weighted sums of a batch's vectors, for the mean and for b. */
#pragma once

#include "kernels/cpu/gram/gather.h"
#include "kernels/cpu/gram/point_parts.h"

/* Four running sums hide the latency of the additions, and round less than one would. */
static inline vec sum_strip(const real *strip, int64_t terms, const real *factors) {
  vec sums[4] = {0};
  int64_t term = 0;
  for (; term + 4 <= terms; term += 4) {
    UNROLLED for (int chain = 0; chain < 4; chain++) sums[chain] +=
        factors[term + chain] * load(strip + (term + chain) * SIMD_WIDTH);
  }
  for (; term < terms; term++) sums[0] += factors[term] * load(strip + term * SIMD_WIDTH);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

static inline void add_strips(const real *panel, int64_t terms, gs_range dims, const real *factors,
                              double *sums) {
  for (int64_t at = dims.begin; at < dims.end; at += SIMD_WIDTH, panel += STRIP) {
    vec sum = sum_strip(panel, terms, factors);
    for (int element = 0; element < SIMD_WIDTH; element++) sums[at + element] += sum[element];
  }
}

static void sum_panel(const gs_batch *batch, gs_range entries, gs_range dims, const real *factors,
                      real *panel, double *sums) {
  const gsyrk_problem *p = batch->problem;
  int64_t terms = gather_outer(batch, entries, dims, panel);
  /* Prefetches within this list only, since `multiply` prefetches the start of the next. */
  gs_range next = gs_subrange(batch->entries, entries.end, GS_PANEL_TERMS);
  list_prefetcher prefetcher;
  start_prefetching(&prefetcher, p, next, dims, 1);
  prefetch_step(&prefetcher);
  add_strips(panel, terms, dims, factors, sums);
}

static void sum_vectors(const gs_batch *batch, gs_range entries, const void *factors,
                        double constant, void *panels, double *sums) {
  if (has_points(batch)) {
    sum_point_vectors(batch, entries, factors, constant, panels, sums);
    return;
  }
  gs_range dims = {0, batch->problem->dim};
  real kept[GS_PANEL_TERMS];
  for (int term = 0; term < GS_PANEL_TERMS; term++) kept[term] = (real)constant;
  memset(sums, 0, gs_round_up(dims.end, SIMD_WIDTH) * sizeof *sums);
  for (int64_t entry = entries.begin; entry < entries.end; entry += GS_PANEL_TERMS) {
    gs_range panel = gs_subrange(entries, entry, GS_PANEL_TERMS);
    if (factors) gather_factors(batch->problem, panel, factors, kept);
    for (int64_t at = 0; at < dims.end; at += GS_SUBMATRIX_SIDE)
      sum_panel(batch, panel, gs_subrange(dims, at, GS_SUBMATRIX_SIDE), kept, panels, sums);
  }
}
