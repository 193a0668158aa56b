/* The kernels of ALS and of top lists, which exist in f32 alone. Each but the fused step does one
 * row's share of the work that its arguments describe in kernels/als.h. */
#pragma once

#include "kernels/als.h"
#include "kernels/cpu/common/layout.h"

/* The columns of a block in a fused step. */
enum { GS_FUSED_BLOCK = 16 };
/* The step prefetches so many rows of gram_columns ahead, which needs as many more at its end. */
enum { GS_GRAM_ROWS_AHEAD = 16 };

/* Where a fused step's block begins, given the count of columns before it. A last block that is not
   whole reaches back into the one before it, whose columns it takes as 0. */
GS_INLINE int64_t gs_block_start(int64_t dim, int64_t done) {
  return gs_min(done, dim - GS_FUSED_BLOCK);
}

/* Consecutive rows that go through all blocks together. */
typedef struct gs_row_group {
  const gs_entry_pass *pass; /* which has been made for these rows */
  /* [blocks, dim, GS_FUSED_BLOCK]: each block's columns of G, times its weight; null if that is 0.
   */
  const float *gram_columns;
  gs_range rows;                     /* up to `simd_width` */
  gs_range lists[GS_MAX_SIMD_WIDTH]; /* whose indices have been checked */
} gs_row_group;

typedef struct gs_als_kernels {
  /* The first of the entries whose index is not below `limit`, or else entries.end. */
  int64_t (*find_bad_index)(const int32_t *indices, gs_range entries, int64_t limit);
  /* These two take the row's entries, whose indices must have been checked. */
  void (*entry_pass)(const gs_entry_pass *pass, int64_t row, gs_range entries);
  void (*row_pass)(const gs_row_pass *pass, int64_t row, gs_range entries);
  void (*combine)(const gs_combination *combination, int64_t row);
  /* The products of the items that the user's list leaves out must be NaN. */
  void (*select)(const gs_top_selection *selection, int64_t user, const float *products);

  int simd_width;
  /* The scratch memory of a group with so many entries in all, in whole cache lines. */
  int64_t (*fused_step_bytes)(int64_t dim, int64_t entries);
  /* Updates the rows' factors and scores, and counts the solves that fail. */
  void (*fused_step)(const gs_row_group *group, void *scratch, gs_findings *findings);
} gs_als_kernels;
