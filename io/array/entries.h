/* Goes through the entries of a sparse matrix in the order in which they are stored, and gives each
 * one's row and column. */
#pragma once

#include "io/array/array.h"
#include "io/array/sparse.h"

/* A stored matrix. Its arrays are prepared, and have one value in each row. */
typedef struct gs_sparse_entries {
  gs_sparse_layout layout; /* CSR, CSC or COO */
  int64_t shape[2];
  gs_array offsets, indices; /* as in gs_sparse_matrix */
  int64_t count;
} gs_sparse_entries;

/* Checks all offsets, and sets `count`. */
gsyrk_status gs_sparse_entries_check(gs_sparse_entries *entries, gs_error *error);

/* The type in which the rows (axis 0) or columns (axis 1) of entries are given: i32 or i64. */
static inline gsyrk_type gs_coordinate_type(const gs_sparse_entries *entries, int axis) {
  return entries->shape[axis] <= INT32_MAX ? GSYRK_I32 : GSYRK_I64;
}

/* How far the rows or the columns have been read. It starts as zero, apart from `axis`. */
typedef struct gs_coordinate_cursor {
  int axis;
  int64_t entry;
  int64_t stored_list; /* no entry that is still to be read lies in an earlier one */
} gs_coordinate_cursor;

/* Reads the rows or the columns of the next `count` entries, and refuses one that is out of range.
 */
gsyrk_status gs_sparse_entries_read(const gs_sparse_entries *entries, gs_coordinate_cursor *cursor,
                                    int64_t count, void *coordinates, gs_error *error);
