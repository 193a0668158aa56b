/* Plans the kernel for short lists: how a matrix is written, in what order, and by how many warps.
   None of this changes the results' bits. */
#include "cuda/common/alignment.h"
#include "cuda/gram/gram.h"

/* The bytes of each cp.async that fills a WarpPanel; 0 if the values must go through registers. */
static int copy_bytes(const gsyrk_problem *p, gsyrk_type operand) {
  int bytes = gs_row_alignment(p->source, p->source_stride * gs_type_size(operand));
  return operand == p->source_type && bytes >= 4 ? bytes : 0;
}

/* Products of 16-bit values are so fast that only the order of the stores matters. */
static bool is_narrow(const gsyrk_problem *p) { return gs_type_size(gs_operand_type(p)) == 2; }

static int64_t bytes_of_rows(const gsyrk_problem *p, int64_t first, int64_t end) {
  int64_t values = p->packed ? gs_triangle(end) - gs_triangle(first) : (end - first) * p->dim;
  return values * gs_type_size(p->out_type);
}

/* Lists the tiles of some rows column by column, so that mirror images are neighbours too. With
   `mirrored`, also the tiles further down whose mirror images fall into these rows. */
static int list_tiles(gs_short_args *args, int count, int first_row, int end_row, bool mirrored) {
  for (int column = 0; column < end_row; column += GS_WARP_TILE) {
    int end = mirrored && column >= first_row ? (int)args->call.p.dim : end_row;
    for (int row = (int)gs_max(first_row, column); row < end; row += GS_WARP_TILE, count++) {
      args->tiles[count].row = (uint8_t)row;
      args->tiles[count].column = (uint8_t)column;
    }
  }
  return count;
}

static void plan_tiles(gs_short_args *args) {
  int dim = (int)args->call.p.dim, count = 0, height = 4 * GS_WARP_TILE;
  for (int row = 0; row < dim; row += height)
    count = list_tiles(args, count, row, (int)gs_min(row + height, dim), false);
  args->ranges[args->range_count++] = (gs_row_range){0, (int16_t)dim, 0, (int16_t)count};
}

/* Cuts the rows into ranges, as large as leaves a multiprocessor room for several batches. Returns
   the bytes of the largest. */
static int plan_ranges(gs_short_args *args) {
  const gsyrk_problem *p = &args->call.p;
  int64_t wanted_bytes = (int64_t)(p->dim > 128   ? 44
                                   : p->packed    ? 32
                                   : is_narrow(p) ? 64
                                                  : 44)
                         << 10;
  int64_t most = gs_max(wanted_bytes, bytes_of_rows(p, gs_max(p->dim - GS_WARP_TILE, 0), p->dim)),
          largest = 0;
  for (int first = 0, end = 0, count = 0; first < p->dim; first = end) {
    do end = (int)gs_min(end + GS_WARP_TILE, p->dim);
    while (end < p->dim && bytes_of_rows(p, first, gs_min(end + GS_WARP_TILE, p->dim)) <= most);
    int16_t first_tile = (int16_t)count;
    count = list_tiles(args, count, first, end, !p->packed);
    args->ranges[args->range_count++] =
        (gs_row_range){(int16_t)first, (int16_t)end, first_tile, (int16_t)count};
    largest = gs_max(largest, bytes_of_rows(p, first, end));
  }
  return (int)largest;
}

static int side_tiles_of(const gsyrk_problem *p) { return (int)gs_ceil_div(p->dim, GS_WARP_TILE); }

static void add_panels(gs_short_args *args, int64_t output_bytes) {
  const gsyrk_problem *p = &args->call.p;
  args->panels_at = (int32_t)gs_round_up(output_bytes, 128);
  args->batch_bytes = args->panels_at + side_tiles_of(p) * GS_WARP_TILE * GS_WARP_TILE *
                                            (int)gs_type_size(gs_operand_type(p));
}

/* The counts of warps are measured on an H100. With more, fewer matrices are half written at a
   time, which suits memory. With fewer, fewer warps are idle during the gather. */
static gs_short_args plan_by_rows(gs_short_args args) {
  const gsyrk_problem *p = &args.call.p;
  int side_tiles = side_tiles_of(p);
  bool single = gs_operand_type(p) == GSYRK_F32;
  add_panels(&args, plan_ranges(&args) + 16); /* the image is aligned as the output is */
  if (side_tiles <= 2)
    args.batch_warps = p->packed ? 1 : side_tiles;
  else if (single && side_tiles > 4)
    args.batch_warps = 6;
  else if (is_narrow(p) && side_tiles > 4 && !p->packed)
    args.batch_warps = 10;
  else
    args.batch_warps = single && !p->packed && p->out_type == GSYRK_F32 ? 5 : 4;
  return args;
}

static gs_short_args plan_by_tiles(gs_short_args args, int shared_bytes) {
  const gsyrk_problem *p = &args.call.p;
  int side_tiles = side_tiles_of(p), out_bytes = (int)gs_type_size(p->out_type);
  plan_tiles(&args);
  args.tile_bytes = GS_WARP_TILE * gs_staged_stride(out_bytes) * out_bytes;
  if (is_narrow(p))
    args.batch_warps = side_tiles <= 2 ? side_tiles : side_tiles <= 4 ? 5 : 12;
  else if (out_bytes == 2)
    args.batch_warps = (side_tiles + 1) / 2;
  else
    args.batch_warps = side_tiles <= 4 ? side_tiles : 10;
  for (;; args.batch_warps--) {
    add_panels(&args, (int64_t)args.batch_warps * args.tile_bytes);
    if (args.batch_bytes <= shared_bytes) return args;
  }
}

/* Tiles of aligned rows can be written one by one. Writing by rows keeps a large matrix's stores
   closer together but computes most tiles twice, which pays only where the products are fast. */
static bool prefers_rows(const gsyrk_problem *p) {
  int64_t out_bytes = gs_type_size(p->out_type);
  if (p->packed || p->dim * out_bytes % 64 != 0) return true;
  return is_narrow(p) && out_bytes == 4 && p->dim > GS_WARP_TILE;
}

gsyrk_status gs_enqueue_short(const gs_queue *queue, const gs_gram_call *call) {
  const gsyrk_problem *p = &call->p;
  int shared_bytes = queue->engine->shared_bytes;
  gs_short_args blank = {.call = *call, .copy_bytes = copy_bytes(p, gs_operand_type(p))};
  gs_short_args args = plan_by_rows(blank);
  /* With one batch on a multiprocessor, nothing would overlap its gather and its writes. */
  bool by_rows = prefers_rows(p) && 2 * args.batch_bytes <= shared_bytes;
  if (!by_rows) args = plan_by_tiles(blank, shared_bytes);
  /* Thread blocks of one warp cannot start fast enough. */
  int block_batches = !by_rows && args.batch_warps == 1 ? 2 : 1;
  gs_launch launch = {.kernel = gs_outer_short_kernel(gs_operand_type(p), by_rows),
                      .blocks = gs_ceil_div(p->batches, block_batches),
                      .warps = block_batches * args.batch_warps,
                      .shared_bytes = block_batches * args.batch_bytes};
  return gs_enqueue(queue, launch, &args);
}
