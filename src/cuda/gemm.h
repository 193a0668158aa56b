/* gemm on a GPU, by the library's own kernels or by cuBLAS. */
#pragma once

#include "cuda/runtime.h"
#include "kernels/cuda/gemm/kernels.h"

gsyrk_status gs_cuda_gemm(const gs_queue *queue, const gsyrk_product *product, void *out);

/* The three methods. The first takes any product, and the last any of floats. */
gsyrk_status gs_gemm_fused(const gs_queue *queue, const gs_gemm_call *call);
gsyrk_status gs_gemm_blas(const gs_queue *queue, const gs_gemm_call *call);
gsyrk_status gs_gemm_pieces(const gs_queue *queue, const gs_gemm_call *call);

bool gs_blas_takes(const gs_gemm_call *call);

/* cuBLAS adds no more terms than this in one go, or its rounding would pass what is promised. */
static inline int64_t gs_blas_depth(gsyrk_type type) {
  return type == GSYRK_F64 ? 1024 : type == GSYRK_F32 ? 256 : 512;
}

static inline int64_t gs_longest_side(const gsyrk_product *p) {
  return gs_max(gs_max(p->m, p->n), p->k);
}
