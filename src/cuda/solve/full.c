/* Solves full systems by the blocked Cholesky factorisation, and plans the launches of all kernels
   that have it. No choice here changes the results' bits. */
#include "cuda/solve/large.h"

/* A matrix's tiles, and unless the solve is plain a row of them for its columns. */
static int64_t tile_values(const gs_solve_call *call) {
  int64_t side = gs_side(&call->gram.p);
  return gs_tile_layout_values(side) + (gs_is_plain(call) ? 0 : GS_TILE * gs_padded_side(side));
}

/* The factorisation waits on latency, so a multiprocessor needs several systems at once. */
bool gs_suits_shared_memory(const gs_engine *engine, int64_t bytes) {
  enum { LEAST_BLOCKS = 2 };
  return gs_blocks_that_fit(engine, bytes) >= LEAST_BLOCKS;
}

/* A system gets more warps where fewer systems share a multiprocessor. */
gs_launch gs_cholesky_launch(const gs_engine *engine, gs_cholesky_kernel kernel, int64_t systems,
                             int64_t shared_bytes, int64_t fewest_warps, int64_t most_warps) {
  int64_t fitting = gs_max(gs_blocks_that_fit(engine, shared_bytes), 1);
  int64_t sharing = gs_min(fitting, gs_ceil_div(systems, engine->multiprocessors));
  int64_t warps = gs_min(gs_max(kernel.resident_warps / sharing, fewest_warps), most_warps);
  int64_t resident = gs_min(fitting, kernel.resident_warps / warps) * engine->multiprocessors;
  return (gs_launch){kernel.function, gs_min(resident, systems), (int)warps, (int)shared_bytes};
}

/* A warp works on two rows of tiles at a time. */
static gs_launch plan_launch(const gs_engine *engine, const gs_solve_call *call, int64_t systems) {
  const gsyrk_problem *p = &call->gram.p;
  gsyrk_type real = gs_real_type(p);
  int64_t side = gs_side(p),
          bytes = gs_cholesky_reals(side, (int)gs_type_size(real)) * gs_type_size(real);
  int64_t tile_bytes = tile_values(call) * gs_type_size(real);
  bool on_chip = gs_suits_shared_memory(engine, bytes + tile_bytes);
  return gs_cholesky_launch(engine, gs_full_system_kernel(real, on_chip), systems,
                            bytes + (on_chip ? tile_bytes : 0), on_chip ? 1 : GS_IN_PLACE_WARPS,
                            gs_ceil_div(gs_side_tiles(side), 2));
}

gsyrk_status gs_solve_full(const gs_queue *queue, const gs_sorted_call *sorted) {
  const gsyrk_problem *p = &sorted->call.gram.p;
  gsyrk_type real = gs_real_type(p);
  int64_t side = gs_side(p), matrix_bytes = tile_values(&sorted->call) * gs_type_size(real);
  int64_t batch_bytes = matrix_bytes + p->responses * side * gs_type_size(real);
  int64_t most = gs_round_batches(&sorted->call, batch_bytes);
  /* Whole waves leave no multiprocessor idle at the end of a round. */
  int multiprocessors = queue->engine->multiprocessors;
  if (most < p->batches && most > multiprocessors) most -= most % multiprocessors;
  gs_launch launch = plan_launch(queue->engine, &sorted->call, most);
  if (most < p->batches) most -= most % launch.blocks;

  gs_full_system_args args = {sorted->call.gram, sorted->call.output,
                              .selection = {sorted->orders.full, sorted->orders.places},
                              .side = (int32_t)side};
  GS_TRY(gs_scratch_allocate(queue, most * batch_bytes, &args.call.gram));
  if (p->form == GSYRK_OUTER) args.call.rhs = (char *)args.call.gram + most * matrix_bytes;
  args.call.matrix_values = tile_values(&sorted->call);
  gs_gram_call gram = args.call;
  gram.p.out_type = real;
  if (p->response) gram.rhs = NULL;

  /* The lists that are cut into parts come first, and there can be only so many. */
  int64_t most_cut = p->entries / gs_part_length(side, real);
  gsyrk_status status = GSYRK_OK;
  for (int64_t first = 0; first < p->batches && status == GSYRK_OK; first += most) {
    args.selection.first = (int32_t)first;
    args.selection.count = (int32_t)gs_min(most, p->batches - first);
    args.selection.has_parts = first < most_cut;
    status = gs_enqueue_tiled(queue, &gram, 0, &args.selection);
    if (status == GSYRK_OK)
      status = gs_enqueue_responses(queue, (gs_responses_args){args.call, args.selection, 0});
    if (status == GSYRK_OK) status = gs_enqueue(queue, launch, &args);
  }
  gs_scratch_free(queue, args.call.gram);
  return status;
}
