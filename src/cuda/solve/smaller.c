/* Solves smaller systems a round at a time, and checks their solutions. */
#include "cuda/solve/large.h"

static int64_t real_bytes_of(const gs_smaller_round *round) {
  return gs_type_size(gs_real_type(&round->call.p));
}

static gs_smaller_round round_of(const gs_sorted_call *sorted, int entries) {
  return (gs_smaller_round){sorted->call.gram, sorted->call.output, sorted->orders,
                            sorted->base->basis, .entries = entries};
}

static int64_t list_bytes(const gs_smaller_round *round) {
  return gs_list_reals(round, (int)real_bytes_of(round)) * real_bytes_of(round);
}

static gsyrk_status enqueue_accept(const gs_queue *queue, gs_accept_args args) {
  enum { WARPS_PER_MULTIPROCESSOR = 128, SIDE_PER_WARP = 128 };
  const gsyrk_problem *p = &args.round.call.p;
  int warps = (int)gs_min(gs_ceil_div(gs_side(p), SIDE_PER_WARP), GS_ACCEPT_WARPS);
  int64_t blocks = (int64_t)queue->engine->multiprocessors * (WARPS_PER_MULTIPROCESSOR / warps);
  gs_launch launch = {gs_accept_kernel(gs_real_type(p), p->form), gs_min(blocks, args.round.count),
                      warps, (int)list_bytes(&args.round)};
  return gs_enqueue(queue, launch, &args);
}

/* Each thread block keeps in scratch memory what does not suit its shared memory: first the
   vectors, and then the tiles too. */
static gsyrk_status enqueue_class(const gs_queue *queue, gs_smaller_system_args args,
                                  int64_t scratch_bytes) {
  enum { BYTES_PER_WARP = 8 << 10 }; /* of the vectors, for which one more warp pays */
  const gs_smaller_round *round = &args.round;
  const gsyrk_problem *p = &round->call.p;
  int64_t real_bytes = real_bytes_of(round);
  int64_t bytes =
      list_bytes(round) + gs_cholesky_reals(round->entries, (int)real_bytes) * real_bytes;
  int64_t tile_bytes = gs_tile_layout_values(round->entries) * real_bytes;
  int64_t vector_bytes =
      real_bytes * round->entries * gs_staged_vector_stride(p->dim, (int)real_bytes);
  bool has_vectors = gs_blocks_that_fit(queue->engine, bytes + tile_bytes + vector_bytes) >= 1;
  bool has_tiles = has_vectors || gs_suits_shared_memory(queue->engine, bytes + tile_bytes);
  int64_t global_vectors = has_vectors ? 0 : vector_bytes,
          global_tiles = has_tiles ? 0 : tile_bytes;
  int64_t global = global_vectors + global_tiles, systems = round->count;
  if (global) systems = gs_min(systems, gs_max(scratch_bytes / global, 1));
  bool on_chip = !global && (!p->base || round->basis.source);
  gs_smaller_instance instance = !on_chip             ? GS_ANY_SYSTEM
                                 : args.smaller_class ? GS_ON_CHIP
                                                      : GS_SMALL_ON_CHIP;
  gs_launch launch =
      gs_cholesky_launch(queue->engine, gs_smaller_system_kernel(gs_real_type(p), instance),
                         systems, bytes + tile_bytes + vector_bytes - global,
                         global ? GS_IN_PLACE_WARPS : 1, gs_ceil_div(vector_bytes, BYTES_PER_WARP));

  void *scratch;
  GS_TRY(gs_scratch_allocate(queue, launch.blocks * global, &scratch));
  args.vectors = has_vectors ? NULL : scratch;
  args.tiles = has_tiles ? NULL : (char *)scratch + launch.blocks * global_vectors;
  gsyrk_status status = gs_enqueue(queue, launch, &args);
  gs_scratch_free(queue, scratch);
  return status;
}

/* With a base, `solutions` has room for three arrays: x in the eigenvectors' coordinates, x, and
   B x. */
static gsyrk_status enqueue_check_with_base(const gs_queue *queue, gs_smaller_round round) {
  const gsyrk_problem *p = &round.call.p;
  gsyrk_type real = gs_real_type(p);
  int64_t width = gs_padded_side(p->dim), values = round.count * width;
  void *x = gs_advanced(round.solutions, values, real), *products = gs_advanced(x, values, real);
  gs_transform_args step = {round.solutions,
                            real,
                            width,
                            round.count,
                            (int32_t)p->dim,
                            round.basis.transposed,
                            x,
                            .order = round.orders.smaller + round.first};
  GS_TRY(gs_enqueue_transform(queue, real, step));
  step.from = x, step.matrix = round.basis.base, step.to = products;
  GS_TRY(gs_enqueue_transform(queue, real, step));
  round.solutions = x;
  return enqueue_accept(queue, (gs_accept_args){round, products});
}

static gsyrk_status enqueue_outer_round(const gs_queue *queue, gs_smaller_round round,
                                        int64_t scratch_bytes) {
  for (int n = 0; n == 0 || gs_class_entries(n - 1) < round.entries; n++) {
    gs_smaller_system_args args = {round, .smaller_class = n};
    args.round.entries = (int32_t)gs_min(round.entries, gs_class_entries(n));
    GS_TRY(enqueue_class(queue, args, scratch_bytes));
  }
  return round.call.p.base ? enqueue_check_with_base(queue, round) : GSYRK_OK;
}

gsyrk_status gs_solve_smaller_outer(const gs_queue *queue, const gs_sorted_call *sorted, int most,
                                    bool retries) {
  const gsyrk_problem *p = &sorted->call.gram.p;
  gs_smaller_round round = round_of(sorted, most);
  round.retries = retries;
  int64_t batch_bytes = p->base ? 3 * real_bytes_of(&round) * gs_padded_side(p->dim) : 0;
  int64_t count = gs_round_batches(&sorted->call, 2 * batch_bytes);
  if (p->base) GS_TRY(gs_enqueue_basis(queue, sorted));
  GS_TRY(gs_scratch_allocate(queue, count * batch_bytes, &round.solutions));
  gsyrk_status status = GSYRK_OK;
  for (int64_t first = 0; first < p->batches && status == GSYRK_OK; first += count) {
    round.first = (int32_t)first;
    round.count = (int32_t)gs_min(count, p->batches - first);
    status = enqueue_outer_round(queue, round, sorted->call.round_bytes - count * batch_bytes);
  }
  gs_scratch_free(queue, round.solutions);
  return status;
}

/* A batch whose outer form fails goes on to the full system, which reports it. The outer form has
   statistics and orders of its own, which leaves less for its rounds. */
gsyrk_status gs_solve_smaller_inner(const gs_queue *queue, const gs_sorted_call *sorted) {
  const gsyrk_problem *p = &sorted->call.gram.p;
  gs_accept_args args = {.round = round_of(sorted, (int)p->length)};
  int64_t solution_bytes = p->dim * real_bytes_of(&args.round);
  int64_t batch_bytes = solution_bytes + (int64_t)sizeof(int32_t);
  int64_t count = gs_round_batches(&sorted->call, 8 * batch_bytes);

  void *scratch;
  GS_TRY(gs_scratch_allocate(queue, count * batch_bytes, &scratch));
  args.round.solutions = scratch;
  gs_solve_call outer = {
      .gram.findings = queue->engine->unread_findings,
      .output = {.solution = scratch, .info = (void *)((char *)scratch + count * solution_bytes)},
      .round_bytes = sorted->call.round_bytes / 8 * 5};
  gsyrk_status status = GSYRK_OK;
  for (int64_t first = 0; first < p->batches && status == GSYRK_OK; first += count) {
    args.round.first = (int32_t)first;
    args.round.count = (int32_t)gs_min(count, p->batches - first);
    outer.gram.p = gs_problem_slice(*p, first, args.round.count);
    outer.gram.scales = gs_advanced(sorted->call.gram.scales, first, gs_real_type(p));
    outer.gram.p.form = GSYRK_OUTER;
    outer.gram.p.out_type = gs_real_type(p);
    status = gs_solve_fused(queue, &outer);
    if (status == GSYRK_OK) status = enqueue_accept(queue, args);
  }
  gs_scratch_free(queue, scratch);
  return status;
}
