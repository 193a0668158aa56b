/* One matrix would not fill a GPU. So the rows are cut into chunks that follow from their count and
 * dim alone, each chunk is a batch of gram, and the chunks' matrices are added in order. */
#include "als/gram.h"

#include "core/descriptor.h"

enum { MOST_CHUNKS = 512, MOST_VALUES = 1 << 24, LEAST_ROWS = 256 };

typedef struct chunks {
  int64_t count, length;
  int32_t *indices;
  float *matrices;
} chunks;

/* A chunk has at least twice dim rows, or adding its matrix would cost more than reading them. */
static chunks cut(int64_t rows, int64_t dim) {
  int64_t most = gs_min(MOST_CHUNKS, gs_max(MOST_VALUES / (dim * dim), 1));
  int64_t length = gs_max(gs_round_up(gs_ceil_div(rows, most), 64), gs_max(LEAST_ROWS, 2 * dim));
  return (chunks){.count = gs_ceil_div(rows, length), .length = length};
}

int64_t gs_als_gram_bytes(int64_t rows, int64_t dim) {
  chunks c = cut(rows, dim);
  return c.count * (c.length + dim * dim) * (int64_t)sizeof(float);
}

static gsyrk_status sum(const gs_als_queue *q, gsyrk_problem given, const chunks *c, float *gram) {
  given.indices = c->indices;
  given.batches = c->count;
  given.length = c->length;
  gsyrk_problem p;
  GS_TRY(gs_problem_read(&given, &p, q->error));
  GS_TRY(GS_ENQUEUE(q, count_up, &(gs_counting){c->indices, p.vectors, p.entries}));
  GS_TRY(q->backend->gram(q->engine, q->stream, &p, c->matrices, NULL, q->error));
  return GS_ENQUEUE(q, add_chunks, &(gs_chunk_sum){c->matrices, gram, c->count, p.dim * p.dim});
}

gsyrk_status gs_als_gram(const gs_als_queue *queue, const float *factors, int64_t rows, int64_t dim,
                         int64_t stride, float *gram) {
  if (rows == 0) return gs_als_scale(queue, dim, dim, 0, NULL, 0, gram, dim);
  chunks c = cut(rows, dim);
  gs_scratch_array arrays[] = {{&c.indices, c.count * c.length * (int64_t)sizeof *c.indices},
                               {&c.matrices, c.count * dim * dim * (int64_t)sizeof *c.matrices}};
  void *memory;
  GS_TRY(gs_als_allocate(queue, arrays, 2, &memory));
  gsyrk_problem problem = {sizeof problem, factors, .vectors = rows, .dim = dim,
                           .source_stride = stride};
  gsyrk_status status = sum(queue, problem, &c, gram);
  gs_als_release(queue, memory);
  return status;
}
