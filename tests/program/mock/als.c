/* The mock's functions for ALS. Each keeps a copy of its arguments, and when the stream is waited
 * for, hands that to the CPU back end with the addresses resolved. */
#include "tests/program/mock/mock.h"

/* Resolves a pointer to `count` values of its own type. */
#define RESOLVE(pointer, count)                                                                    \
  ((pointer) = mock_resolve(GS_DEVICE_MEMORY, pointer, (count) * (int64_t)sizeof *(pointer)))

static int64_t extent(int64_t rows, int64_t columns, int64_t stride) {
  return rows ? (rows - 1) * stride + columns : 0;
}

static void resolve_als(gsyrk_als *p) {
  RESOLVE(p->factors, extent(p->rows, p->dim, p->stride));
  RESOLVE(p->biases, p->rows);
  RESOLVE(p->offsets, p->rows + 1);
  RESOLVE(p->indices, p->entries);
  RESOLVE(p->ratings, p->entries);
  RESOLVE(p->other_factors, extent(p->others, p->dim, p->stride));
  RESOLVE(p->other_biases, p->others);
  RESOLVE(p->other_gram, p->dim * p->dim);
}

static void resolve_entry_pass(gs_entry_pass *a) {
  resolve_als(&a->als);
  RESOLVE(a->left, extent(a->als.rows, a->columns, a->left_stride));
  RESOLVE(a->right, extent(a->als.others, a->columns, a->right_stride));
  RESOLVE(a->old_scores, a->als.entries);
  RESOLVE(a->scores, a->als.entries);
  RESOLVE(a->weights, a->als.entries);
  RESOLVE(a->rhs, a->als.entries);
}

static void resolve_row_pass(gs_row_pass *a) {
  resolve_als(&a->als);
  RESOLVE(a->scores, a->als.entries);
  RESOLVE(a->ridges, a->als.rows);
  RESOLVE(a->biases, a->als.rows);
  RESOLVE(a->fit, a->als.rows);
  RESOLVE(a->penalty, a->als.rows);
}

static void resolve_dense_term(gs_dense_term *a) {
  RESOLVE(a->x, extent(a->rows, a->depth, a->x_stride));
  RESOLVE(a->matrix, extent(a->depth, a->columns, a->matrix_stride));
  RESOLVE(a->out, extent(a->rows, a->columns, a->out_stride));
  RESOLVE(a->ridges, a->rows);
}

static void resolve_combine(gs_combination *a) {
  RESOLVE(a->a, extent(a->rows, a->columns, a->a_stride));
  RESOLVE(a->b, extent(a->rows, a->columns, a->b_stride));
  RESOLVE(a->out, extent(a->rows, a->columns, a->out_stride));
}

static void resolve_count_up(gs_counting *a) { RESOLVE(a->indices, a->size); }

static void resolve_add_chunks(gs_chunk_sum *a) {
  RESOLVE(a->chunks, a->count * a->size);
  RESOLVE(a->out, a->size);
}

static void resolve_select(gs_top_selection *a) {
  gsyrk_ranking *r = &a->ranking;
  RESOLVE(r->user_biases, r->users);
  RESOLVE(r->item_biases, r->items);
  RESOLVE(r->offsets, r->users + 1);
  RESOLVE(r->indices, r->entries);
  RESOLVE(a->products, a->users * a->stride);
  RESOLVE(a->top_items, r->users * r->top);
  RESOLVE(a->top_scores, r->users * r->top);
}

#define DEFINE(name, type)                                                                         \
  static gsyrk_status perform_##name(mock_task *task, gs_error *error) {                           \
    MOCK_STEP(#name);                                                                              \
    resolve_##name(&task->als.name);                                                               \
    return gs_cpu_backend.als->name(task->owner, NULL, &task->als.name, error);                    \
  }                                                                                                \
  static gsyrk_status enqueue_##name(gs_engine *engine, void *stream, const type *arguments,       \
                                     gs_error *error) {                                            \
    return mock_enqueue(stream, (mock_task){perform_##name, engine, .als.name = *arguments},       \
                        error);                                                                    \
  }

DEFINE(entry_pass, gs_entry_pass)
DEFINE(row_pass, gs_row_pass)
DEFINE(dense_term, gs_dense_term)
DEFINE(combine, gs_combination)
DEFINE(count_up, gs_counting)
DEFINE(add_chunks, gs_chunk_sum)
DEFINE(select, gs_top_selection)

/* As from CUDA's pool, a request may get memory whose release is still pending on the stream. */
static gsyrk_status allocate(gs_engine *engine, void *stream, int64_t bytes, void **memory,
                             gs_error *error) {
  (void)engine;
  for (mock_task *task = mock_first_task(stream); task; task = task->next)
    if (task->released && mock_size_of(task->released) >= bytes) {
      *memory = task->released;
      task->released = NULL;
      return GSYRK_OK;
    }
  return mock_allocate(GS_DEVICE_MEMORY, bytes, memory, error);
}

static void release(gs_engine *engine, void *stream, void *memory) {
  (void)engine;
  gs_error error;
  gsyrk_status status = mock_enqueue(stream, (mock_task){.released = memory}, &error);
  mock_require(status == GSYRK_OK, "the host has memory for a task");
}

const gs_als_ops mock_als = {.allocate = allocate,
                             .release = release,
                             .entry_pass = enqueue_entry_pass,
                             .row_pass = enqueue_row_pass,
                             .dense_term = enqueue_dense_term,
                             .combine = enqueue_combine,
                             .count_up = enqueue_count_up,
                             .add_chunks = enqueue_add_chunks,
                             .select = enqueue_select,
                             .exact_dim = 64,
                             .block = 32,
                             .chunk_items = 256,
                             .chunk_scores = 1 << 14};
