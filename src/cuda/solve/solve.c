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
  return gs_min(gs_max(call->round_bytes / gs_max(batch_bytes, 1), 1), call->gram.p.batches);
}

gsyrk_status gs_solve_fused(const gs_queue *queue, const gs_solve_call *call) {
  return gs_side(&call->gram.p) <= GS_TINY_SYSTEM_SIDE ? gs_solve_tiny(queue, call)
                                                : gs_solve_large(queue, call);
}

gsyrk_status gs_cuda_solve(const gs_queue *queue, const gsyrk_problem *problem,
                           gs_solve_output output) {
  const gsyrk_config *config = &queue->engine->config;
  int64_t scratch =
      config->solve_scratch ? config->solve_scratch : GS_SOLVE_ROUND_BYTES + GS_SOLVE_COPY_BYTES;
  gs_solve_call call = {.gram = {.p = *problem, .findings = queue->engine->findings},
                        .output = output,
                        .round_bytes = TUNE("ROUND", gs_min(scratch, GS_SOLVE_ROUND_BYTES)),
.copy_bytes = gs_max(scratch - GS_SOLVE_ROUND_BYTES, 0)};
  if (config->kernel == GSYRK_KERNEL_CUBLAS && gs_side(problem) > 0)
    return gs_solve_by_cusolver(queue, &call);
  return gs_solve_fused(queue, &call);
}
