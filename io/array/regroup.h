/* Reads a sparse matrix by lists that it does not store together, such as the rows of a CSC matrix.
 * The arrays then read as they would after SciPy's tocsr() or tocsc(): a list has its entries in
 * the order in which they are stored.
 *
 * Memory stays bounded. One scan of the indices counts the entries of every list. A further scan of
 * the whole matrix collects a window: a range of lists, in memory or else in a temporary file. */
#pragma once

#include "io/array/array.h"
#include "io/array/sparse.h"

/* The offsets of all lists are held in memory. */
enum { GS_MAX_REGROUPED_LISTS = 1 << 25 };

enum { GS_MAX_SPARSE_VALUES = 4 };

typedef struct gs_regrouping gs_regrouping;

/* The prepared arrays of a stored matrix, each with one value in a row. */
typedef struct gs_sparse_arrays {
  gs_array *offsets, *indices;
  gs_array *values[GS_MAX_SPARSE_VALUES]; /* any that have a value for each entry, and then nulls */
} gs_sparse_arrays;

/* Counts the entries of the matrix's lists, and replaces the arrays by prepared ones that are
 * grouped by those lists. The matrix's shape must be known. Close the arrays even after a failure.
 * The regrouping lasts until the last of them is closed. */
gsyrk_status gs_regroup(const gs_sparse_matrix *matrix, const gs_sparse_arrays *arrays,
                        gs_regrouping **regrouping, gs_error *error);

/* Says that only the lists from `first` up to `end` are about to be read, so that a window need not
 * hold others. A temporary file must leave `reserved_bytes` of the disk free. Any other list can
 * still be read, at the cost of another scan. */
void gs_regrouping_expect(gs_regrouping *regrouping, int64_t first, int64_t end,
                          int64_t reserved_bytes);
