/* Chooses among the fused kernels.
 *
 * The arithmetic that a list meets depends on the problem's types and side and on its own length
 * alone, so its bits are the same in any company.
 */
#include "cuda/gram.h"
#include "cuda/teams.h"

static bool suits_tiny(const gsyrk_problem *p) {
  return p->form == GSYRK_OUTER && p->dim <= GS_TINY_DIM;
}

static int64_t shortest_without_mean(const gsyrk_problem *p) {
  return (suits_tiny(p) ? GS_TINY_LENGTH : GS_TILE) + 1;
}

static gsyrk_status enqueue_tiny(const gs_queue *queue, gs_gram_call call) {
  int batches_per_block = GS_CTA_WARPS * GS_WARP / gs_tiny_lanes_per_batch(call.p.dim);
  gs_launch launch = {.kernel = gs_tiny_kernel(gs_real_type(&call.p), call.p.dim),
                      .blocks = gs_ceil_div(call.p.batches, batches_per_block),
                      .warps = GS_CTA_WARPS};
  return gs_enqueue(queue, launch, &call);
}

static gsyrk_status enqueue_teams(const gs_queue *queue, gs_tiles_args args, int64_t owners) {
  const gsyrk_problem *p = &args.call.p;
  gsyrk_type operand = gs_operand_type(p);
  const void *kernel =
      p->form == GSYRK_INNER ? gs_inner_tiles_kernel(operand) : gs_outer_tiles_kernel(operand);
  return gs_enqueue(queue, gs_launch_of_teams(kernel, &args, owners), &args);
}

/* Parts grow with the matrix, so that their sums take about as much memory as their indices. */
static int64_t part_length(int64_t side) {
  return gs_round_up(gs_max(8192, 2 * side * side), GS_TILE);
}

static gsyrk_status enqueue_tiles(const gs_queue *queue, const gs_gram_call *call,
                                  int64_t shortest) {
  const gsyrk_problem *p = &call->p;
  gs_tiles_args args = {.call = *call,
                        .shortest = shortest,
                        .part_length = part_length(gs_side(p)),
                        .squares =
                            (uint32_t)gs_triangle(gs_ceil_div(gs_side(p), 2 * (int64_t)GS_TILE))};
  args.team_warps = gs_side(p) <= GS_TILE ? 1 : args.squares == 1 ? 3 : 4;
  args.team_blocks = args.team_warps == 3 ? 2 : args.team_warps;
  gs_lay_out_team(&args, gs_operand_type(p), p->out_type);
  if (p->form == GSYRK_INNER || gs_longest(p) <= args.part_length)
    return enqueue_teams(queue, args, p->batches);

  int64_t slots = gs_part_slots(p->entries, args.part_length);
  int64_t values = slots * args.squares * args.team_warps * GS_PART_VALUES;
  GS_TRY(gs_scratch_take(queue, values * gs_type_size(gs_real_type(p)), &args.parts));
  gs_tiles_args parts = args;
  parts.sums_parts = true;
  gsyrk_status status = enqueue_teams(queue, parts, slots);
  if (status == GSYRK_OK) status = enqueue_teams(queue, args, p->batches);
  gs_scratch_return(queue, args.parts);
  return status;
}

/* Short lists go to a kernel of their own where there is one, and the rest to the tiles. */
static gsyrk_status enqueue(const gs_queue *queue, const gs_gram_call *call) {
  const gsyrk_problem *p = &call->p;
  if (p->form == GSYRK_INNER || p->dim > GS_SHORT_DIM) return enqueue_tiles(queue, call, 0);
  int64_t longest_short = suits_tiny(p) ? GS_TINY_LENGTH : GS_TILE;
  if (p->offsets || p->length <= longest_short)
    GS_TRY(suits_tiny(p) ? enqueue_tiny(queue, *call) : gs_enqueue_short(queue, call));
  return gs_longest(p) > longest_short ? enqueue_tiles(queue, call, longest_short + 1) : GSYRK_OK;
}

const gs_gram_method gs_fused_method = {shortest_without_mean, true, enqueue};
