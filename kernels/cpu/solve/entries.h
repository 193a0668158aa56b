/* Copying a list's vectors into rows of scratch, converted and centred, without the padding. */
#pragma once

#include "kernels/cpu/common/prefetch.h"
#include "kernels/cpu/common/reader.h"
#include "kernels/cpu/common/rows.h"

/* Plans to prefetch these dimensions for as many entries as the list has, further on in the
   indices: for the next list, or for a later one if this is short. */
SPECIALIZED void prefetch_later_list(list_prefetcher *prefetcher, const gs_batch *batch,
                                     gs_range dims, int64_t steps) {
  int64_t length = gs_count(batch->entries), ahead = gs_max(length, gs_count(dims) > 64 ? 4 : 24);
  gs_range later = {batch->entries.begin + ahead, batch->entries.end + ahead};
  start_prefetching(prefetcher, batch->problem, later, dims, steps);
}

SPECIALIZED int64_t read_vectors_as(gsyrk_type type, const gs_batch *batch, gs_range entries,
                                    gs_range dims, matrix rows) {
  gsyrk_problem problem = *batch->problem; /* a copy, whose fields can stay in registers */
  problem.source_type = type;
  const gsyrk_problem *p = &problem;
  reader from = open_reader(batch, dims);
  int64_t size = gs_type_size(type), kept = 0;
  for (int64_t entry = entries.begin; entry < entries.end; entry++) {
    int64_t stored = gs_stored_index(p, entry), at = 0;
    if (stored == p->pad) continue;
    if (!gs_names_vector(p, stored)) return -1;
    const char *values = from.first + gs_vector_offset(p, stored);
    real *to = row_at(rows, kept++);
    for (; at < from.whole; at += SIMD_WIDTH)
      store(to + at, centered(&from, at, load_as(type, values + at * size)));
    if (from.rest)
      store(to + at,
            centered(&from, at, load_first_as(type, values + at * size, from.rest, from.limit)));
  }
  return kept;
}

/* Copies these dimensions of each entry's vector to a row. Returns the count of rows, or -1 if an
   index is out of range. */
static int64_t read_vectors(const gs_batch *batch, gs_range entries, gs_range dims, matrix rows) {
  return WITH_TYPE(batch->problem->source_type, read_vectors_as, batch, entries, dims, rows);
}

/* Copies the weights or right-hand sides of the `count` entries that are not padding, or `constant`
   if `all` is null. Returns the copy. */
SPECIALIZED real *read_factors(const gsyrk_problem *p, gs_range entries, int64_t count,
                               const real *restrict all, real constant, real *restrict kept) {
  if (!all) {
    for (int64_t at = 0; at < count; at += SIMD_WIDTH) store(kept + at, (vec){0} + constant);
  } else if (count == gs_count(entries)) {
    memcpy(kept, all + entries.begin, count * sizeof *kept);
  } else {
    for (int64_t entry = entries.begin, at = 0; entry < entries.end; entry++) {
      kept[at] = all[entry];
      at += gs_stored_index(p, entry) != p->pad;
    }
  }
  return kept;
}

/* Moves the inner form's solution from the rows of read_vectors to the places of their entries, and
   sets the padding between them to 0. */
static inline void spread_over_padding(const gs_batch *batch, real *x) {
  int64_t kept = batch->count;
  for (int64_t place = gs_count(batch->entries) - 1; place >= kept; place--)
    x[place] = gs_is_padding(batch, place) ? 0 : x[--kept];
}
