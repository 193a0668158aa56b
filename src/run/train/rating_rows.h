/* Ratings in host memory, grouped by user or by item, and the operations that regroup them on all
 * of a rank's threads. Nothing here is collective. */
#pragma once

#include <stdbool.h>

#include "core/error.h"

/* Consecutive rows of a CSR matrix. A row is a user or an item, and a column is the other. */
typedef struct gs_rating_rows {
  int64_t first, count;
  int64_t *offsets; /* [count + 1], from 0 */
  int32_t *columns;
  float *values;
} gs_rating_rows;

static inline int64_t gs_rating_count(const gs_rating_rows *rows) {
  return rows->offsets[rows->count];
}

/* Allocates the arrays, with offsets of 0. Free the rows even after a failure. */
gsyrk_status gs_rating_rows_allocate(int64_t first, int64_t count, int64_t ratings,
                                     gs_rating_rows *rows, gs_error *error);

/* Frees the arrays, and zeroes the struct. */
void gs_rating_rows_free(gs_rating_rows *rows);

/* Regroups the ratings by column, into the `count` rows from `first` on, which must hold every
 * column. A new row has its ratings in the order in which they were. `row_numbers` is null, or
 * gives each rating's row in place of the offsets, as in COO. Free `result` even after a failure.
 */
gsyrk_status gs_rating_rows_transpose(const gs_rating_rows *rows, const int32_t *row_numbers,
                                      int64_t first, int64_t count, gs_rating_rows *result,
                                      gs_error *error);

/* Makes the columns of each row ascend, and replaces the ratings of a repeated pair by their sum.
 * The matrix has `columns` columns. `repeats` is set to how many ratings that removes. */
gsyrk_status gs_rating_rows_normalise(gs_rating_rows *rows, int64_t columns, int64_t *repeats,
                                      gs_error *error);

/* The position of the first rating that is not finite, or -1. */
int64_t gs_rating_rows_find_nonfinite(const gs_rating_rows *rows);

/* The row, counted from `first`, that holds the rating at this position. */
int64_t gs_rating_rows_locate(const gs_rating_rows *rows, int64_t position);

/* Which rows one of `shares` threads takes, so that each has about as many ratings: those from this
 * one, counted from `first`, up to the next share's. */
int64_t gs_rating_rows_share_start(const gs_rating_rows *rows, int share, int shares);

/* The sum of the rows' hashes, as docs/output-format.md defines it for a model's ratings. */
uint64_t gs_rating_rows_hash(const gs_rating_rows *rows);
