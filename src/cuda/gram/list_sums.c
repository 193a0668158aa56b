/* Launches the kernels that sum along lists without a product: for divisors, means and counts. */
#include "cuda/gram/gram.h"

gsyrk_status gs_enqueue_list_tasks(const gs_queue *queue, gs_list_kernels kernels,
                                   const gsyrk_problem *p, int64_t lists, void *argument) {
  int64_t tasks = lists * gs_ceil_div(p->dim, GS_WARP_TILE);
  gs_launch by_warps = {kernels.by_warps, gs_ceil_div(tasks, GS_LIST_WARPS), GS_LIST_WARPS, 0};
  if (p->offsets || p->length <= GS_WARP_LIST_LENGTH) GS_TRY(gs_enqueue(queue, by_warps, argument));
  if (gs_longest(p) <= GS_WARP_LIST_LENGTH) return GSYRK_OK;
  return gs_enqueue(queue, (gs_launch){kernels.by_blocks, tasks, GS_LIST_WARPS, 0}, argument);
}

enum { MOST_TASKS = 1 << 30 };

static gsyrk_status enqueue_totals(const gs_queue *queue, const gs_list_totals_args *all) {
  const gsyrk_problem *p = &all->call.p;
  for (int64_t first = 0; first < p->batches; first += MOST_TASKS) {
    gs_list_totals_args args = {
        gs_slice_of(all->call, first, gs_min(MOST_TASKS, p->batches - first)),
        gs_advanced(all->counts, first, GSYRK_I64)};
    GS_TRY(gs_enqueue_warps(queue, gs_list_totals_kernel(gs_real_type(p)), args.call.p.batches,
                            &args));
  }
  return GSYRK_OK;
}

gsyrk_status gs_enqueue_scales(const gs_queue *queue, gs_gram_call *call) {
  const gsyrk_problem *p = &call->p;
  if (!gs_divides_by_sum(p)) return GSYRK_OK;
  GS_TRY(gs_scratch_allocate(queue, p->batches * gs_type_size(gs_real_type(p)), &call->scales));
  return enqueue_totals(queue, &(gs_list_totals_args){.call = *call});
}

gsyrk_status gs_cuda_mean(const gs_queue *queue, const gsyrk_problem *p, void *mean,
                          int64_t *count) {
  gs_gram_call call = {.p = *p, .findings = queue->engine->findings};
  call.p.centering = GSYRK_CENTER_MEAN;
  /* With no dimensions, only this kernel checks the indices. */
  if (count || p->dim == 0) GS_TRY(enqueue_totals(queue, &(gs_list_totals_args){call, count}));
  int64_t most = gs_max(MOST_TASKS / (gs_ceil_div(p->dim, GS_WARP_TILE) + 1), 1);
  for (int64_t first = 0; mean && first < p->batches; first += most) {
    gs_statistics_args args = {gs_slice_of(call, first, gs_min(most, p->batches - first)),
                               .mean = gs_advanced(mean, first * p->dim, p->out_type)};
    GS_TRY(gs_enqueue_list_tasks(queue, gs_statistics_kernels(gs_real_type(p)), p,
                                 args.call.p.batches, &args));
  }
  return GSYRK_OK;
}
