/* A sparse matrix of ratings in any format that the program reads. Its rows are the users as its
 * own tool shows it, also in MATLAB, and its columns with .T. */
#pragma once

#include "io/array/entries.h"
#include "io/model/ids.h"
#include "io/problem/sparse_lists.h"

/* The roles of its members in an array set, counted from its first. */
enum { GS_RATING_OFFSETS, GS_RATING_INDICES, GS_RATING_VALUES, GS_RATING_ROLES };

typedef struct gs_ratings_input {
  gs_array_set set;
  gs_sparse_matrix matrix;
  gs_sparse_entries stored; /* its arrays are copies of the set's */
  int64_t counts[GS_SIDES]; /* of users and of items */
  bool extent_is_inferred;  /* the file states no shape, so the largest index gave it */
  int64_t summed_repeats;   /* by gsyrk-import */
} gs_ratings_input;

/* Finds the matrix that an option's argument names. With a null argument it is the one named like
 * the option, or the only one of the set's input. */
gsyrk_status gs_ratings_find(gs_array_set *set, const char *option, const char *argument,
                             gs_sparse_matrix *matrix, gs_error *error);

/* Opens --ratings, once set.input is set. Close the set even after a failure. */
gsyrk_status gs_ratings_open(gs_ratings_input *input, const char *argument, gs_error *error);

/* The stored matrix's axis that numbers the users or the items. */
static inline int gs_ratings_axis(const gs_ratings_input *input, gs_als_side side) {
  return (side == GS_ITEMS) != input->matrix.name.transposed;
}

/* Reads `count` entries from `first` on. `indices` has a place for each axis, which is null unless
 * that index is wanted. The index along which the matrix is compressed cannot be read. */
gsyrk_status gs_ratings_read(gs_ratings_input *input, int64_t first, int64_t count,
                             int32_t *const indices[2], float *values, gs_error *error);

/* Reads all offsets of a CSR or CSC matrix. */
gsyrk_status gs_ratings_read_offsets(gs_ratings_input *input, int64_t *offsets, gs_error *error);

/* The name of a side's ids, which lie beside the matrix if there are any. */
gs_array_name gs_ratings_ids_name(const gs_sparse_matrix *matrix, gs_als_side side);
