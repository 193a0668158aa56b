/* gemm on a GPU, by the library's own kernels or by cuBLAS. */
#pragma once

#include "cuda/runtime.h"
#include "kernels/cuda/gemm/kernels.h"

gsyrk_status gs_cuda_gemm(const gs_queue *queue, const gsyrk_product *product, void *out);

/* The three methods. Each is right for any product, except that the tiny kernel has a largest size
   and cuBLAS has no integers. */
gsyrk_status gs_gemm_tiny(const gs_queue *queue, const gs_gemm_call *call);
gsyrk_status gs_gemm_tiles(const gs_queue *queue, const gs_gemm_call *call);
gsyrk_status gs_gemm_blas(const gs_queue *queue, const gs_gemm_call *call);

/* cuBLAS adds no more terms than this in one go, or its rounding would pass what is promised. */
enum { GS_BLAS_DEPTH = 256 };

/* Whether cuBLAS can compute the product by itself, given aligned arrays. */
bool gs_blas_needs_no_help(const gsyrk_product *product);

static inline int64_t gs_longest_side(const gsyrk_product *p) {
  return gs_max(gs_max(p->m, p->n), p->k);
}

/* Whether every row of every page starts at a multiple of `values`. */
static inline bool gs_rows_aligned(const void *array, gsyrk_type type, int64_t ld, int64_t stride,
                                   int64_t values) {
  int64_t first = (int64_t)(uintptr_t)array / gs_type_size(type);
  return (first | ld | stride) % values == 0;
}
