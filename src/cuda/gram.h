/* gram on a GPU, by either of two methods. */
#pragma once

#include "cuda/runtime.h"
#include "kernels/cuda/kernels.h"

gsyrk_status gs_cuda_gram(const gs_queue *queue, const gsyrk_problem *problem, void *gram,
                          void *rhs);

typedef struct gs_gram_method {
  /* Lists this long and longer need their mean from the statistics kernel. */
  int64_t (*shortest_without_mean)(const gsyrk_problem *problem);
  bool sums_rhs; /* or else the statistics kernel does */
  gsyrk_status (*enqueue)(const gs_queue *queue, const gs_gram_call *call);
} gs_gram_method;

/* The widest cp.async that every vector is aligned for, or 0. */
int gs_copy_bytes(const gsyrk_problem *problem);

/* The fused method's share for lists of up to GS_TILE entries. */
gsyrk_status gs_enqueue_short(const gs_queue *queue, const gs_gram_call *call);

extern const gs_gram_method gs_fused_method, gs_pieces_method;
