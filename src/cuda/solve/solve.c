/* Chooses how to solve. */
#include "cuda/solve/solve.h"

gs_solve_call gs_solve_slice(gs_solve_call call, int64_t first, int64_t count) {
  const gsyrk_problem *p = &call.gram.p;
  call.gram = gs_slice_of(call.gram, first, count);
  call.output.solution = gs_advanced(call.output.solution, first * gs_side(p), p->out_type);
  call.output.info += first;
  return call;
}

int64_t gs_round_batches(const gs_solve_call *call, int64_t batch_bytes) {
  int64_t batches = call->gram.p.batches;
  return batch_bytes ? gs_min(gs_max(call->round_bytes / batch_bytes, 1), batches) : batches;
}

gsyrk_status gs_solve_fused(const gs_queue *queue, const gs_solve_call *call) {
  return gs_side(&call->gram.p) <= GS_WARP_TILE ? gs_solve_tiny(queue, call)
                                                : gs_solve_large(queue, call);
}

gsyrk_status gs_cuda_solve(const gs_queue *queue, const gsyrk_problem *problem,
                           gs_solve_output output) {
  const gsyrk_config *config = &queue->engine->config;
  int64_t own = 2 * GS_DEVICE_SCRATCH_BYTES;
  int64_t scratch = config->solve_scratch ? config->solve_scratch : own + GS_SOLVE_COPY_BYTES;
  gs_solve_call call = {.gram = {.p = *problem, .findings = queue->engine->findings},
                        .output = output,
                        .round_bytes = gs_min(scratch, own) / 8 * 7,
                        .copy_bytes = gs_max(scratch - own, 0)};
  if (config->kernel != GSYRK_KERNEL_CUBLAS || gs_side(problem) == 0)
    return gs_solve_fused(queue, &call);
  GS_TRY(gs_solve_by_cusolver(queue, &call));
  return gs_solve_retry(queue, &call);
}
