/* gram on a GPU, by either of two methods. */
#pragma once

#include "cuda/common/runtime.h"
#include "kernels/cuda/gram/kernels.h"

/* Enqueues gsyrk_gram for a checked problem. */
gsyrk_status gs_cuda_gram(const gs_queue *queue, const gsyrk_problem *problem, void *gram,
                          void *rhs);

/* Enqueues gsyrk_mean. */
gsyrk_status gs_cuda_mean(const gs_queue *queue, const gsyrk_problem *problem, void *mean,
                          int64_t *count);

/* If the divisor is a sum, allocates and fills call->scales, which the caller frees even after a
   failure. Every operation begins with this. */
gsyrk_status gs_enqueue_scales(const gs_queue *queue, gs_gram_call *call);

/* Launches whichever of the two kernels has lists among `lists` of the problem's. */
gsyrk_status gs_enqueue_list_tasks(const gs_queue *queue, gs_list_kernels kernels,
                                   const gsyrk_problem *p, int64_t lists, void *argument);

typedef struct gs_gram_method {
  /* Lists this long and longer need their mean from the statistics kernel. */
  int64_t (*shortest_for_statistics)(const gs_gram_call *call);
  bool sums_rhs; /* or else the statistics kernel does */
  gsyrk_status (*enqueue)(const gs_queue *queue, const gs_gram_call *call);
} gs_gram_method;

/* The short kernel, for lists of up to GS_WARP_TILE entries. */
gsyrk_status gs_enqueue_short(const gs_queue *queue, const gs_gram_call *call);

/* The tiled kernel, for lists of `shortest` entries or more. A null selection means all batches. */
gsyrk_status gs_enqueue_tiled(const gs_queue *queue, const gs_gram_call *call, int64_t shortest,
                              const gs_batch_selection *selection);

/* The project's own kernels, and a gather followed by cuBLAS. */
extern const gs_gram_method gs_fused_method, gs_cublas_method;

/* The call for `count` batches from batch `first` on. */
gs_gram_call gs_slice_of(gs_gram_call call, int64_t first, int64_t count);

/* Runs the statistics that a method needs, and then the method. It cuts the batches into slices
   whose statistics fit in scratch memory. */
gsyrk_status gs_enqueue_slices(const gs_queue *queue, const gs_gram_method *method,
                               gs_gram_call call);
