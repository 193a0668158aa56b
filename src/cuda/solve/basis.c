/* Finds the base's eigenvectors, and takes vectors into and out of their coordinates. */
#include "cuda/solve/large.h"

/* A thread block of the Jacobi kernel has two blocks of this many columns. */
static int block_columns(const gs_engine *engine, int64_t dim) {
  return (int)gs_min(GS_JACOBI_WARPS, engine->shared_bytes / (2 * dim * (int64_t)sizeof(double)));
}

static int column_blocks(const gs_engine *engine, int64_t dim) {
  return 2 * (int)gs_ceil_div(dim, 2 * (int64_t)block_columns(engine, dim));
}

/* Where the copy does not fit, each list's vectors are transformed as it is solved. */
static void allocate_source(const gs_queue *queue, const gs_solve_call *call, gs_basis *basis) {
  int64_t bytes = gs_transformed_source_bytes(&call->gram.p);
  gs_queue quiet = {queue->engine, queue->stream, &(gs_error){""}, NULL};
  if (bytes > call->copy_bytes || gs_scratch_allocate(&quiet, bytes, &basis->source) != GSYRK_OK)
    basis->source = NULL;
}

gsyrk_status gs_base_allocate(const gs_queue *queue, const gs_solve_call *call,
                              gs_base_scratch *base) {
  const gsyrk_problem *p = &call->gram.p;
  gsyrk_type real = gs_real_type(p);
  int64_t width = gs_padded_side(p->dim), square = p->dim * width;
  int64_t reals_bytes = (3 * square + 2 * width) * gs_type_size(real);
  int64_t doubles =
      p->dim * column_blocks(queue->engine, p->dim) * block_columns(queue->engine, p->dim);
  base->bytes =
      reals_bytes + doubles * (int64_t)sizeof(double) + (int64_t)sizeof(gs_basis_progress);
  GS_TRY(gs_scratch_allocate(queue, base->bytes, &base->memory));
  base->columns = (void *)((char *)base->memory + reals_bytes);
  base->basis = (gs_basis){.progress = (void *)(base->columns + doubles),
                           .eigenvectors = base->memory,
                           .transposed = gs_advanced(base->memory, square, real),
                           .base = gs_advanced(base->memory, 2 * square, real),
                           .eigenvalues = gs_advanced(base->memory, 3 * square, real),
                           .extremes = gs_advanced(base->memory, 3 * square + width, real)};
  allocate_source(queue, call, &base->basis);
  return gs_enqueue_fill(queue, base->basis.progress, 0, sizeof(gs_basis_progress));
}

void gs_base_free(const gs_queue *queue, const gs_base_scratch *base) {
  gs_scratch_free(queue, base->basis.source);
  gs_scratch_free(queue, base->memory);
}

gsyrk_status gs_enqueue_transform(const gs_queue *queue, gsyrk_type real, gs_transform_args args) {
  enum { MOST_WARPS = 64 }; /* for each multiprocessor */
  int64_t tasks = gs_ceil_div(args.rows, GS_WARP) * gs_ceil_div(args.dim, GS_WARP);
  return gs_enqueue_warps(queue, gs_transform_kernel(real),
                          gs_min(tasks, (int64_t)MOST_WARPS * queue->engine->multiprocessors),
                          &args);
}

gsyrk_status gs_enqueue_basis(const gs_queue *queue, const gs_sorted_call *sorted) {
  const gsyrk_problem *p = &sorted->call.gram.p;
  const gs_basis *basis = &sorted->base->basis;
  gsyrk_type real = gs_real_type(p);
  int warps = block_columns(queue->engine, p->dim), blocks = column_blocks(queue->engine, p->dim);
  gs_jacobi_args args = {sorted->call.gram, *basis, &sorted->orders.counts->smaller,
                         sorted->base->columns, blocks};
  gs_launch launch = {gs_jacobi_kernel(real), gs_min(blocks / 2, queue->engine->multiprocessors),
                      warps, 2 * warps * (int)p->dim * (int)sizeof(double)};
  GS_TRY(gs_enqueue_cooperative(queue, launch, &args));
  if (!basis->source) return GSYRK_OK;
  return gs_enqueue_transform(queue, real,
                              (gs_transform_args){p->source, p->source_type, p->source_stride,
                                                  p->vectors, (int32_t)p->dim, basis->eigenvectors,
                                                  basis->source, .state = &basis->progress->state});
}
