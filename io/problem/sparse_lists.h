/* A sparse matrix as ragged lists, whatever its layout and its file's format. After
 * gs_sparse_lists_open and gs_sparse_lists_prepare, its offsets, indices and values are ordinary
 * arrays of the set, grouped by list, and any range of lists can be read from them.
 *
 * To read one matrix both by rows and by columns, open it twice in different roles, the second time
 * with matrix.name.transposed inverted. */
#pragma once

#include "io/array/regroup.h"
#include "io/problem/array_set.h"

typedef struct gs_sparse_lists {
  /* Set by the caller. */
  gs_sparse_matrix matrix;
  int offsets, indices; /* the roles that these members take in the set */

  /* Set by gs_sparse_lists_open. */
  int64_t lists;
  int64_t vectors; /* that the indices select from; -1 if the file does not say */

  /* Set by gs_sparse_lists_prepare; null if the entries are stored list by list. A rank passes its
   * own range of lists to gs_regrouping_expect. */
  gs_regrouping *regrouping;
} gs_sparse_lists;

/* Opens the offsets and the indices, gives them their views, and checks them against the shape. */
gsyrk_status gs_sparse_lists_open(gs_array_set *set, gs_sparse_lists *sparse, gs_error *error);

/* The same for a caller that reads the entries as they are stored. It leaves `lists` and `vectors`
 * unset, and has no limit on their number. */
gsyrk_status gs_sparse_members_open(gs_array_set *set, gs_sparse_lists *sparse, gs_error *error);

/* Groups the entries by list, which reads all indices unless they are stored that way. Call it once
 * the arrays are prepared. `value_roles` has the bit 1 << role for each role whose array has a
 * value for every stored entry; those that are open are kept in step with the indices. */
gsyrk_status gs_sparse_lists_prepare(gs_array_set *set, gs_sparse_lists *sparse,
                                     unsigned value_roles, gs_error *error);

/* "row" or "column": what a list is, as the matrix's own tool shows it. With `across`, what an
 * index selects. */
static inline const char *gs_sparse_lists_word(const gs_sparse_lists *sparse, bool across) {
  return gs_sparse_list_axis(&sparse->matrix) != across ? "column" : "row";
}
