/* Summing the products and b of a batch with a small side, in one pass over its vectors. */
#pragma once

#include "kernels/cpu/common/response_rows.h"
#include "kernels/cpu/solve/entries.h"
#include "kernels/cpu/solve/kernels.h"
#include "kernels/cpu/solve/row_products.h"

/* The most rows whose sums fit in registers, beside b and one term. */
enum { MOST_TILE_ROWS = GS_VECTOR_BYTES == 64 ? 16 : 12 };
/* The outer form prefetches the vector that is this many entries ahead. */
enum { PREFETCH_DISTANCE = 48 };

/* Up to GS_PANEL_TERMS entries of the outer form, without the padding. */
typedef struct outer_panel {
  int64_t terms;
  const real *vectors[GS_PANEL_TERMS]; /* in the source, or in a copy */
  const real *weights, *rhs;           /* the weights may be null */
  bool add;                            /* to the sums of earlier panels */
  bool stores_b;                       /* b comes from rhs, and not from responses */
  /* Each term prefetches one of these vectors, from its first byte to `last_byte`. */
  int64_t later_count, last_byte;
  uintptr_t later[GS_PANEL_TERMS];
} outer_panel;

/* The values that the tiles read from each vector. Those past the side reach no sum that is used.
 */
static inline int64_t values_read(int64_t side) { return round_up_to_simd(round_up_to_quad(side)); }

SPECIALIZED void prefetch_later_vector(const outer_panel *panel, int64_t at) {
  prefetch(panel->later[at]);
  if (sizeof(real) == sizeof(double)) prefetch(panel->later[at] + panel->last_byte / 2);
  prefetch(panel->later[at] + panel->last_byte);
}

SPECIALIZED void put(real *to, vec values, bool add) {
  store(to, add ? load(to) + values : values);
}

/* Sums one SIMD vector of columns, for `height` rows. The last tile of those columns stores b. */
SPECIALIZED void sum_outer_tile(int height, const outer_panel *panel, int64_t top, int64_t left,
                                bool last, matrix slot) {
  vec sums[MOST_TILE_ROWS], b = {0};
  UNROLLED for (int row = 0; row < height; row++) sums[row] = (vec){0};
  int64_t fetched = top == 0 && left == 0 ? panel->later_count : 0;
  for (int64_t term = 0; term < panel->terms; term++) {
    if (term < fetched) prefetch_later_vector(panel, term);
    const real *factors = panel->vectors[term] + top;
    vec values = load(panel->vectors[term] + left);
    b += panel->rhs[term] * values;
    if (panel->weights) values *= panel->weights[term];
    UNROLLED for (int row = 0; row < height; row++) sums[row] += factors[row] * values;
  }
  UNROLLED for (int row = 0; row < height; row++)
      put(row_at(slot, top + row) + left, sums[row], panel->add);
  if (last && panel->stores_b) put(row_at(slot, GS_MAX_GROUP_SIDE) + left, b, panel->add);
}

static inline void sum_outer_panel(const outer_panel *panel, int64_t side, matrix slot) {
  for (int64_t at = panel->terms; at < panel->later_count; at++) prefetch_later_vector(panel, at);
  int64_t end = round_up_to_quad(side);
  for (int64_t left = 0; left < side; left += SIMD_WIDTH)
    for (int64_t top = left & -QUAD, height; top < end; top += height) {
      height = end - top > MOST_TILE_ROWS ? 8 : end - top;
      bool last = top + height == end;
      if (height == 4) sum_outer_tile(4, panel, top, left, last, slot);
      if (height == 8) sum_outer_tile(8, panel, top, left, last, slot);
      if (height == 12) sum_outer_tile(12, panel, top, left, last, slot);
      if (height > 12) sum_outer_tile(MOST_TILE_ROWS, panel, top, left, last, slot);
    }
}

/* Points the panel at the vectors in the source, and at those to prefetch. Returns false if they
   need a conversion or a centre, if an index is out of range, or if a vector is so near the
   source's end that the tiles would pass it. */
SPECIALIZED bool find_vectors_as(gsyrk_type index_type, gsyrk_problem p, gs_range entries,
                                 outer_panel *panel) {
  p.index_type = index_type;
  int64_t later_end = is_worth_prefetching(&p) ? p.entries - PREFETCH_DISTANCE : 0, kept = 0;
  for (int64_t entry = entries.begin; entry < gs_min(entries.end, later_end); entry++) {
    int64_t stored = gs_stored_index(&p, entry + PREFETCH_DISTANCE);
    panel->later[kept] = (uintptr_t)p.source + gs_vector_offset(&p, stored);
    /* Half of the page walks start here, so that some are always under way. */
    if (entry & 1) prefetch(panel->later[kept]);
    kept += stored != p.pad;
  }
  panel->later_count = kept;
  if (p.source_type != REAL_TYPE || p.centering) return false;
  int64_t last_byte = panel->last_byte;
  /* The tiles read this far past a vector, and so across at most as many others. */
  int64_t overhang = values_read(p.dim) - p.dim;
  p.vectors -= overhang > p.dim ? overhang : overhang > 0;
  if (p.vectors <= 0) return false;
  kept = 0;
  for (int64_t entry = entries.begin; entry < entries.end; entry++) {
    int64_t stored = gs_stored_index(&p, entry);
    /* Scattered padding would defeat branch prediction, so it points at vector 0 and is
     * overwritten. */
    bool present = stored != p.pad;
    if (present & !gs_names_vector(&p, stored)) return false;
    const char *vector =
        (const char *)p.source + (gs_vector_offset(&p, stored) & -(uint64_t)present);
    /* Into L1, since a tile that misses there has a load waiting for each of its rows. */
    __builtin_prefetch(vector);
    __builtin_prefetch(vector + last_byte);
    panel->vectors[kept] = (const real *)vector;
    kept += present;
  }
  panel->terms = kept;
  return true;
}

/* Vectors that need no conversion or centre are read where they lie, and a copy gives the same
   bits. Returns false if an index is out of range. */
static inline bool fill_outer_panel(const gs_batch *batch, gs_range entries, outer_panel *panel,
                                    matrix scratch) {
  const gsyrk_problem *p = batch->problem;
  real *weights = take_rows(&scratch, GS_PANEL_TERMS / GS_MAX_GROUP_SIDE).values;
  real *rhs = take_rows(&scratch, GS_PANEL_TERMS / GS_MAX_GROUP_SIDE).values;
  if (!(p->index_type == GSYRK_I32 ? find_vectors_as(GSYRK_I32, *p, entries, panel)
                                   : find_vectors_as(GSYRK_I64, *p, entries, panel))) {
    panel->terms = read_vectors(batch, entries, (gs_range){0, p->dim}, scratch);
    if (panel->terms < 0) return false;
    for (int64_t term = 0; term < panel->terms; term++)
      panel->vectors[term] = row_at(scratch, term);
  }
  panel->weights =
      p->weights ? read_factors(p, entries, panel->terms, p->weights, 1, weights) : NULL;
  panel->rhs = read_factors(p, entries, panel->terms, p->rhs, (real)p->rhs_value, rhs);
  return true;
}

static int64_t sum_outer(const gs_batch *batch, void *slot, void *scratch) {
  const gsyrk_problem *p = batch->problem;
  outer_panel panel;
  panel.last_byte = values_read(p->dim) * gs_type_size(p->source_type) - 1;
  panel.stores_b = !p->response;
  int64_t count = 0;
  for (int64_t entry = batch->entries.begin; entry < batch->entries.end; entry += GS_PANEL_TERMS) {
    if (!fill_outer_panel(batch, gs_subrange(batch->entries, entry, GS_PANEL_TERMS), &panel,
                          (matrix){scratch, GS_MAX_GROUP_SIDE}))
      return -1;
    panel.add = entry > batch->entries.begin;
    response_rows y;
    if (p->response) find_responses(p, gs_subrange(batch->entries, entry, GS_PANEL_TERMS), &y);
    sum_outer_panel(&panel, p->dim, (matrix){slot, GS_MAX_GROUP_SIDE});
    for (int64_t left = 0; p->response && left < p->dim; left += SIMD_WIDTH)
      sum_response_columns(&y, panel.vectors, panel.weights, (gs_range){0, p->responses}, left,
                           panel.add, (real *)slot + GS_SLOT_B + left, GS_MAX_GROUP_SIDE);
    count += panel.terms;
  }
  return count;
}

/* The rows leave the padding out, so those from the count on hold nothing of use. */
static int64_t sum_inner(const gs_batch *batch, void *slot, void *scratch) {
  const gsyrk_problem *p = batch->problem;
  matrix sums = {slot, GS_MAX_GROUP_SIDE};
  matrix vectors = {scratch, gs_row_stride(gs_min(p->dim, DOT_PANEL))};
  int64_t count = 0;
  for (int64_t at = 0; at < p->dim; at += DOT_PANEL) {
    gs_range dims = gs_subrange((gs_range){0, p->dim}, at, DOT_PANEL);
    count = read_vectors(batch, batch->entries, dims, vectors);
    if (count <= 0) return count;
    /* The tiles take four rows at a time, and what lies in scratch may be subnormal, which is slow.
     */
    for (int64_t row = count; row % QUAD; row++)
      for (int64_t column = 0; column < gs_count(dims); column += SIMD_WIDTH)
        store(row_at(vectors, row) + column, (vec){0});
    list_prefetcher prefetcher;
    prefetch_later_list(&prefetcher, batch, dims, count_dot_tiles(count));
    multiply_rows(vectors, count, (gs_range){0, gs_count(dims)}, at > 0, sums, &prefetcher);
  }
  read_factors(p, batch->entries, count, p->rhs, (real)p->rhs_value,
               row_at(sums, GS_MAX_GROUP_SIDE));
  return count;
}

static int64_t sum_into_slot(const gs_batch *batch, void *slot, void *scratch) {
  return (batch->problem->form == GSYRK_INNER ? sum_inner : sum_outer)(batch, slot, scratch);
}
