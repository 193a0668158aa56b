/* solve past side GS_WARP_TILE: sorts the batches, and gives each to the cheaper of its smaller
 * system and its full system, and to the other if that fails.
 *
 * Which is cheaper depends on the options and on a list's own entries, so a batch has the same bits
 * in any call. The host never learns the counts. It enqueues enough rounds for any, and the kernels
 * of an empty round end at once.
 */
#include "cuda/solve/large.h"

enum { MOST_SORTED = 1 << 20 }; /* batches, whose orders take 16 bytes each */

/* The count of entries up to which the outer form's smaller system is the faster, on an H100. */
static int most_entries_for_smaller(const gsyrk_problem *p) {
  return (int)gs_max(gs_class_entries(0), p->dim / 2);
}

static bool prefers_smaller_inner(const gs_solve_call *call) {
  const gsyrk_problem *p = &call->gram.p;
  return gs_is_plain(call) && p->form == GSYRK_INNER && gs_has_ridge(p) && p->dim > 0 &&
         p->dim <= p->length / 2;
}

static gsyrk_status clear_orders(const gs_queue *queue, const gs_sorted_call *sorted) {
  size_t bytes = 3 * (size_t)sorted->call.gram.p.batches * sizeof(int32_t);
  GS_TRY(gs_enqueue_fill(queue, sorted->orders.counts, 0, sizeof(gs_batch_counts)));
  return gs_enqueue_fill(queue, sorted->orders.smaller, 0xff, bytes);
}

static gsyrk_status sort(const gs_queue *queue, const gs_sorted_call *sorted, int preferred,
                         int most, bool retries) {
  const gsyrk_problem *p = &sorted->call.gram.p;
  gsyrk_type real = gs_real_type(p);
  gs_sort_args args = {.call = sorted->call.gram,
                       .output = sorted->call.output,
                       .orders = sorted->orders,
                       .preferred = preferred,
                       .most = most,
                       .retries = retries,
                       .part_length = gs_part_length(gs_side(p), real)};
  int64_t blocks = gs_ceil_div(p->batches, GS_SORT_WARPS * GS_WARP / GS_SORT_LANES);
  GS_TRY(clear_orders(queue, sorted));
  GS_TRY(gs_enqueue(queue, (gs_launch){gs_classify_kernel(real), blocks, GS_SORT_WARPS, 0}, &args));
  return gs_enqueue_warps(queue, gs_place_kernel(), gs_ceil_div(p->batches, GS_WARP), &args);
}

/* Gives each batch to its cheaper system, and those that a smaller one fails to the full one. Lists
   of up to *preferred entries have then been tried with their smaller system. */
static gsyrk_status solve_first(const gs_queue *queue, const gs_sorted_call *sorted, int possible,
                                int *preferred) {
  const gsyrk_problem *p = &sorted->call.gram.p;
  if (gs_side(p) <= gs_largest_tiny_side(gs_real_type(p), gs_is_plain(&sorted->call)))
    return gs_solve_tiny(queue, &sorted->call);
  if (prefers_smaller_inner(&sorted->call)) {
    GS_TRY(clear_orders(queue, sorted));
    GS_TRY(gs_solve_smaller_inner(queue, sorted));
  } else {
    *preferred = (int)gs_min(possible, most_entries_for_smaller(p));
    GS_TRY(sort(queue, sorted, *preferred, *preferred, false));
    if (*preferred > 0) GS_TRY(gs_solve_smaller_outer(queue, sorted, *preferred, false));
  }
  return gs_solve_full(queue, sorted);
}

/* The most entries of a list that may have a smaller system of the outer form. */
static int most_entries_possible(const gs_solve_call *call) {
  const gsyrk_problem *p = &call->gram.p;
  if (!gs_is_plain(call)) return 0;
  int most = (int)gs_min(p->dim - 1, gs_longest(p));
  return gs_smaller_system_suffices(p, most) && (p->base || gs_has_ridge(p)) ? most : 0;
}

static gsyrk_status solve_sorted(const gs_queue *queue, const gs_sorted_call *sorted) {
  const gsyrk_problem *p = &sorted->call.gram.p;
  int possible = most_entries_possible(&sorted->call), preferred = 0;
  if (!sorted->only_retries) GS_TRY(solve_first(queue, sorted, possible, &preferred));
  bool may_be_cut = gs_longest(p) > gs_part_length(gs_side(p), gs_real_type(p));
  if (possible == 0 || (preferred == possible && !may_be_cut)) return GSYRK_OK;
  GS_TRY(sort(queue, sorted, preferred, possible, true));
  return gs_solve_smaller_outer(queue, sorted, possible, true);
}

/* The queue's context is a gs_sorted_call, of whose batches `slice` has some. */
static gsyrk_status enqueue_slice(const gs_queue *queue, const gs_gram_call *slice) {
  gs_sorted_call sorted = *(const gs_sorted_call *)queue->context;
  int64_t batches = slice->p.batches;
  sorted.call =
      gs_solve_slice(sorted.call, slice->first_batch - sorted.call.gram.first_batch, batches);
  sorted.call.gram.means = slice->means;
  sorted.call.gram.traces = slice->traces;

  int64_t bytes = (int64_t)sizeof(gs_batch_counts) + 4 * batches * (int64_t)sizeof(int32_t);
  void *scratch;
  GS_TRY(gs_scratch_allocate(queue, bytes, &scratch));
  sorted.call.round_bytes -= bytes + sorted.base->bytes;
  int32_t *arrays = (int32_t *)((gs_batch_counts *)scratch + 1);
  sorted.orders = (gs_orders){.counts = scratch,
                              .ranks = arrays,
                              .smaller = arrays + batches,
                              .full = arrays + 2 * batches,
                              .places = arrays + 3 * batches};
  gsyrk_status status = solve_sorted(queue, &sorted);
  gs_scratch_free(queue, scratch);
  return status;
}

/* b needs the mean before the first product, whatever the length. */
static int64_t shortest_for_statistics(const gs_gram_call *call) {
  (void)call;
  return 0;
}

static gsyrk_status solve_slices(const gs_queue *queue, const gs_solve_call *call,
                                 bool only_retries) {
  static const gs_gram_method method = {shortest_for_statistics, true, enqueue_slice};
  const gsyrk_problem *p = &call->gram.p;
  gs_base_scratch base = {0};
  gs_sorted_call whole = {.call = *call, .base = &base, .only_retries = only_retries};
  gs_gram_call statistics = call->gram;
  if (only_retries) statistics.findings = queue->engine->unread_findings;
  gs_queue with_call = *queue;
  with_call.context = &whole;
  gsyrk_status status =
      p->base && most_entries_possible(call) > 0 ? gs_base_allocate(queue, call, &base) : GSYRK_OK;
  for (int64_t first = 0; first < p->batches && status == GSYRK_OK; first += MOST_SORTED)
    status =
        gs_enqueue_slices(&with_call, &method,
                          gs_slice_of(statistics, first, gs_min(MOST_SORTED, p->batches - first)));
  gs_base_free(queue, &base);
  return status;
}

gsyrk_status gs_solve_large(const gs_queue *queue, const gs_solve_call *call) {
  return solve_slices(queue, call, false);
}

gsyrk_status gs_solve_retry(const gs_queue *queue, const gs_solve_call *call) {
  return most_entries_possible(call) > 0 ? solve_slices(queue, call, true) : GSYRK_OK;
}
