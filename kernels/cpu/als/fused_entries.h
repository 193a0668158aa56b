/* The part of a fused step that goes by entries: updating their residuals, and summing each row's
 * system. A group's entries lie end to end here, so that short lists still fill SIMD vectors. */
#pragma once

#include "kernels/cpu/als/kernels.h"
#include "kernels/cpu/common/simd.h"

enum {
  BLOCK = GS_FUSED_BLOCK,
  BLOCK_VECS = BLOCK / SIMD_WIDTH,
  /* The sums prefetch so far ahead, which is past the panel that is gathered next. */
  ENTRIES_AHEAD = 96
};

/* A block's columns of one vector. */
typedef union block_values {
  float at[BLOCK];
  vec vecs[BLOCK_VECS];
} block_values;

/* A row's sum of w y y' is held as square tiles of side SIMD_WIDTH, and a tile by its wrapped
   diagonals. Diagonal d is the product of y, rotated by d % STEP, and w y, rotated the other way by
   the rest of d. So a term takes a few shuffles, and no load for each row of the tile. A symmetric
   tile needs only about half of its diagonals. */
enum {
  STEP = 3,
  HALF_DIAGONALS = SIMD_WIDTH / 2 + 1,
  MATRIX_VECS = BLOCK_VECS * HALF_DIAGONALS + BLOCK_VECS * (BLOCK_VECS - 1) / 2 * SIMD_WIDTH,
  SUM_VECS = MATRIX_VECS + BLOCK_VECS
};

/* The tiles of the lower triangle, row by row, and then the sum of r y. */
typedef vec row_sums[SUM_VECS];

SPECIALIZED int count_diagonals(int down, int across) {
  return down == across ? HALF_DIAGONALS : SIMD_WIDTH;
}

/* Where an element of a diagonal lies in its tile. */
SPECIALIZED int row_in_tile(int diagonal, int element) {
  return (element + diagonal % STEP) % SIMD_WIDTH;
}
SPECIALIZED int column_in_tile(int diagonal, int element) {
  return (element + SIMD_WIDTH - diagonal / STEP * STEP) % SIMD_WIDTH;
}

/* Each array has `count` values, which is a multiple of BLOCK. */
typedef struct group_entries {
  int64_t count;
  block_values *slices; /* of the current block up to `current`, and of the one before from there */
  float *weights, *residuals, *scores;
  int32_t *owners;       /* each one's row within the group */
  const float **vectors; /* with ENTRIES_AHEAD more, which are only prefetched */

  int64_t current;
  int64_t first;                    /* the current block's first column */
  vec_mask kept[BLOCK_VECS];        /* those of its columns that no earlier block has */
  block_values changes[SIMD_WIDTH]; /* of each row's factors, in the block before */
} group_entries;

#define ADD_HALVES(sums, width)                                                                    \
  UNROLLED for (int at = 0; at < (width); at++)(sums)[at] =                                        \
      SHUFFLE((sums)[at], (sums)[at + (width)], UPPER_ROW, width) +                                \
      SHUFFLE((sums)[at], (sums)[at + (width)], LOWER_ROW, width);

/* The sum of the elements of each vec. The order of its terms does not depend on the vec's place.
 */
SPECIALIZED vec sum_each(vec sums[SIMD_WIDTH]) {
#if SIMD_WIDTH > 8
  ADD_HALVES(sums, 8)
#endif
#if SIMD_WIDTH > 4
  ADD_HALVES(sums, 4)
#endif
  ADD_HALVES(sums, 2)
  ADD_HALVES(sums, 1)
  return sums[0];
}

/* Takes SIMD_WIDTH entries' scores and residuals past the last change of their rows. */
SPECIALIZED void apply_changes(const group_entries *e, int64_t entry) {
  vec products[SIMD_WIDTH];
  UNROLLED for (int k = 0; k < SIMD_WIDTH; k++) {
    const vec *change = e->changes[e->owners[entry + k]].vecs, *slice = e->slices[entry + k].vecs;
    products[k] = change[0] * slice[0];
    UNROLLED for (int v = 1; v < BLOCK_VECS; v++) products[k] += change[v] * slice[v];
  }
  vec gains = sum_each(products);
  store(e->scores + entry, load(e->scores + entry) + gains);
  store(e->residuals + entry, load(e->residuals + entry) - load(e->weights + entry) * gains);
}

/* Takes the entries up to `end`, and a few more, on to the current block. */
static void advance_entries(group_entries *e, int64_t end) {
  block_values *slices = e->slices;
  const float *const *vectors = e->vectors;
  int64_t entry = e->current, first = e->first;
  vec_mask kept[BLOCK_VECS];
  memcpy(kept, e->kept, sizeof kept);
  for (; entry < end; entry += SIMD_WIDTH) {
    if (first > 0) apply_changes(e, entry);
    UNROLLED for (int k = 0; k < SIMD_WIDTH; k++) UNROLLED for (int v = 0; v < BLOCK_VECS; v++)
        slices[entry + k]
            .vecs[v] = masked(kept[v], load(vectors[entry + k] + first + v * SIMD_WIDTH));
  }
  e->current = entry;
}

#define ROTATED(element, by) (((element) + (by)) & (SIMD_WIDTH - 1))
#define ROTATE(values, by) SHUFFLE(values, values, ROTATED, by)

/* A symmetric tile also sums its part of r y. */
SPECIALIZED void sum_tile(const group_entries *e, gs_range panel, int down, int across, bool add,
                          vec *tile, vec *b) {
  int count = count_diagonals(down, across);
  vec sums[SIMD_WIDTH], rhs = {0};
  UNROLLED for (int d = 0; d < count; d++) sums[d] = (vec){0};
  for (int64_t entry = panel.begin; entry < panel.end; entry++) {
    if (down == 0)
      prefetch((uintptr_t)e->vectors[entry + ENTRIES_AHEAD] +
               (e->first + BLOCK - 1) * sizeof(float));
    vec y = e->slices[entry].vecs[down], wy = e->weights[entry] * e->slices[entry].vecs[across];
    const vec left[STEP] = {y, ROTATE(y, 1), ROTATE(y, 2)};
    const vec right[] = {wy, ROTATE(wy, -STEP), ROTATE(wy, -2 * STEP)};
    rhs += e->residuals[entry] * y;
    UNROLLED for (int d = 0; d < count; d++) sums[d] += left[d % STEP] * right[d / STEP];
  }
  UNROLLED for (int d = 0; d < count; d++) tile[d] = add ? tile[d] + sums[d] : sums[d];
  if (down == across) b[down] = add ? b[down] + rhs : rhs;
}

static void sum_part(group_entries *e, gs_range part, row_sums out) {
  for (int64_t entry = part.begin; entry < part.end; entry += GS_PANEL_TERMS) {
    gs_range panel = gs_subrange(part, entry, GS_PANEL_TERMS);
    if (e->current < panel.end) advance_entries(e, panel.end);
    vec *tile = out;
    UNROLLED for (int down = 0; down < BLOCK_VECS; down++) {
      UNROLLED for (int across = 0; across <= down; across++) {
        sum_tile(e, panel, down, across, entry > part.begin, tile, out + MATRIX_VECS);
        tile += count_diagonals(down, across);
      }
    }
  }
}

/* Sums a row's entries for the current block. The rows must come in order. */
static void sum_row(group_entries *e, gs_range entries, row_sums out) {
  if (gs_count(entries) <= GS_PART_TERMS) {
    sum_part(e, entries, out);
    return;
  }
  double totals[SUM_VECS][SIMD_WIDTH] = {0};
  for (int64_t entry = entries.begin; entry < entries.end; entry += GS_PART_TERMS) {
    sum_part(e, gs_subrange(entries, entry, GS_PART_TERMS), out);
    for (int v = 0; v < SUM_VECS; v++)
      for (int at = 0; at < SIMD_WIDTH; at++) out[v][at] = (float)(totals[v][at] += out[v][at]);
  }
}
