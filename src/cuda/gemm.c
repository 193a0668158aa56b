/* Chooses how a product is computed. The choice looks at neither addresses, strides nor the count
   of batches, so a batch has the same bits in any company. */
#include "cuda/gemm.h"
#include <stdlib.h>

static bool blas_is_faster(const gsyrk_product *p) {
  if (!gs_blas_needs_no_help(p)) return false;
  return gs_longest_side(p) > (p->type == GSYRK_F64 ? 24 : 64);
}

gsyrk_status gs_cuda_gemm(const gs_queue *queue, const gsyrk_product *p, void *out) {
  gs_gemm_call call = {*p, out, queue->engine->findings, 0, p->batches};
  bool told = queue->engine->config.kernel == GSYRK_KERNEL_CUBLAS;
  const char *knob = getenv("GM");
  if (knob && *knob == 'o')
    return (gs_longest_side(p) <= GS_TINY_SIDE ? gs_gemm_tiny : gs_gemm_tiles)(queue, &call);
  if (knob && *knob == 'b') told = true;
  if (p->type != GSYRK_I32 && (told || blas_is_faster(p))) return gs_gemm_blas(queue, &call);
  return (gs_longest_side(p) <= GS_TINY_SIDE ? gs_gemm_tiny : gs_gemm_tiles)(queue, &call);
}
