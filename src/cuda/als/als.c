/* Launches the kernels of ALS. */
#include "cuda/als/als.h"

#include "cuda/common/alignment.h"
#include "kernels/cuda/als/kernels.h"

static gsyrk_status enqueue(gs_engine *engine, void *stream, gs_launch launch, const void *argument,
                            gs_error *error) {
  gs_thread_settings before = gs_enter_device(engine->config.ordinal);
  gsyrk_status status =
      gs_enqueue(&(gs_queue){engine, stream, error, NULL}, launch, (void *)argument);
  gs_swap_settings(before);
  return status;
}

/* For a persistent kernel that has work for so many warps. */
static gs_launch persistent(const gs_engine *engine, const void *kernel, int64_t warps) {
  enum { BLOCKS_PER_MULTIPROCESSOR = 64 };
  int64_t most = (int64_t)engine->multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
  return (gs_launch){kernel, gs_min(gs_ceil_div(warps, GS_BLOCK_WARPS), most), GS_BLOCK_WARPS, 0};
}

static gsyrk_status allocate(gs_engine *engine, void *stream, int64_t bytes, void **memory,
                             gs_error *error) {
  gs_thread_settings before = gs_enter_device(engine->config.ordinal);
  gsyrk_status status =
      gs_scratch_allocate(&(gs_queue){engine, stream, error, NULL}, bytes, memory);
  gs_swap_settings(before);
  return status;
}

static void release(gs_engine *engine, void *stream, void *memory) {
  gs_thread_settings before = gs_enter_device(engine->config.ordinal);
  gs_scratch_free(&(gs_queue){engine, stream, NULL, NULL}, memory);
  gs_swap_settings(before);
}

static bool are_aligned(const float *left, const float *right, int64_t strides_and_columns) {
  int64_t bytes = strides_and_columns * (int64_t)sizeof(float);
  return gs_row_alignment(left, bytes) == 16 && gs_row_alignment(right, bytes) == 16;
}

static gsyrk_status entry_pass(gs_engine *engine, void *stream, const gs_entry_pass *pass,
                               gs_error *error) {
  bool aligned =
      are_aligned(pass->left, pass->right, pass->left_stride | pass->right_stride | pass->columns);
  gs_entry_products products = !pass->columns || !pass->als.others ? GS_NO_PRODUCTS
                               : aligned                           ? GS_ALIGNED_PRODUCTS
                                                                   : GS_UNALIGNED_PRODUCTS;
  gs_launch launch =
      persistent(engine, gs_entry_pass_kernel(products), pass->als.entries / GS_ENTRY_WINDOW + 1);
  return enqueue(engine, stream, launch, &(gs_entry_pass_args){*pass, engine->findings}, error);
}

static gsyrk_status row_pass(gs_engine *engine, void *stream, const gs_row_pass *pass,
                             gs_error *error) {
  gs_launch launch = {gs_row_pass_kernel(), gs_ceil_div(pass->als.rows, GS_ROW_PASS_WARPS),
                      GS_ROW_PASS_WARPS, 0};
  return enqueue(engine, stream, launch, &(gs_row_pass_args){*pass, engine->findings}, error);
}

static gsyrk_status dense_term(gs_engine *engine, void *stream, const gs_dense_term *term,
                               gs_error *error) {
  int64_t tiles =
      gs_ceil_div(term->rows, GS_DENSE_ROWS) * gs_ceil_div(term->columns, GS_DENSE_COLUMNS);
  return enqueue(engine, stream, (gs_launch){gs_dense_term_kernel(), tiles, GS_BLOCK_WARPS, 0},
                 term, error);
}

static gsyrk_status combine(gs_engine *engine, void *stream, const gs_combination *c,
                            gs_error *error) {
  int64_t warps = gs_ceil_div(c->rows * c->columns, GS_WARP);
  return enqueue(engine, stream, persistent(engine, gs_combination_kernel(), warps), c, error);
}

static gsyrk_status count_up(gs_engine *engine, void *stream, const gs_counting *counting,
                             gs_error *error) {
  int64_t warps = gs_ceil_div(counting->size, GS_WARP);
  return enqueue(engine, stream, persistent(engine, gs_counting_kernel(), warps), counting, error);
}

static gsyrk_status add_chunks(gs_engine *engine, void *stream, const gs_chunk_sum *sum,
                               gs_error *error) {
  int64_t warps = gs_ceil_div(sum->size, GS_WARP);
  return enqueue(engine, stream, persistent(engine, gs_chunk_sum_kernel(), warps), sum, error);
}

static gsyrk_status select_top(gs_engine *engine, void *stream, const gs_top_selection *selection,
                               gs_error *error) {
  const gsyrk_ranking *r = &selection->ranking;
  gs_selection_args args = {*selection, engine->findings, GS_SELECTION_STEP};
  while (args.candidates < 2 * r->top) args.candidates *= 2;
  gs_launch launch = {
      gs_selection_kernel(are_aligned(r->user_factors, r->item_factors, r->stride | r->dim)),
      selection->users, 1,
      args.candidates * (int)sizeof(uint64_t) + GS_WAITING_ITEMS * (int)sizeof(uint16_t)};
  return enqueue(engine, stream, launch, &args, error);
}

static gsyrk_status normalize(gs_engine *engine, void *stream, const gs_normalization *rows,
                              gs_error *error) {
  gs_launch launch = {gs_normalization_kernel(), gs_ceil_div(rows->out_rows, GS_BLOCK_WARPS),
                      GS_BLOCK_WARPS, 0};
  return enqueue(engine, stream, launch, rows, error);
}

const gs_als_ops gs_cuda_als = {.allocate = allocate,
                                .release = release,
                                .entry_pass = entry_pass,
                                .row_pass = row_pass,
                                .dense_term = dense_term,
                                .combine = combine,
                                .count_up = count_up,
                                .add_chunks = add_chunks,
                                .select = select_top,
                                .normalize = normalize,
                                .exact_dim = 128,
                                .block = 64,
                                .chunk_items = 1 << 13,
                                .chunk_scores = GS_DEVICE_SCRATCH_BYTES / sizeof(uint16_t)};
