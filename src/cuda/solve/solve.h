/* solve on a GPU. gram writes the matrices to scratch memory, a round at a time, and a Cholesky
   kernel solves them. Tiny systems and smaller systems need no such matrices. */
#pragma once

#include "cuda/gram/gram.h"
#include "kernels/cuda/solve/kernels.h"

/* Chooses a method for a checked problem, and enqueues it. */
gsyrk_status gs_cuda_solve(const gs_queue *queue, const gsyrk_problem *problem,
                           gsyrk_solve_results output);

/* A solve, or some consecutive batches of one. */
typedef struct gs_solve_call {
  gs_gram_call gram;
  gsyrk_solve_results output;
  int64_t round_bytes; /* of scratch memory that a round may take, unless one batch needs more */
  int64_t copy_bytes;  /* and that a transformed source may take */
} gs_solve_call;

static inline bool gs_is_plain(const gs_solve_call *call) {
  return gs_is_plain_solve(&call->gram.p, &call->output);
}

/* The call for `count` batches from batch `first` on. */
gs_solve_call gs_solve_slice(gs_solve_call call, int64_t first, int64_t count);

/* How many batches of so many bytes a round of the call takes. */
int64_t gs_round_batches(const gs_solve_call *call, int64_t batch_bytes);

/* Does nothing without a response. */
gsyrk_status gs_enqueue_responses(const gs_queue *queue, gs_responses_args args);

/* Solves with the project's own kernels: by one of the next two. */
gsyrk_status gs_solve_fused(const gs_queue *queue, const gs_solve_call *call);

/* Up to gs_largest_tiny_side. The call must have its statistics if its side is past GS_WARP_TILE,
 * or if a response needs the mean. */
gsyrk_status gs_solve_tiny(const gs_queue *queue, const gs_solve_call *call);

/* Takes the statistics first. Past GS_WARP_TILE a list may have a smaller system. */
gsyrk_status gs_solve_large(const gs_queue *queue, const gs_solve_call *call);

/* After another method has solved the full systems: tries the smaller ones of those that failed. */
gsyrk_status gs_solve_retry(const gs_queue *queue, const gs_solve_call *call);

/* Solves with cuBLAS and cuSOLVER. */
gsyrk_status gs_solve_by_cusolver(const gs_queue *queue, const gs_solve_call *call);
