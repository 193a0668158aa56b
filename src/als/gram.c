/* One matrix would not fill a GPU. So the rows are cut into chunks that follow from their count and
 * dim alone, each chunk is a batch of gram, and the chunks' matrices are added in order. */
#include "als/gram.h"

#include "core/descriptor.h"

enum { MOST_CHUNKS = 512, MOST_VALUES = 1 << 24, LEAST_ROWS = 256 };

/* A chunk has at least twice dim rows, or adding its matrix would cost more than reading them. */
gs_gram_chunks gs_als_gram_chunks(int64_t rows, int64_t dim) {
  int64_t most = gs_min(MOST_CHUNKS, gs_max(MOST_VALUES / (dim * dim), 1));
  int64_t length = gs_max(gs_round_up(gs_ceil_div(rows, most), 64), gs_max(LEAST_ROWS, 2 * dim));
  return (gs_gram_chunks){gs_ceil_div(rows, length), length};
}

int64_t gs_als_gram_bytes(int64_t rows, int64_t dim) {
  gs_gram_chunks c = gs_als_gram_chunks(rows, dim);
  return c.count * (c.length + dim * dim) * (int64_t)sizeof(float);
}

static gsyrk_status enqueue_lists(const gs_als_queue *q, gsyrk_problem given, int32_t *indices,
                                  float *matrices) {
  given.indices = indices;
  gsyrk_problem p;
  GS_TRY(gs_problem_read(&given, &p, q->error));
  GS_TRY(GS_ENQUEUE(q, count_up, &(gs_counting){indices, p.vectors, p.entries}));
  return q->backend->gram(q->engine, q->stream, &p, matrices, NULL, q->error);
}

gsyrk_status gs_als_chunk_grams(const gs_als_queue *queue, const float *factors, int64_t rows,
                                int64_t dim, int64_t stride, gs_als_range chunks, float *matrices) {
  int64_t count = gs_als_row_count(chunks), length = gs_als_gram_chunks(rows, dim).length;
  if (count == 0) return GSYRK_OK;
  int64_t first = chunks.begin * length;
  gsyrk_problem problem = {.size = sizeof problem,
                           .source = factors + first * stride,
                           .vectors = gs_min(count * length, rows - first),
                           .dim = dim,
                           .source_stride = stride,
                           .batches = count,
                           .length = length};
  int32_t *indices;
  void *memory;
  gs_scratch_array array = {&indices, count * length * (int64_t)sizeof *indices};
  GS_TRY(gs_als_allocate(queue, &array, 1, &memory));
  gsyrk_status status = enqueue_lists(queue, problem, indices, matrices + chunks.begin * dim * dim);
  gs_als_release(queue, memory);
  return status;
}

gsyrk_status gs_als_gram(const gs_als_queue *queue, const float *factors, int64_t rows, int64_t dim,
                         int64_t stride, float *gram) {
  if (rows == 0) return gs_als_scale(queue, dim, dim, 0, NULL, 0, gram, dim);
  gs_als_range all = {0, gs_als_gram_chunks(rows, dim).count};
  float *matrices;
  void *memory;
  gs_scratch_array array = {&matrices, all.end * dim * dim * (int64_t)sizeof *matrices};
  GS_TRY(gs_als_allocate(queue, &array, 1, &memory));
  gsyrk_status status = gs_als_chunk_grams(queue, factors, rows, dim, stride, all, matrices);
  if (status == GSYRK_OK)
    status = GS_ENQUEUE(queue, add_chunks, &(gs_chunk_sum){matrices, gram, all.end, dim * dim});
  gs_als_release(queue, memory);
  return status;
}
