/* The steps of the backward pass: what each list shares, the product with H, and then what goes on
   through the divisor and the mean. */
#include "cuda/backward/backward.h"

#include "cuda/backward/entries.h"
#include "cuda/gram/gram.h"

static bool has_product(const gs_backward *b) {
  return b->given.gram || b->given.left || b->given.t || b->given.b;
}

/* In the outer form G is least at the mean, so it passes no gradient on to that. */
static bool product_moves_mean(const gsyrk_problem *p, const gs_backward *b) {
  return p->centering == GSYRK_CENTER_MEAN && has_product(b) &&
         (b->wanted.source || b->wanted.weights) && (p->form == GSYRK_INNER || b->given.b);
}

/* A contiguous real array of a matrix for each batch. */
static gs_table matrices(const gsyrk_problem *p, const void *values, int64_t rows,
                         int64_t columns) {
  gs_table table = gs_table_of(values, gs_real_type(p), columns, columns);
  table.rows = (int32_t)rows;
  table.batch_stride = rows * columns;
  return table;
}

/* H is symmetric, so a transposed dG can be read along its own rows. */
static gs_table gram_gradient(const gsyrk_problem *p, const gs_backward *b) {
  if (!b->given.gram) return (gs_table){0};
  const int64_t *strides = b->given.gram_strides;
  gs_table table = gs_table_of(b->given.gram, b->given.gram_type, gs_side(p),
                               p->packed ? 0 : gs_max(strides[1], strides[2]));
  table.rows = table.columns;
  table.batch_stride = strides[0];
  table.column_stride = p->packed ? strides[1] : gs_min(strides[1], strides[2]);
  table.aligned &= table.column_stride == 1 && table.batch_stride % GS_QUAD == 0;
  return table;
}

static gs_backward_args common_args(const gs_backward_lists *lists) {
  const gsyrk_problem *p = &lists->call.p;
  const gs_backward *b = &lists->backward;
  return (gs_backward_args){
      .call = lists->call,
      .factors = lists->factors,
      .source = gs_table_of(p->source, p->source_type, p->dim, p->source_stride),
      .wanted.source =
          gs_table_of(b->wanted.source, gs_real_type(p), p->dim, b->wanted.source_stride),
      .wanted.weights = b->wanted.weights};
}

static gsyrk_status enqueue_product(const gs_queue *queue, const gs_backward_lists *lists) {
  const gsyrk_problem *p = &lists->call.p;
  const gs_backward *b = &lists->backward;
  gsyrk_type real = gs_real_type(p);
  gs_backward_args args = common_args(lists);
  args.gram = gram_gradient(p, b);
  args.left = matrices(p, b->given.left, b->given.rank, gs_side(p));
  args.right = matrices(p, b->given.right, b->given.rank, gs_side(p));
  if (p->response && b->given.b) {
    args.response = gs_table_of(p->response, real, p->responses, p->responses);
    args.response_db = matrices(p, b->given.b, p->responses, p->dim);
    args.wanted.response = gs_table_of(b->wanted.response, real, p->responses, p->responses);
  } else {
    args.vector = matrices(p, b->given.b, 1, p->dim);
    args.wanted.rhs = b->wanted.rhs;
  }
  void *centers = product_moves_mean(p, b) ? lists->mean : b->wanted.centers;
  args.wanted.centers = gs_table_of(centers, real, p->dim, p->dim);
  return gs_enqueue_entries(queue, args, b->deterministic);
}

static gsyrk_status enqueue_mean(const gs_queue *queue, const gs_backward_lists *lists) {
  const gsyrk_problem *p = &lists->call.p;
  gs_backward_args args = common_args(lists);
  args.spreads_mean = true;
  args.vector = matrices(p, lists->mean, 1, p->dim);
  return gs_enqueue_entries(queue, args, lists->backward.deterministic);
}

static gsyrk_status allocate(const gs_queue *queue, gs_backward_lists *lists) {
  gs_gram_call *call = &lists->call;
  const gsyrk_problem *p = &call->p;
  const gs_backward *b = &lists->backward;
  bool has_mean = p->centering == GSYRK_CENTER_MEAN;
  int64_t vectors = p->batches * p->dim * gs_type_size(gs_real_type(p));
  int64_t shares = p->batches * gs_ceil_div(p->dim, GS_WARP_TILE);
  if (has_mean || p->divisor || b->given.t || b->given.skip)
    GS_TRY(gs_scratch_allocate(queue, p->batches * (int64_t)sizeof *lists->factors,
                               (void **)&lists->factors));
  if (has_mean) GS_TRY(gs_scratch_allocate(queue, 2 * vectors, &call->means));
  if (b->given.mean || product_moves_mean(p, b))
    GS_TRY(gs_scratch_allocate(queue, vectors, &lists->mean));
  if (!b->given.t) return GSYRK_OK;
  GS_TRY(gs_scratch_allocate(queue, shares * (int64_t)sizeof(double), (void **)&call->traces));
  return gs_enqueue_scales(queue, call);
}

static gsyrk_status enqueue_steps(const gs_queue *queue, gs_backward_lists *lists) {
  const gsyrk_problem *p = &lists->call.p;
  const gs_backward *b = &lists->backward;
  gsyrk_type real = gs_real_type(p);
  if (lists->call.means || lists->call.traces)
    GS_TRY(gs_enqueue_list_tasks(queue, gs_statistics_kernels(real), p, p->batches,
                                 &(gs_statistics_args){.call = lists->call}));
  if (lists->factors)
    GS_TRY(gs_enqueue_warps(queue, gs_list_factors_kernel(real), p->batches, lists));
  if (p->dim == 0) return GSYRK_OK;
  if (has_product(b)) GS_TRY(enqueue_product(queue, lists));
  if (has_product(b) && b->wanted.weights && gs_divides_by_sum(p))
    GS_TRY(gs_enqueue_warps(queue, gs_divisor_gradient_kernel(real), p->batches, lists));
  return lists->mean ? enqueue_mean(queue, lists) : GSYRK_OK;
}

gsyrk_status gs_cuda_backward(const gs_queue *queue, const gsyrk_problem *problem,
                              const gs_backward *backward) {
  gs_backward_lists lists = {{.p = *problem, .findings = queue->engine->unread_findings},
                             .backward = *backward};
  gsyrk_status status = allocate(queue, &lists);
  if (status == GSYRK_OK) status = enqueue_steps(queue, &lists);
  void *scratch[] = {lists.factors, lists.mean, lists.call.means, lists.call.traces,
                     lists.call.scales};
  for (size_t at = 0; at < sizeof scratch / sizeof *scratch; at++)
    gs_scratch_free(queue, scratch[at]);
  return status;
}
