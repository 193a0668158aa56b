/* The outer form of vectors that fit one register, as in point clouds. The whole matrix stays in
 * registers, and each vector goes straight from the source into it, with no panel.
 */
#pragma once

#include "kernels/cpu/gather.h"

/* Beyond these, a shuffle for each row costs more than a panel does. */
enum { FEW_ROWS = LANES < 4 ? LANES : 4, MOST_ROWS = LANES < 8 ? LANES : 8 };

typedef struct tiny_kind {
  int rows;
  bool plain;
} tiny_kind;

/* Whole vectors of reals, taken as they are. A row's factor is then a load, and not a shuffle. */
static inline bool is_plain(const gsyrk_problem *p) {
  return p->dim == LANES && p->source_type == REAL_TYPE && !p->weights && !p->centering;
}

static inline bool is_tiny(const gs_batch *batch) {
  const gsyrk_problem *p = batch->problem;
  return p->form == GSYRK_OUTER && (p->dim <= MOST_ROWS || is_plain(p)) && batch->count > 0;
}

SPECIALIZED void add_tiny_term(gsyrk_type type, tiny_kind kind, const reader *from,
                               const char *vector, const real *weight, vec sums[LANES]) {
  if (kind.plain) {
    const real *values = (const real *)vector;
    UNROLLED for (int row = 0; row < LANES; row++) sums[row] += values[row] * load(values);
    return;
  }
  vec values =
      centered(from, 0, load_first_as(type, vector, from->whole + from->rest, from->limit));
  vec factors = weight ? *weight * values : values;
  UNROLLED for (int row = 0; row < kind.rows; row++) sums[row] += factors[row] * values;
}

SPECIALIZED void add_tiny_panel(gsyrk_type type, tiny_kind kind, gsyrk_problem problem,
                                const reader *from, gs_range entries, vec sums[LANES]) {
  problem.source_type = type; /* a copy, whose fields can stay in registers */
  const gsyrk_problem *p = &problem;
  const real *weights = p->weights;
  int64_t fetched_end = is_worth_fetching(p) ? p->entries - GS_PANEL_TERMS : 0;
  for (int64_t entry = entries.begin; entry < entries.end; entry++) {
    if (entry < fetched_end) {
      uintptr_t later =
          (uintptr_t)from->first + gs_vector_offset(p, gs_stored_index(p, entry + GS_PANEL_TERMS));
      prefetch(later);
      prefetch(later + LANES * gs_type_size(type) - 1);
    }
    int64_t stored = gs_stored_index(p, entry);
    if (stored != p->pad)
      add_tiny_term(type, kind, from, from->first + gs_vector_offset(p, stored),
                    weights ? weights + entry : NULL, sums);
  }
}

SPECIALIZED void multiply_tiny_as(gsyrk_type type, tiny_kind kind, const gs_batch *batch,
                                  gs_range entries, const gs_block *block) {
  reader from = open_reader(batch, block->columns);
  for (int64_t entry = entries.begin; entry < entries.end; entry += GS_PANEL_TERMS) {
    vec sums[LANES] = {0};
    add_tiny_panel(type, kind, *batch->problem, &from, gs_piece(entries, entry, GS_PANEL_TERMS),
                   sums);
    real *out = block->values;
    int64_t stride = block->stride;
    UNROLLED for (int row = 0; row < kind.rows; row++, out += stride)
        store(out, entry == entries.begin ? sums[row] : sums[row] + load(out));
  }
}

static void multiply_tiny(const gs_batch *batch, gs_range entries, const gs_block *block) {
  const gsyrk_problem *p = batch->problem;
  if (is_plain(p))
    multiply_tiny_as(REAL_TYPE, (tiny_kind){LANES, true}, batch, entries, block);
  else if (p->dim <= FEW_ROWS)
    WITH_TYPE(p->source_type, multiply_tiny_as, (tiny_kind){FEW_ROWS, false}, batch, entries,
              block);
  else
    WITH_TYPE(p->source_type, multiply_tiny_as, (tiny_kind){MOST_ROWS, false}, batch, entries,
              block);
}
