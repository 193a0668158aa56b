/* Lays out the library's own gemm kernels. None of this touches the results' bits. */
#include "cuda/gemm.h"

enum { MOST_BLOCKS = 1 << 30, WORD_BYTES = 16 };

/* Whether every row of every page starts at a multiple of `values`. */
static bool rows_aligned(const void *array, gsyrk_type type, int64_t ld, int64_t stride,
                         int64_t values) {
  int64_t first = (int64_t)(uintptr_t)array / gs_type_size(type);
  return (first | ld | stride) % values == 0;
}

static int pack_values(const gs_gemm_call *call) {
  const gsyrk_product *p = &call->p;
  int values = WORD_BYTES / (int)gs_type_size(gs_sum_type(p));
  bool fits = p->n % values == 0 &&
              rows_aligned(call->out, p->out_type, p->ld_out, p->stride_out, values) &&
              (!p->c || rows_aligned(p->c, p->c_type, p->ldc, p->stride_c, values));
  return fits ? values : 1;
}

static gs_patch plan_patch(const gs_gemm_call *call, int64_t pages, int64_t rows, int64_t columns) {
  const gsyrk_product *p = &call->p;
  bool has_gaps = columns != p->ld_out || (pages > 1 && p->stride_out != p->m * p->n);
  gs_patch patch = {.pages = (int)pages,
                    .columns = (int)columns,
                    .rows = gs_divider_of(rows),
                    .pack_values = pack_values(call),
                    .stride = (int)columns,
                    .is_range = !has_gaps && !p->c};
  patch.packs = gs_divider_of(columns / patch.pack_values);
  return patch;
}

static int64_t patch_bytes(const gsyrk_product *p, const gs_patch *patch, int64_t rows) {
  return rows * patch->stride * gs_type_size(gs_sum_type(p)) + WORD_BYTES;
}

/* `call` is the first member of the kernel's argument. A page has `patches`. */
static gsyrk_status enqueue_patches(const gs_queue *queue, gs_launch launch, gs_gemm_call *call,
                                    const gs_patch *patch, int64_t patches) {
  int64_t most = MOST_BLOCKS / patches * patch->pages;
  for (; call->first_batch < call->p.batches; call->first_batch = call->end_batch) {
    call->end_batch = gs_min(call->first_batch + most, call->p.batches);
    launch.blocks = gs_ceil_div(call->end_batch - call->first_batch, patch->pages) * patches;
    GS_TRY(gs_enqueue(queue, launch, call));
  }
  return GSYRK_OK;
}

/* Of op(x), which is `rows` by `columns`. */
static gs_tiny_operand plan_operand(const gs_gemm_tiny_args *args, const void *array, int64_t ld,
                                    int64_t stride, bool transposed, int64_t rows,
                                    int64_t columns) {
  int64_t size = gs_type_size(args->call.p.type);
  return (gs_tiny_operand){.data = array,
                           .page_bytes = stride * size,
                           .row_bytes = (transposed ? 1 : ld) * size,
                           .column_bytes = (transposed ? ld : 1) * size,
                           .turn_bytes = (uint64_t)stride * size * args->abreast,
                           .rows = columns ? (int)rows : 0,
                           .columns = (int)columns};
}

static gsyrk_status enqueue_tiny(const gs_queue *queue, const gs_gemm_call *call) {
  const gsyrk_product *p = &call->p;
  int side = gs_tiny_side(gs_longest_side(p)), lanes = (int)gs_max(p->k, p->n);
  gs_gemm_tiny_args args = {*call, .lanes = gs_divider_of(lanes), .abreast = GS_WARP / lanes};
  args.operands[GS_OPERAND_A] =
      plan_operand(&args, p->a, p->lda, p->stride_a, p->trans_a, p->m, p->k);
  args.operands[GS_OPERAND_B] =
      plan_operand(&args, p->b, p->ldb, p->stride_b, p->trans_b, p->k, p->n);
  int pages = GS_CTA_WARPS * gs_tiny_turns(side) * args.abreast;
  args.patch = plan_patch(call, pages, p->m, p->n);
  gs_launch launch = {.kernel = gs_gemm_tiny_kernel(gs_sum_type(p), side),
                      .warps = GS_CTA_WARPS,
                      .shared_bytes = (int)patch_bytes(p, &args.patch, pages * p->m)};
  return enqueue_patches(queue, launch, &args.call, &args.patch, 1);
}

static gs_panel_source plan_source(const gsyrk_product *p, const void *array, int64_t ld,
                                   int64_t stride, int64_t lines, bool term_rows) {
  gs_panel_source source = {ld, (int)lines, term_rows, 0};
  if (gs_factor_type(p) != p->type) return source;
  int64_t size = gs_type_size(p->type), row_values = term_rows ? lines : p->k;
  const int64_t widths[] = {gs_max(size, 4), WORD_BYTES};
  for (int i = 0; i < 2; i++)
    if (rows_aligned(array, p->type, ld | row_values, stride, widths[i] / size))
      source.copy_bytes = (int)widths[i];
  return source;
}

/* Returns the bytes of shared memory that a team of this shape needs. */
static int64_t plan_team(gs_gemm_tiles_args *args, int64_t rows, int64_t columns) {
  const gsyrk_product *p = &args->call.p;
  args->team_rows = (int)rows;
  args->team_columns = gs_divider_of(columns);
  args->patches_across = (uint32_t)gs_ceil_div(p->n, columns * GS_TILE);
  args->patches = (uint32_t)gs_ceil_div(p->m, rows * GS_TILE) * args->patches_across;
  args->patch =
      plan_patch(&args->call, 1, gs_min(p->m, rows * GS_TILE), gs_min(p->n, columns * GS_TILE));
  if (!args->patch.is_range) /* an odd multiple of 8 meets no bank conflicts */
    args->patch.stride = (int)gs_round_up(args->patch.columns, 8) | 8;

  int size = (int)gs_type_size(gs_factor_type(p));
  int64_t steps = gs_ceil_div(p->k, gs_panel_terms(size));
  int64_t bytes = gs_min(steps, gs_panel_stages(size)) * (rows + columns) * gs_panel_bytes(size);
  args->totals_at = (int)bytes;
  if (p->type != GSYRK_I32 && steps > gs_panels_per_fold(size))
    bytes += rows * columns * GS_TILE * GS_TILE * gs_type_size(gs_sum_type(p));
  return gs_max(bytes, patch_bytes(p, &args->patch, rows * GS_TILE));
}

/* The fewest warps that cover a side in as few patches as `most` would. */
static int64_t warps_along(int64_t side, int64_t most) {
  int64_t tiles = gs_ceil_div(side, GS_TILE);
  return gs_ceil_div(tiles, gs_ceil_div(tiles, most));
}

static gsyrk_status enqueue_tiles(const gs_queue *queue, const gs_gemm_call *call) {
  const gsyrk_product *p = &call->p;
  gs_gemm_tiles_args args = {
      *call, .sources = {plan_source(p, p->a, p->lda, p->stride_a, p->m, p->trans_a),
                         plan_source(p, p->b, p->ldb, p->stride_b, p->n, !p->trans_b)}};
  /* f64 takes so many registers that only small teams leave room for one another. */
  int64_t rows = warps_along(p->m, 2),
          columns = warps_along(p->n, gs_factor_type(p) == GSYRK_F64 ? 2 : 4);
  while (plan_team(&args, rows, columns) > queue->engine->shared_bytes) columns--;
  gs_launch launch = {.kernel = gs_gemm_tiles_kernel(gs_factor_type(p)),
                      .warps = (int)(rows * columns),
                      .shared_bytes = (int)plan_team(&args, rows, columns)};
  return enqueue_patches(queue, launch, &args.call, &args.patch, args.patches);
}

gsyrk_status gs_gemm_fused(const gs_queue *queue, const gs_gemm_call *call) {
  return (gs_longest_side(&call->p) <= GS_TINY_SIDE ? enqueue_tiny : enqueue_tiles)(queue, call);
}
