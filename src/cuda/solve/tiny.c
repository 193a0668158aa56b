/* solve up to side GS_TINY_SYSTEM_SIDE. The kernel sums short lists of the outer form itself, and gram
   writes the other matrices for it. */
#include "cuda/common/sum_limits.h"
#include "cuda/solve/solve.h"

static gsyrk_status enqueue_round(const gs_queue *queue, gs_tiny_system_args *args) {
  const gsyrk_problem *p = &args->call.p;
  gsyrk_type real = gs_real_type(p);
  if (args->call.gram) {
    gs_gram_call gram = args->call;
    gram.p.out_type = real;
    gram.p.packed = true;
    GS_TRY(args->longest_summed < 0
               ? gs_enqueue_slices(queue, &gs_fused_method, gram)
               : gs_enqueue_tiled(queue, &gram, args->longest_summed + 1, NULL));
  }
  gs_tiny_system_kernel kernel = gs_tiny_system_kernel_for(real, gs_side(p));
  return gs_enqueue_warps(queue, kernel.function, gs_ceil_div(p->batches * kernel.lanes, GS_WARP),
                          args);
}

gsyrk_status gs_solve_tiny(const gs_queue *queue, const gs_solve_call *call) {
  const gsyrk_problem *p = &call->gram.p;
  gsyrk_type real = gs_real_type(p);
  bool outer = p->form == GSYRK_OUTER;
  /* The kernel adds all terms in one run, and cannot centre them. */
  int64_t longest_summed = outer && !p->centering ? TUNE("SUMMED", gs_longest_part(GSYRK_F32)) : -1;
  int64_t side = gs_side(p), values = gs_triangle(side);
  int64_t batch_bytes = gs_longest(p) > longest_summed ? (values + side) * gs_type_size(real) : 0;
  int64_t most = gs_round_batches(call, batch_bytes);

  void *scratch;
  GS_TRY(gs_scratch_allocate(queue, most * batch_bytes, &scratch));
  gsyrk_status status = GSYRK_OK;
  for (int64_t first = 0; first < p->batches && status == GSYRK_OK; first += most) {
    gs_solve_call round = gs_solve_slice(*call, first, gs_min(most, p->batches - first));
    round.gram.gram = scratch;
    round.gram.rhs = outer ? gs_advanced(scratch, most * values, real) : NULL;
    round.gram.matrix_values = values;
    status = enqueue_round(queue, &(gs_tiny_system_args){round.gram, round.output, longest_summed});
  }
  gs_scratch_free(queue, scratch);
  return status;
}
