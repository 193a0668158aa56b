/* What all operations on gathered vectors share: checking a list, and computing G and b. */
#pragma once

#include "cpu/common/threads.h"

/* A batch, and what computes it. */
typedef struct gs_open_batch {
  gs_batch batch;
  const gs_gram_kernels *kernels;
  gs_threads threads;
} gs_open_batch;

/* The leading dimension of a submatrix in scratch. */
static inline int64_t gs_submatrix_stride(const gsyrk_problem *p) {
  return gs_row_stride(gs_min(gs_side(p), GS_SUBMATRIX_SIDE));
}

/* Checks a batch's list and finds its centre. Returns false if the batch's result is NaN, and then
   records the cause in the first thread's findings. `needs_b` says that gs_batch_rhs will follow.
 */
bool gs_batch_open(const gs_gram_kernels *kernels, gs_threads threads, const gsyrk_problem *problem,
                   int64_t number, bool needs_b, gs_open_batch *open);

/* The same, for a caller that must not add to the count of undefined means. */
bool gs_batch_open_uncounted(const gs_gram_kernels *kernels, gs_threads threads,
                             const gsyrk_problem *problem, int64_t number, bool needs_b,
                             gs_open_batch *open);

/* Computes a submatrix of S, which is G without the ridge; on the diagonal, its lower triangle. */
void gs_batch_submatrix(const gs_open_batch *open, const gs_submatrix *submatrix);

/* Computes the lower triangle of the whole of G, or of its first rows and columns, as reals. */
void gs_batch_gram(const gs_open_batch *open, const gs_submatrix *gram);

/* Computes the outer form's b, as reals. */
void gs_batch_rhs(const gs_open_batch *open, void *rhs);

/* gs_batch_gram and gs_batch_rhs, with the same bits, but if possible from one gather. */
void gs_batch_system(const gs_open_batch *open, const gs_submatrix *gram, void *rhs);

/* Computes a row of reals for each of up to GS_RESPONSE_ROWS responses: its b. Unless `gram` is
   null it computes that too, if possible from the same gather. */
void gs_batch_responses(const gs_open_batch *open, const gs_submatrix *gram, const gs_submatrix *b);
