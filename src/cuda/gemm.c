/* Chooses how a product is computed. The choice looks at neither addresses, strides nor the count
   of batches, so a batch has the same bits in any company. */
#include "cuda/gemm.h"
#include <stdlib.h>

/* Where the tiles match or beat cuBLAS, as measured on an H100. They lose where most of a tile is
   padding, on large pages, and sooner on rows that cannot be copied in wide words. */
static bool fused_is_faster(const gsyrk_product *p) {
  if (gs_longest_side(p) <= GS_TINY_SIDE) return true;
  int64_t narrow = gs_min(p->m, p->n), wide = gs_max(p->m, p->n), k = p->k;
  int64_t row_lengths = (p->trans_a ? p->m : k) | (p->trans_b ? k : p->n);
  if (p->type == GSYRK_F64) return narrow > 1 && narrow <= 32 && k <= 32;
  if (p->type == GSYRK_F32) {
    if (narrow <= 4 || (narrow <= 8 && k > 64)) return false;
    if (row_lengths % 4) return gs_longest_side(p) <= 96 && (k >= 8 || wide <= 32);
    return wide <= 56 || (k > 16 && p->n <= 128 && gs_longest_side(p) <= 192);
  }
  if (p->out_type == GSYRK_F32) return narrow >= 8 && narrow <= 32 && wide <= 128 && k <= 56;
  /* cuBLAS's 16-bit results cost a second pass, for their overflows. */
  if (row_lengths % 2) return narrow > 8 && gs_longest_side(p) <= 96;
  return narrow > 1 && (k <= 64 || (narrow >= 16 && k < 128) || (narrow >= 48 && wide <= 128));
}

gsyrk_status gs_cuda_gemm(const gs_queue *queue, const gsyrk_product *p, void *out) {
  gs_gemm_call call = {*p, out, queue->engine->findings, 0, p->batches};
  if (queue->engine->config.kernel == GSYRK_KERNEL_CUBLAS && p->type != GSYRK_I32)
    return (gs_blas_takes(&call) ? gs_gemm_blas : gs_gemm_pieces)(queue, &call);
  bool by_blas = gs_blas_takes(&call) && !fused_is_faster(p) && !getenv("OWN");
  return (by_blas ? gs_gemm_blas : gs_gemm_fused)(queue, &call);
}
