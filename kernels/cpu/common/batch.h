/* One batch's list and matrix, as the kernels of gram and solve and their callers see them. */
#pragma once

#include "kernels/cpu/common/layout.h"

typedef struct gs_batch {
  const gsyrk_problem *problem;
  int64_t number;
  gs_range entries; /* its list, within the problem's indices */
  int64_t count;    /* entries that are not padding */
  double divisor;   /* d, which is positive or NaN */
  /* Null, or two arrays of reals whose sum is the centre. One would lose the last digits of a
     centre that is far from the origin. */
  void *center_high, *center_low;
  /* Null, or [dim] sums to which `multiply` adds b, from the panels that it gathers for G. */
  double *rhs_sums;
  const struct gs_submatrix *response_sums; /* the same for sum_responses */
} gs_batch;

/* Some rows and columns of a batch's matrix, on or below the diagonal, held as reals. */
typedef struct gs_submatrix {
  gs_range rows, columns;
  void *values;
  int64_t stride;
} gs_submatrix;

/* Whether the submatrix lies on the diagonal, in which case only its lower triangle is computed. */
GS_INLINE bool gs_on_diagonal(const gs_submatrix *submatrix) {
  return submatrix->rows.begin == submatrix->columns.begin;
}

/* Finds the entries of a batch's list. Returns false if its offsets are bad. */
GS_INLINE bool gs_batch_entries(const gsyrk_problem *p, int64_t number, gs_range *entries) {
  if (!p->offsets) {
    *entries = (gs_range){number * p->length, (number + 1) * p->length};
    return true;
  }
  *entries = (gs_range){p->offsets[number], p->offsets[number + 1]};
  return entries->begin >= 0 && entries->begin <= entries->end && entries->end <= p->entries &&
         gs_count(*entries) <= gs_longest(p);
}

/* An entry of the indices, as the caller wrote it. */
GS_INLINE int64_t gs_stored_index(const gsyrk_problem *p, int64_t entry) {
  if (p->index_type == GSYRK_I32) return ((const int32_t *)p->indices)[entry];
  return ((const int64_t *)p->indices)[entry];
}

/* Whether a stored index is in range. */
GS_INLINE bool gs_names_vector(const gsyrk_problem *p, int64_t stored) {
  return (uint64_t)stored - p->index_base < (uint64_t)p->vectors;
}

/* Bytes from the start of the source to the vector that a stored index names. The arithmetic is
   unsigned, so that it is defined for an index out of range too. */
GS_INLINE uint64_t gs_vector_offset(const gsyrk_problem *p, int64_t stored) {
  uint64_t stride = (uint64_t)p->source_stride * gs_type_size(p->source_type);
  return ((uint64_t)stored - p->index_base) * stride;
}

/* Whether a row of the inner form's matrix is padding, or lies past the end of the list. */
GS_INLINE bool gs_is_padding(const gs_batch *batch, int64_t row) {
  int64_t entry = batch->entries.begin + row;
  return entry >= batch->entries.end ||
         gs_stored_index(batch->problem, entry) == batch->problem->pad;
}

/* Whether the batch's count alone shows that its G is singular. */
GS_INLINE bool gs_is_singular_by_count(const gs_batch *batch) {
  const gsyrk_problem *p = batch->problem;
  return gs_singular_by_count(p, batch->count, gs_ridge(p, batch->number, 0));
}
