/* The kernels of ALS and of top lists, which exist in f32 alone. Each does one row's share of the
 * work that its arguments describe in kernels/als.h. */
#pragma once

#include "kernels/als.h"
#include "kernels/cpu/common/layout.h"

typedef struct gs_als_kernels {
  /* The first of the entries whose index is not below `limit`, or else entries.end. */
  int64_t (*find_bad_index)(const int32_t *indices, gs_range entries, int64_t limit);
  /* These two take the row's entries, whose indices must have been checked. */
  void (*entry_pass)(const gs_entry_pass *pass, int64_t row, gs_range entries);
  void (*row_pass)(const gs_row_pass *pass, int64_t row, gs_range entries);
  void (*combine)(const gs_combination *combination, int64_t row);
  /* The products of the items that the user's list leaves out must be NaN. */
  void (*select)(const gs_top_selection *selection, int64_t user, const float *products);
} gs_als_kernels;
