/* solve by the tiny kernel. It sums few terms itself, and gram writes the other matrices for it. */
#include "cuda/common/sum_limits.h"
#include "cuda/solve/solve.h"

/* The kernel adds all terms in one run, cannot centre them, and has room for one group of
   responses. Within that, the limits are where gram becomes the faster on an H100. */
static int64_t most_terms_of(const gsyrk_problem *p) {
  if (p->centering || p->responses > GS_RESPONSE_GROUP) return -1;
  if (p->form == GSYRK_INNER) return 31;
  bool gram_is_fast = !p->response && p->dim > 20 && p->dim <= GS_WARP_TILE;
  return gs_longest_part(GSYRK_F32) / (gram_is_fast ? 2 : 1);
}

static gsyrk_status enqueue_sums(const gs_queue *queue, gs_gram_call gram, int64_t shortest) {
  const gsyrk_problem *p = &gram.p;
  gram.p.out_type = gs_real_type(p);
  gram.p.packed = true;
  GS_TRY(gs_enqueue_responses(queue,
                              (gs_responses_args){gram, {.count = (int32_t)p->batches}, shortest}));
  if (p->response) gram.rhs = NULL;
  if (shortest > 0 || gs_side(p) > GS_WARP_TILE)
    return gs_enqueue_tiled(queue, &gram, shortest, NULL);
  if (!gram.means) return gs_enqueue_slices(queue, &gs_fused_method, gram);
  gram.findings = queue->engine->unread_findings; /* the statistics have counted undefined means */
  return gs_fused_method.enqueue(queue, &gram);
}

gsyrk_status gs_solve_tiny(const gs_queue *queue, const gs_solve_call *call) {
  const gsyrk_problem *p = &call->gram.p;
  gsyrk_type real = gs_real_type(p);
  bool outer = p->form == GSYRK_OUTER;
  int64_t side = gs_side(p), values = gs_triangle(side), most_terms = most_terms_of(p);
  bool needs_gram = (outer ? gs_longest(p) : p->dim) > most_terms;
  int64_t batch_bytes = needs_gram ? (values + p->responses * side) * gs_type_size(real) : 0;
  int64_t most = gs_round_batches(call, batch_bytes);
  gs_tiny_system_kernel kernel = gs_is_plain(call) ? gs_tiny_system_kernel_for(real, side)
                                                   : gs_tiny_columns_kernel_for(real, side);

  void *scratch;
  GS_TRY(gs_scratch_allocate(queue, most * batch_bytes, &scratch));
  gsyrk_status status = GSYRK_OK;
  for (int64_t first = 0; first < p->batches && status == GSYRK_OK; first += most) {
    gs_solve_call round = gs_solve_slice(*call, first, gs_min(most, p->batches - first));
    gs_tiny_system_args args = {round.gram, round.output, most_terms, (int32_t)side};
    args.call.gram = scratch;
    args.call.rhs = outer ? gs_advanced(scratch, most * values, real) : NULL;
    args.call.matrix_values = values;
    int64_t warps = gs_ceil_div(args.call.p.batches * kernel.lanes, GS_WARP);
    if (scratch) status = enqueue_sums(queue, args.call, most_terms + 1);
    if (status == GSYRK_OK) status = gs_enqueue_warps(queue, kernel.function, warps, &args);
  }
  gs_scratch_free(queue, scratch);
  return status;
}
