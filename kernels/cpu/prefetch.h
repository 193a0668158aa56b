/* Fetching what the next panel will read and write, a little before each tile of this one.
 *
 * A core has only so many misses in flight: asked for all at once, they would stall it.
 */
#pragma once

#include "kernels/cpu/vector.h"

typedef struct lookahead {
  const gsyrk_problem *problem;
  gs_range entries; /* whose vectors are still to be fetched */
  uintptr_t source; /* the first wanted byte of vector 0 */
  int64_t vector_bytes, entries_per_step;
  gs_bytes output;
  int64_t output_per_step;
} lookahead;

/* The entries may run into later batches, not yet checked: a prefetch never faults. */
static inline lookahead plan_lookahead(const gsyrk_problem *p, gs_range entries, gs_range dims,
                                       gs_bytes output, int64_t steps) {
  int64_t size = gs_type_size(p->source_type);
  entries.end = gs_min(entries.end, p->entries);
  return (lookahead){.problem = p,
                     .entries = entries,
                     .source = (uintptr_t)p->source + dims.begin * size,
                     .vector_bytes = gs_span(dims) * size,
                     .entries_per_step = gs_ceil_div(gs_span(entries), steps),
                     .output = output,
                     .output_per_step =
                         gs_round_up((output.end - output.begin) / steps + 1, GS_CACHE_LINE)};
}

SPECIALIZED void prefetch(uintptr_t address) {
  __builtin_prefetch((const void *)address, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
}

SPECIALIZED void prefetch_bytes(uintptr_t begin, int64_t bytes) {
  for (int64_t at = 0; at < bytes; at += GS_CACHE_LINE) prefetch(begin + at);
  prefetch(begin + bytes - 1);
}

SPECIALIZED void look_ahead(lookahead *ahead) {
  const gsyrk_problem *p = ahead->problem;
  gs_range step = gs_piece(ahead->entries, ahead->entries.begin, ahead->entries_per_step);
  for (int64_t entry = step.begin; entry < step.end; entry++) {
    int64_t stored = gs_stored_index(p, entry);
    if (stored != p->pad)
      prefetch_bytes(ahead->source + gs_vector_offset(p, stored), ahead->vector_bytes);
  }
  ahead->entries.begin = step.end;

  int64_t bytes = gs_min(ahead->output_per_step, ahead->output.end - ahead->output.begin);
  if (bytes == 0) return;
  for (int64_t at = 0; at < bytes; at += GS_CACHE_LINE)
    prefetch((uintptr_t)ahead->output.begin + at);
  ahead->output.begin += bytes;
}
