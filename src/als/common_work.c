#include "als/common_work.h"

#include "als/gram.h"

/* About the multiply-adds that a GPU, or a rank's threads, do while one value crosses a network. */
enum { GPU_WORK_PER_VALUE = 4096, CPU_WORK_PER_VALUE = 128 };

bool gs_als_divides(const gs_als_trainer *t, int64_t multiply_adds) {
  return t->team.gather &&
         multiply_adds >= (t->device.gpu ? GPU_WORK_PER_VALUE : CPU_WORK_PER_VALUE);
}

/* The count of a side's chunks if the ranks divide them, and else 0. Only one triangle of a chunk's
   matrix is computed. */
static int64_t divided_chunks(const gs_als_trainer *t, gs_als_side side) {
  gs_gram_chunks chunks = gs_als_gram_chunks(gs_als_rows(t, side), t->setup.settings.dim);
  return chunks.count > 1 && gs_als_divides(t, chunks.length / 2) ? chunks.count : 0;
}

int64_t gs_als_chunk_grams_bytes(const gs_als_trainer *t) {
  int64_t dim = t->setup.settings.dim;
  return gs_max(divided_chunks(t, GS_USERS), divided_chunks(t, GS_ITEMS)) * dim * dim *
         (int64_t)sizeof(float);
}

gsyrk_status gs_als_find_gram(gs_als_trainer *t, gsyrk_status status, const gs_als_model *model,
                              gs_als_side side) {
  const gs_als_queue *q = &t->device.queue;
  const float *factors = model->factors[side];
  int64_t rows = gs_als_rows(t, side), dim = t->setup.settings.dim, stride = gs_als_stride(dim);
  int64_t count = divided_chunks(t, side);
  bool computes = status == GSYRK_OK && !t->stopping;
  if (count == 0)
    return computes ? gs_als_gram(q, factors, rows, dim, stride, t->gram[side]) : status;

  for (int rank = 0; rank < t->team.ranks; rank++)
    t->chunk_ranges[rank] = gs_als_even_part(&t->team, rank, count);
  if (computes)
    status = gs_als_chunk_grams(q, factors, rows, dim, stride, t->chunk_ranges[t->team.rank],
                                t->chunk_grams);
  status = gs_als_gather_array(t, status, t->chunk_grams, dim * dim, t->chunk_ranges);
  GS_TRY(gs_als_await_gathers(t, status));
  return GS_ENQUEUE(q, add_chunks,
                    &(gs_chunk_sum){t->chunk_grams, t->gram[side], count, dim * dim});
}
