/* Gathering a list's centred vectors into the rows of a matrix. */
#pragma once

#include "kernels/cpu/backward/kernels.h"
#include "kernels/cpu/common/prefetch.h"
#include "kernels/cpu/common/reader.h"
#include "kernels/cpu/common/rows.h"

/* Whether an entry is neither padding nor a bad index. */
SPECIALIZED bool is_kept(const gsyrk_problem *p, int64_t entry) {
  int64_t stored = gs_stored_index(p, entry);
  return (stored != p->pad) & gs_names_vector(p, stored);
}

/* The vector that a kept entry names, counted from 0. */
SPECIALIZED int64_t vector_of(const gsyrk_problem *p, int64_t entry) {
  return gs_stored_index(p, entry) - p->index_base;
}

SPECIALIZED real weight_of(const gsyrk_problem *p, int64_t entry) {
  return p->weights ? ((const real *)p->weights)[entry] : 1;
}

/* Prefetches every cache line of some bytes, which need not exist. */
SPECIALIZED void prefetch_bytes(uintptr_t start, int64_t bytes) {
  for (int64_t at = 0; at < bytes - 1; at += GS_CACHE_LINE) prefetch(start + at);
  prefetch(start + bytes - 1);
}

/* How many rows ahead to prefetch, so that about 32 cache lines are on their way. */
SPECIALIZED int64_t rows_ahead(int64_t row_bytes) { return 2 + 2048 / (row_bytes + GS_CACHE_LINE); }

SPECIALIZED int64_t gather_rows_as(gsyrk_type type, const gs_batch *batch, gs_range entries,
                                   gs_range dims, matrix to, int64_t *kept) {
  const gsyrk_problem p = *batch->problem; /* the stores below might change it, for all GCC knows */
  reader from = open_reader(batch, dims);
  int64_t size = gs_type_size(type), bytes = gs_count(dims) * size, rows = 0;
  int64_t ahead = is_worth_prefetching(&p) ? rows_ahead(bytes) : p.entries;
  for (int64_t entry = entries.begin; entry < entries.end; entry++) {
    if (entry + ahead < p.entries)
      prefetch_bytes(
          (uintptr_t)from.first + gs_vector_offset(&p, gs_stored_index(&p, entry + ahead)), bytes);
    if (!is_kept(&p, entry)) continue;
    const char *values = from.first + gs_vector_offset(&p, gs_stored_index(&p, entry));
    real *row = row_at(to, rows);
    kept[rows++] = entry;
    for (int64_t at = 0; at < from.whole; at += SIMD_WIDTH)
      store(row + at, centered(&from, at, load_as(type, values + at * size)));
    if (from.rest)
      store(row + from.whole,
            centered(&from, from.whole,
                     load_first_as(type, values + from.whole * size, from.rest, from.limit)));
  }
  return rows;
}

/* Some of a list's vectors, in the thread's scratch. Rows are padded with zeros. */
typedef struct piece {
  matrix x;
  int64_t rows, width;
  const int64_t *kept; /* the entry of each row */
} piece;

/* Gathers some dimensions of those of the entries that are kept. */
static piece gather_piece(const gs_backward_thread *thread, gs_range entries, gs_range dims) {
  matrix x = {thread->x, gs_piece_stride(gs_count(dims))};
  int64_t rows = WITH_TYPE(thread->problem->source_type, gather_rows_as, &thread->list.batch,
                           entries, dims, x, thread->kept);
  return (piece){x, rows, gs_count(dims), thread->kept};
}
