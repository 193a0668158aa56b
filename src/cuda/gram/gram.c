/* Cuts a call into slices of bounded scratch memory, and runs the statistics that a slice needs. */
#include "cuda/gram/gram.h"

enum { STATISTICS_BYTES = GS_DEVICE_SCRATCH_BYTES / 4, MOST_WARPS = 1 << 30 };

gs_gram_call gs_slice_of(gs_gram_call call, int64_t first, int64_t count) {
  gsyrk_problem *p = &call.p;
  *p = gs_problem_slice(*p, first, count);
  call.gram = gs_advanced(call.gram, first * gs_matrix_values(p), p->out_type);
  call.rhs = gs_advanced(call.rhs, first * gs_side(p), p->out_type);
  call.means = gs_advanced(call.means, 2 * first * p->dim, gs_real_type(p));
  call.traces = gs_advanced(call.traces, first * gs_ceil_div(p->dim, GS_WARP_TILE), GSYRK_F64);
  call.scales = gs_advanced(call.scales, first, gs_real_type(p));
  call.first_batch += first;
  return call;
}

static gsyrk_status enqueue_slice(const gs_queue *queue, const gs_gram_method *method,
                                  gs_gram_call call) {
  const gsyrk_problem *p = &call.p;
  gs_statistics_args args = {call, .shortest = method->shortest_for_statistics(&call)};
  if (method->sums_rhs) args.call.rhs = NULL;
  if (args.call.means || args.call.traces || args.call.rhs)
    GS_TRY(
        gs_enqueue_list_tasks(queue, gs_statistics_kernels(gs_real_type(p)), p, p->batches, &args));
  return method->enqueue(queue, &call);
}

gsyrk_status gs_enqueue_slices(const gs_queue *queue, const gs_gram_method *method,
                               gs_gram_call call) {
  const gsyrk_problem *p = &call.p;
  bool needs_means =
      p->centering == GSYRK_CENTER_MEAN && gs_longest(p) >= method->shortest_for_statistics(&call);
  bool needs_traces = gs_needs_trace(p) && gs_side(p) > GS_WARP_TILE;
  int64_t shares = gs_ceil_div(p->dim, GS_WARP_TILE), tiles = gs_ceil_div(gs_side(p), GS_WARP_TILE);
  int64_t mean_bytes = needs_means ? 2 * p->dim * gs_type_size(gs_real_type(p)) : 0;
  int64_t trace_bytes = needs_traces ? shares * (int64_t)sizeof(double) : 0;

  int64_t most = gs_min(p->batches, MOST_WARPS / gs_max(tiles * tiles, shares + 1));
  if (mean_bytes + trace_bytes) most = gs_min(most, STATISTICS_BYTES / (mean_bytes + trace_bytes));
  most = gs_max(most, 1);

  void *scratch;
  GS_TRY(gs_scratch_allocate(queue, most * (mean_bytes + trace_bytes), &scratch));
  gsyrk_status status = GSYRK_OK;
  for (int64_t first = 0; first < p->batches && status == GSYRK_OK; first += most) {
    gs_gram_call slice = gs_slice_of(call, first, gs_min(most, p->batches - first));
    slice.traces = trace_bytes ? scratch : NULL;
    slice.means = mean_bytes ? (char *)scratch + most * trace_bytes : NULL;
    status = enqueue_slice(queue, method, slice);
  }
  gs_scratch_free(queue, scratch);
  return status;
}

gsyrk_status gs_cuda_gram(const gs_queue *queue, const gsyrk_problem *problem, void *gram,
                          void *rhs) {
  gs_gram_call call = {.p = *problem,
                       .gram = gram,
                       .rhs = rhs,
                       .findings = queue->engine->findings,
                       .matrix_values = gs_matrix_values(problem)};
  bool by_cublas = queue->engine->config.kernel == GSYRK_KERNEL_CUBLAS;
  gsyrk_status status = gs_enqueue_scales(queue, &call);
  if (status == GSYRK_OK)
    status = gs_enqueue_slices(queue, by_cublas ? &gs_cublas_method : &gs_fused_method, call);
  gs_scratch_free(queue, call.scales);
  return status;
}
