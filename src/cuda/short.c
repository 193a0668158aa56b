/* Plans the kernel for short lists: how a matrix is written, in what order, and by how many warps.
   None of this touches the results' bits. */
#include "cuda/gram.h"
#include <stdlib.h>

static int knob(const char *name, int otherwise) {
  return getenv(name) ? atoi(getenv(name)) : otherwise;
}

static int64_t bytes_of_rows(const gsyrk_problem *p, int64_t first, int64_t end) {
  int64_t values = p->packed ? gs_triangle(end) - gs_triangle(first) : (end - first) * p->dim;
  return values * gs_type_size(p->out_type);
}

/* Lists the tiles of some rows column by column, so that mirror images are neighbours too. With
   `mirrored`, also the tiles further down whose mirror images fall into these rows. */
static int list_tiles(gs_short_args *args, int count, int first_row, int end_row, bool mirrored) {
  for (int column = 0; column < end_row; column += GS_TILE) {
    int end = mirrored && column >= first_row ? (int)args->call.p.dim : end_row;
    for (int row = (int)gs_max(first_row, column); row < end; row += GS_TILE, count++) {
      args->tiles[count].row = (uint8_t)row;
      args->tiles[count].column = (uint8_t)column;
    }
  }
  return count;
}

static void plan_tiles(gs_short_args *args) {
  int dim = (int)args->call.p.dim, count = 0, height = knob("H", 2) * GS_TILE;
  for (int row = 0; row < dim; row += height)
    count = list_tiles(args, count, row, (int)gs_min(row + height, dim), false);
  args->bands[args->band_count++] = (gs_band){0, (int16_t)dim, (int16_t)count};
}

/* Returns the bytes of the largest band. */
static int plan_bands(gs_short_args *args, int64_t wanted_bytes) {
  const gsyrk_problem *p = &args->call.p;
  int64_t most = gs_max(wanted_bytes, bytes_of_rows(p, gs_max(p->dim - GS_TILE, 0), p->dim)),
          largest = 0;
  for (int first = 0, end = 0, count = 0; first < p->dim; first = end) {
    do end = (int)gs_min(end + GS_TILE, p->dim);
    while (end < p->dim && bytes_of_rows(p, first, gs_min(end + GS_TILE, p->dim)) <= most);
    count = list_tiles(args, count, first, end, !p->packed);
    args->bands[args->band_count++] = (gs_band){(int16_t)first, (int16_t)end, (int16_t)count};
    largest = gs_max(largest, bytes_of_rows(p, first, end));
  }
  return (int)largest;
}

gsyrk_status gs_enqueue_short(const gs_queue *queue, const gs_gram_call *call) {
  const gsyrk_problem *p = &call->p;
  gsyrk_type operand = gs_operand_type(p);
  int blocks = (int)gs_ceil_div(p->dim, GS_TILE), out_bytes = (int)gs_type_size(p->out_type);
  int blocks_bytes = blocks * GS_TILE * GS_TILE * (int)gs_type_size(operand);
  gs_short_args args = {.call = *call,
                        .tile_bytes = GS_TILE * gs_staged_stride(out_bytes) * out_bytes,
                        .copy_bytes = gs_copy_bytes(p)};
  args.team_warps = (int)gs_min(gs_triangle(blocks), knob("W", blocks));
  bool banded = knob("B", 0);
  if (banded) {
    args.blocks_at = (int)gs_round_up(plan_bands(&args, knob("B", 0) * 1024) + 16, 128);
  } else {
    plan_tiles(&args);
    args.blocks_at = args.team_warps * args.tile_bytes;
  }
  args.team_bytes = args.blocks_at + blocks_bytes;
  int teams = args.team_warps > 1 || args.team_bytes > 40000 ? 1 : 2;
  gs_launch launch = {.kernel = gs_outer_short_kernel(operand, banded),
                      .blocks = gs_ceil_div(p->batches, teams),
                      .warps = teams * args.team_warps,
                      .shared_bytes = teams * args.team_bytes};
  return gs_enqueue(queue, launch, &args);
}
