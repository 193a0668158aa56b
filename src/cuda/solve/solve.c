/* Chooses how to solve. */
#include "cuda/solve/solve.h"

gs_solve_call gs_solve_slice(gs_solve_call call, int64_t first, int64_t count) {
  const gsyrk_problem *p = &call.gram.p;
  call.gram = gs_slice_of(call.gram, first, count);
  call.output = gs_solve_results_slice(p, call.output, first);
  return call;
}

int64_t gs_round_batches(const gs_solve_call *call, int64_t batch_bytes) {
  int64_t batches = call->gram.p.batches;
  return batch_bytes ? gs_min(gs_max(call->round_bytes / batch_bytes, 1), batches) : batches;
}

gsyrk_status gs_solve_fused(const gs_queue *queue, const gs_solve_call *call) {
  const gsyrk_problem *p = &call->gram.p;
  bool needs_statistics =
      gs_side(p) > GS_WARP_TILE || (p->response && p->centering == GSYRK_CENTER_MEAN && p->dim > 0);
  return needs_statistics ? gs_solve_large(queue, call) : gs_solve_tiny(queue, call);
}

gsyrk_status gs_enqueue_responses(const gs_queue *queue, gs_responses_args args) {
  const gsyrk_problem *p = &args.call.p;
  if (!p->response) return GSYRK_OK;
  return gs_enqueue_list_tasks(queue, gs_responses_kernels(gs_real_type(p)), p,
                               args.selection.count, &args);
}

static gsyrk_status solve(const gs_queue *queue, const gs_solve_call *call) {
  bool by_cublas = queue->engine->config.kernel == GSYRK_KERNEL_CUBLAS;
  if (!by_cublas || !gs_is_plain(call) || gs_side(&call->gram.p) == 0)
    return gs_solve_fused(queue, call);
  GS_TRY(gs_solve_by_cusolver(queue, call));
  return gs_solve_retry(queue, call);
}

gsyrk_status gs_cuda_solve(const gs_queue *queue, const gsyrk_problem *problem,
                           gsyrk_solve_results output) {
  int64_t own = 2 * GS_DEVICE_SCRATCH_BYTES, scratch = gs_solve_scratch(&queue->engine->config);
  gs_solve_call call = {.gram = {.p = *problem, .findings = queue->engine->findings},
                        .output = output,
                        .round_bytes = gs_min(scratch, own) / 8 * 7,
                        .copy_bytes = gs_max(scratch - own, 0)};
  gsyrk_status status = gs_enqueue_scales(queue, &call.gram);
  if (status == GSYRK_OK) status = solve(queue, &call);
  gs_scratch_free(queue, call.gram.scales);
  return status;
}
