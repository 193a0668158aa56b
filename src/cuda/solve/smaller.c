/* Solves smaller systems a round at a time, and checks their solutions. */
#include "cuda/solve/large.h"

static int64_t real_bytes_of(const gs_smaller_round *round) {
  return gs_type_size(gs_real_type(&round->call.p));
}

static gs_smaller_round round_of(const gs_sorted_call *sorted, int entries) {
  return (gs_smaller_round){sorted->call.gram, sorted->orders, sorted->base->basis,
                            .entries = entries};
}

/* The count of warps changes the order of the check's sums, so it follows from the side alone. */
static gsyrk_status enqueue_accept(const gs_queue *queue, gs_accept_args *args) {
  enum { RESIDENT_WARPS = 32, SIDE_PER_WARP = 128 };
  const gsyrk_problem *p = &args->round.call.p;
  int64_t real_bytes = real_bytes_of(&args->round);
  int64_t bytes = (gs_list_reals(&args->round, (int)real_bytes) + 2 * gs_padded_side(p->dim)) * real_bytes;
  int warps = (int)gs_min(gs_ceil_div(gs_side(p), SIDE_PER_WARP), GS_ACCEPT_WARPS);
  int64_t blocks = (int64_t)queue->engine->multiprocessors * (TUNE("ACCEPT_WARPS", 96) / warps);
  gs_launch launch = {gs_accept_kernel(gs_real_type(p)), gs_min(blocks, args->round.count), warps,
                      (int)bytes};
  return gs_enqueue(queue, launch, args);
}

/* Each thread block keeps in scratch memory what its shared memory cannot hold. */
static gsyrk_status enqueue_class(const gs_queue *queue, gs_smaller_system_args args,
                                  int64_t scratch_bytes) {
  const gs_smaller_round *round = &args.round;
  const gsyrk_problem *p = &round->call.p;
  gsyrk_type real = gs_real_type(p);
  int64_t real_bytes = gs_type_size(real), width = gs_padded_side(p->dim);
  int64_t bytes = (gs_list_reals(round, (int)real_bytes) + gs_cholesky_reals(round->entries) +
                   (p->base ? width : 0)) * real_bytes;
  bool on_chip = gs_suits_shared_memory(queue->engine, real, round->entries, bytes);
  int64_t tile_bytes = gs_tile_layout_values(round->entries) * real_bytes;
  int64_t vector_bytes = p->base && !round->basis.source ? round->entries * width * real_bytes : 0;
  int64_t block_bytes = vector_bytes + (on_chip ? 0 : tile_bytes);
  int64_t systems = round->count;
  if (block_bytes) systems = gs_min(systems, gs_max(scratch_bytes / block_bytes, 1));
  gs_launch launch =
      gs_cholesky_launch(queue->engine, gs_smaller_system_kernel(real, args.smaller_class),
                         round->entries, systems, bytes + (on_chip ? tile_bytes : 0), on_chip);

  void *scratch;
  GS_TRY(gs_scratch_allocate(queue, launch.blocks * block_bytes, &scratch));
  args.vectors = vector_bytes ? scratch : NULL;
  args.tiles = on_chip ? NULL : (char *)scratch + launch.blocks * vector_bytes;
  gsyrk_status status = gs_enqueue(queue, launch, &args);
  gs_scratch_free(queue, scratch);
  return status;
}

/* With a base, `solutions` has room for three arrays: x in the eigenvectors' coordinates, x, and
   B x. */
static gsyrk_status enqueue_outer_round(const gs_queue *queue, gs_accept_args args, int fewest,
                                        int64_t scratch_bytes) {
  gs_smaller_round *round = &args.round;
  const gsyrk_problem *p = &round->call.p;
  gsyrk_type real = gs_real_type(p);
  for (int n = 0; n < GS_SMALLER_CLASSES && (n == 0 || gs_class_entries(n - 1) < round->entries); n++) {
    gs_smaller_system_args of_class = {*round, .smaller_class = n};
    of_class.round.entries = (int32_t)gs_min(round->entries, gs_class_entries(n));
    if (of_class.round.entries >= fewest) GS_TRY(enqueue_class(queue, of_class, scratch_bytes));
  }
  if (p->base) {
    int64_t width = gs_padded_side(p->dim), values = round->count * width;
    void *x = gs_advanced(round->solutions, values, real), *products = gs_advanced(x, values, real);
    gs_transform_args step = {round->solutions, real, width, round->count, (int32_t)p->dim,
                              round->basis.transposed, x,
                              .order = round->orders.smaller + round->first};
    GS_TRY(gs_enqueue_transform(queue, real, step));
    step.from = x, step.matrix = round->basis.base, step.to = products;
    GS_TRY(gs_enqueue_transform(queue, real, step));
    round->solutions = x, args.base_products = products;
  }
  return enqueue_accept(queue, &args);
}

gsyrk_status gs_solve_smaller_outer(const gs_queue *queue, const gs_sorted_call *sorted, int fewest,
                                    int most, bool retries) {
  const gsyrk_problem *p = &sorted->call.gram.p;
  gs_accept_args args = {round_of(sorted, most), sorted->call.output, .retries = retries};
  int64_t batch_bytes = (p->base ? 3 : 1) * real_bytes_of(&args.round) * gs_padded_side(p->dim);
  int64_t count = gs_round_batches(&sorted->call, 2 * batch_bytes);
  if (p->base) GS_TRY(gs_enqueue_basis(queue, sorted));
  GS_TRY(gs_scratch_allocate(queue, count * batch_bytes, &args.round.solutions));
  gsyrk_status status = GSYRK_OK;
  for (int64_t first = 0; first < p->batches && status == GSYRK_OK; first += count) {
    args.round.first = (int32_t)first;
    args.round.count = (int32_t)gs_min(count, p->batches - first);
    status = enqueue_outer_round(queue, args, fewest, sorted->call.round_bytes - count * batch_bytes);
  }
  gs_scratch_free(queue, args.round.solutions);
  return status;
}

/* The outer form reports to findings that nobody reads, since the batches that fail there go on to
   the full system. It has statistics and orders of its own, which leaves less for its rounds. */
gsyrk_status gs_solve_smaller_inner(const gs_queue *queue, const gs_sorted_call *sorted) {
  const gsyrk_problem *p = &sorted->call.gram.p;
  gs_accept_args args = {round_of(sorted, (int)p->length), .output = sorted->call.output};
  int64_t solution_bytes = p->dim * real_bytes_of(&args.round);
  int64_t batch_bytes = solution_bytes + (int64_t)sizeof(int32_t);
  int64_t count = gs_round_batches(&sorted->call, 8 * batch_bytes);

  void *scratch;
  GS_TRY(gs_scratch_allocate(queue, (int64_t)sizeof(gs_findings) + count * batch_bytes, &scratch));
  args.round.solutions = (gs_findings *)scratch + 1;
  gs_solve_call outer = {
      .gram.findings = scratch,
      .output = {args.round.solutions, (void *)((char *)args.round.solutions + count * solution_bytes)},
      .round_bytes = sorted->call.round_bytes / 4 * 3};
  gsyrk_status status = gs_enqueue_fill(queue, scratch, 0, sizeof(gs_findings));
  for (int64_t first = 0; first < p->batches && status == GSYRK_OK; first += count) {
    args.round.first = (int32_t)first;
    args.round.count = (int32_t)gs_min(count, p->batches - first);
    outer.gram.p = gs_problem_slice(*p, first, args.round.count);
    outer.gram.p.form = GSYRK_OUTER;
    outer.gram.p.out_type = gs_real_type(p);
    status = gs_solve_fused(queue, &outer);
    if (status == GSYRK_OK) status = enqueue_accept(queue, &args);
  }
  gs_scratch_free(queue, scratch);
  return status;
}
