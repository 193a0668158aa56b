/* The steps of a solve past side GS_WARP_TILE, which large.c puts together. */
#pragma once

#include "cuda/solve/solve.h"

/* The base's eigenvectors, in scratch memory that lasts for the call. */
typedef struct gs_base_scratch {
  gs_basis basis;
  double *columns; /* for the Jacobi kernel */
  void *memory;    /* all of it but basis.source */
  int64_t bytes;   /* of that */
} gs_base_scratch;

/* Batches whose statistics have been taken, and which the sort has put in order. */
typedef struct gs_sorted_call {
  gs_solve_call call;
  gs_orders orders;
  const gs_base_scratch *base; /* all null without a base */
  bool only_retries;           /* the full systems have been solved already */
} gs_sorted_call;

/* ---- basis.c ---- */

/* Allocates the arrays, with a transformed source if that is allowed and saves work. */
gsyrk_status gs_base_allocate(const gs_queue *queue, const gs_solve_call *call,
                              gs_base_scratch *base);
void gs_base_free(const gs_queue *queue, const gs_base_scratch *base);

/* Fills the basis, if a batch is in orders.smaller and no earlier one was. */
gsyrk_status gs_enqueue_basis(const gs_queue *queue, const gs_sorted_call *sorted);

gsyrk_status gs_enqueue_transform(const gs_queue *queue, gsyrk_type real, gs_transform_args args);

/* ---- smaller.c: these write the solutions that pass the check of their residual ---- */

/* For the batches in orders.smaller, whose lists have up to `most` entries. Unless it
   `retries` what the full system has failed, the others are appended to orders.full. */
gsyrk_status gs_solve_smaller_outer(const gs_queue *queue, const gs_sorted_call *sorted, int most,
                                    bool retries);

/* For all batches, through the outer form of their lists. The others make up orders.full. */
gsyrk_status gs_solve_smaller_inner(const gs_queue *queue, const gs_sorted_call *sorted);

/* ---- full.c ---- */

/* Solves the batches in orders.full. */
gsyrk_status gs_solve_full(const gs_queue *queue, const gs_sorted_call *sorted);

/* Whether a Cholesky kernel is faster with so much shared memory than with global memory. */
bool gs_suits_shared_memory(const gs_engine *engine, int64_t bytes);

/* The launch of a persistent Cholesky kernel. It chooses the warps within the two limits. */
gs_launch gs_cholesky_launch(const gs_engine *engine, gs_cholesky_kernel kernel, int64_t systems,
                             int64_t shared_bytes, int64_t fewest_warps, int64_t most_warps);

enum {
  GS_IN_PLACE_WARPS = 4
}; /* for a system in global memory, so that those in progress fit L2 */
