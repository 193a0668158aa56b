/* Chooses among the fused kernels of gram.
 *
 * The choice depends on the problem's options and side and on a list's own length. It never depends
 * on the other lists, so a batch has the same bits in any call.
 */
#include "cuda/gram/gram.h"

static bool suits_tiny(const gsyrk_problem *p) { return p->dim <= GS_TINY_DIM; }

/* Lists this long and longer go to the tiled kernel, and shorter ones to a kernel for short lists.
 */
static int64_t shortest_tiled(const gsyrk_problem *p) {
  if (p->form == GSYRK_INNER || p->dim > GS_SHORT_DIM) return 0;
  return (suits_tiny(p) ? GS_TINY_LENGTH : GS_WARP_TILE) + 1;
}

static int64_t shortest_for_statistics(const gs_gram_call *call) {
  const gsyrk_problem *p = &call->p;
  if (p->form == GSYRK_INNER) return gs_side(p) <= GS_WARP_TILE ? INT64_MAX : 0;
  int64_t longest = gs_longest_running_mean(call);
  return longest == INT64_MAX ? longest : gs_max(shortest_tiled(p), longest + 1);
}

static gsyrk_status enqueue_tiny(const gs_queue *queue, gs_gram_call call) {
  int batches_per_warp = GS_WARP / gs_tiny_lanes_per_batch(call.p.dim);
  return gs_enqueue_warps(queue, gs_tiny_kernel(gs_real_type(&call.p), call.p.dim),
                          gs_ceil_div(call.p.batches, batches_per_warp), &call);
}

/* With ragged lists both kernels run, and each skips the other's lists. */
static gsyrk_status enqueue(const gs_queue *queue, const gs_gram_call *call) {
  const gsyrk_problem *p = &call->p;
  int64_t shortest = shortest_tiled(p);
  if (shortest > (p->offsets ? 0 : p->length))
    GS_TRY(suits_tiny(p) ? enqueue_tiny(queue, *call) : gs_enqueue_short(queue, call));
  return gs_longest(p) >= shortest ? gs_enqueue_tiled(queue, call, shortest, NULL) : GSYRK_OK;
}

const gs_gram_method gs_fused_method = {shortest_for_statistics, true, enqueue};
