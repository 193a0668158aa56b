/* Plans and launches the tiled kernel. Only the choice of instance changes the results' bits. */
#include "cuda/common/alignment.h"
#include "cuda/gram/gram.h"

enum { MOST_ADDING_WARPS = 1 << 15 };
enum { SMALL_TILE = 64, LARGE_TILE = 128 };

static gs_tiled_kernel f32_kernel_for(const gsyrk_problem *p, int side) {
  return gs_is_multiplied_as_stored(p) ? gs_direct_tiled_kernel(p, side)
                                       : gs_split_tiled_kernel(p, side);
}

static gs_tiled_kernel kernel_for(const gsyrk_problem *p, int shared_bytes) {
  if (gs_side(p) <= GS_WARP_TILE) return gs_warp_tiled_kernel(p);
  if (gs_real_type(p) == GSYRK_F64) return gs_f64_tiled_kernel(p);
  /* A large tile needs two stages of two panels, which may not fit 99 KiB. The extra words are
     always counted, so that the bits do not depend on the source's alignment. */
  gs_tiled_kernel large = f32_kernel_for(p, LARGE_TILE);
  int ring_bytes = 2 * 2 * large.panel_bytes;
  bool fits = large.ring_at + ring_bytes + ring_bytes / GS_EXTRA_WORDS_SHARE <= shared_bytes;
  return gs_side(p) > SMALL_TILE && fits ? large : f32_kernel_for(p, SMALL_TILE);
}

static gs_copy_plan plan_copy(const gsyrk_problem *p) {
  int64_t size = gs_type_size(p->source_type);
  bool converts = gs_real_type(p) == GSYRK_F64 && p->source_type != GSYRK_F64;
  int64_t row_bytes = (p->source_stride | p->dim) * size;
  int bytes = converts ? 0 : gs_row_alignment(p->source, row_bytes);
  /* A prefetch may reach past the ends of a row, which only a long row can afford. */
  bool fills_prefetches = ((uintptr_t)p->source | (uintptr_t)row_bytes) % 256 == 0;
  return (gs_copy_plan){.bytes = bytes,
                        .prefetches = p->form == GSYRK_INNER && bytes == 16 &&
                                      (fills_prefetches || p->dim * size >= 4096),
                        .value_bytes = (int32_t)size,
                        .last_safe_row = (p->vectors - 1) * p->source_stride * size - 16};
}

/* The entries of the lists that the GPU gathers in about two microseconds. Indices that are
   prefetched so far ahead arrive in time, and are still in L2 when they are read. */
static int64_t prefetch_entries(const gsyrk_problem *p) {
  enum { BYTES = 8 << 20, LEAST_VECTOR_BYTES = 100 };
  int64_t length = gs_max(p->offsets ? p->entries / p->batches : p->length, 1);
  int64_t bytes = length * gs_max(p->dim * gs_type_size(p->source_type), LEAST_VECTOR_BYTES) +
                  gs_matrix_values(p) * gs_type_size(p->out_type);
  return gs_ceil_div(BYTES, bytes) * length;
}

static void plan_sharing(gs_tiled_args *args) {
  const gsyrk_problem *p = &args->call.p;
  int64_t lines = gs_max(gs_side(p), GS_LEAST_MATRIX_LINES);
  bool shares = p->form == GSYRK_INNER && lines <= GS_HALF_TILE;
  args->tile_matrices = shares ? 2 * (int)(GS_HALF_TILE / lines) : 1;
  args->matrix_lines = gs_divider_of(lines);
}

static int64_t with_extra_words(const gs_tiled_args *args, int64_t panel_bytes) {
  return panel_bytes + (args->copy.bytes == 2 ? panel_bytes / GS_EXTRA_WORDS_SHARE : 0);
}

/* The ring buffer gets as many stages as leave room for the thread blocks that the registers allow,
   and no more than the longest sum can fill. The image of the finished tile takes its place. */
static void plan_shared_memory(gs_tiled_args *args, const gs_tiled_kernel *kernel, int sm_bytes) {
  const gsyrk_problem *p = &args->call.p;
  int64_t terms = p->form == GSYRK_INNER ? p->dim : gs_longest(p);
  int64_t chunks = gs_max(gs_ceil_div(terms, kernel->chunk_terms), 1);
  int tasks = kernel->block_warps / kernel->task_warps;
  int64_t real_bytes = gs_type_size(gs_real_type(p));
  bool has_totals = kernel->task_warps == 1 && terms > kernel->flush_terms;
  int64_t totals_bytes = has_totals ? 3 * GS_HALF_TILE * GS_HALF_TILE * real_bytes : 0;
  int64_t room = (sm_bytes / kernel->blocks_per_sm - GS_RESERVED_BYTES) / tasks - kernel->ring_at -
                 totals_bytes;
  /* Copies of 4 or 8 bytes pass through L1, which has what shared memory leaves. */
  bool needs_l1 = args->copy.bytes == 4 || args->copy.bytes == 8;
  for (int diagonal = args->tiles == 1; diagonal <= 1; diagonal++) {
    int64_t stage_bytes = (int64_t)(2 - diagonal) * kernel->panel_bytes;
    int64_t stages = gs_min(gs_max(room / with_extra_words(args, stage_bytes), 2),
                            needs_l1 ? 2 + diagonal : GS_MOST_STAGES);
    /* If all chunks fit, they are all requested at once. The stage after them is never filled. */
    *(diagonal ? &args->diagonal_stages : &args->stages) =
        (int32_t)(chunks <= stages ? gs_min(chunks + 1, GS_MOST_STAGES) : stages);
    args->ring_bytes = (int32_t)gs_max(args->ring_bytes, gs_min(stages, chunks) * stage_bytes);
  }
  int64_t rows = gs_min(args->tile_matrices * gs_side(p), kernel->side);
  int64_t image_values = rows * (kernel->side + GS_IMAGE_PADDING) + GS_IMAGE_SLACK;
  args->totals_at = kernel->ring_at + (int32_t)with_extra_words(args, args->ring_bytes);
  int64_t bytes =
      gs_max(args->totals_at + totals_bytes, kernel->image_at + image_values * real_bytes);
  args->task_bytes = (int32_t)gs_round_up(bytes, 128);
}

gsyrk_status gs_enqueue_tiled(const gs_queue *queue, const gs_gram_call *call, int64_t shortest,
                              const gs_batch_selection *selection) {
  const gsyrk_problem *p = &call->p;
  gsyrk_type real = gs_real_type(p);
  bool outer = p->form == GSYRK_OUTER;
  int64_t side = gs_side(p);
  if (side == 0) return GSYRK_OK;
  gs_tiled_kernel kernel = kernel_for(p, queue->engine->shared_bytes);
  gs_tiled_args args = {.call = *call,
                        .copy = plan_copy(p),
                        .shortest = shortest,
                        .prefetch_entries = prefetch_entries(p),
                        .part_length = gs_part_length(side, real),
                        .tiles = (uint32_t)gs_triangle(gs_ceil_div(side, kernel.side)),
                        .longest_running_mean = gs_longest_running_mean(call)};
  if (selection) args.selection = *selection;
  if (outer && gs_longest(p) > args.part_length && (!selection || selection->has_parts))
    args.slots = (uint32_t)gs_part_slots(p->entries, args.part_length);
  args.last_chunk = (int32_t)(gs_ceil_div(p->dim, kernel.chunk_terms) - 1);
  args.last_terms = (int32_t)(p->dim - (int64_t)args.last_chunk * kernel.chunk_terms);
  plan_sharing(&args);
  plan_shared_memory(&args, &kernel, queue->engine->shared_bytes + GS_RESERVED_BYTES);
  int64_t batches = selection ? selection->count : p->batches;
  int64_t tasks = (args.slots + gs_ceil_div(batches, args.tile_matrices)) * args.tiles;
  int block_tasks = kernel.block_warps / kernel.task_warps;
  args.tasks = (uint32_t)tasks;
  gs_launch launch = {kernel.function, gs_ceil_div(tasks, block_tasks), kernel.block_warps,
                      block_tasks * args.task_bytes};

  void *scratch;
  GS_TRY(gs_scratch_allocate(queue, args.slots * gs_part_bytes(side, real), &scratch));
  args.parts = scratch;
  args.part_sums = scratch ? args.parts + args.slots : NULL;
  gsyrk_status status = gs_enqueue(queue, launch, &args);
  if (status == GSYRK_OK)
    status = gs_enqueue_warps(queue, gs_add_parts_kernel(real),
                              gs_min(args.slots / 2 * side, MOST_ADDING_WARPS), &args);
  gs_scratch_free(queue, scratch);
  return status;
}
