/* The outer form of up to four dimensions, as in point clouds. The whole matrix stays in
 * registers, and each vector goes straight from the source into it, with no panel.
 */
#pragma once

#include "kernels/cpu/gather.h"

enum { TINY_SIDE = LANES < 4 ? LANES : 4 };

static inline bool is_tiny(const gs_batch *batch) {
  const gsyrk_problem *p = batch->problem;
  return p->form == GSYRK_OUTER && p->dim <= TINY_SIDE && batch->count > 0;
}

SPECIALIZED void add_tiny_panel(gsyrk_type type, const gsyrk_problem *p, const reader *from,
                                gs_range entries, vec totals[TINY_SIDE]) {
  const real *weights = p->weights;
  int64_t fetched_end = is_worth_fetching(p) ? p->entries - GS_PANEL_TERMS : 0;
  vec sums[TINY_SIDE] = {0};
  for (int64_t entry = entries.begin; entry < entries.end; entry++) {
    if (entry < fetched_end) {
      uintptr_t later =
          (uintptr_t)from->first + gs_vector_offset(p, gs_stored_index(p, entry + GS_PANEL_TERMS));
      prefetch(later);
      prefetch(later + LANES * gs_type_size(type) - 1);
    }
    int64_t stored = gs_stored_index(p, entry);
    if (stored == p->pad) continue;
    vec values = centered(
        from, 0,
        load_first_as(type, from->first + gs_vector_offset(p, stored), p->dim, from->limit));
    vec factors = weights ? weights[entry] * values : values;
    UNROLLED for (int row = 0; row < TINY_SIDE; row++) sums[row] += factors[row] * values;
  }
  UNROLLED for (int row = 0; row < TINY_SIDE; row++) totals[row] += sums[row];
}

SPECIALIZED void multiply_tiny_as(gsyrk_type type, const gs_batch *batch, gs_range entries,
                                  const gs_block *block) {
  reader from = open_reader(batch, block->columns);
  vec totals[TINY_SIDE] = {0};
  for (int64_t entry = entries.begin; entry < entries.end; entry += GS_PANEL_TERMS)
    add_tiny_panel(type, batch->problem, &from, gs_piece(entries, entry, GS_PANEL_TERMS), totals);
  UNROLLED for (int row = 0; row < TINY_SIDE; row++)
      store((real *)block->values + row * block->stride, totals[row]);
}

static void multiply_tiny(const gs_batch *batch, gs_range entries, const gs_block *block) {
  WITH_TYPE(batch->problem->source_type, multiply_tiny_as, batch, entries, block);
}
