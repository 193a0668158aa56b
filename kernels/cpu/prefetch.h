/* Fetching what the next panel will read, while this one is multiplied.
 *
 * A miss in the TLB holds up the core, and only misses that come close together overlap. So the
 * first line of every vector is asked for at once. A core also has only so many lines in flight,
 * so all the others are asked for a few at a time, before each tile.
 */
#pragma once

#include "kernels/cpu/vector.h"

/* Free of branches, so that the compiler can use vectors. Returns the count of padding. */
SPECIALIZED int64_t locate_as(gsyrk_type type, gsyrk_problem p, gs_range entries,
                              uint64_t *restrict offsets) {
  p.index_type = type;
  int64_t padding = 0;
  for (int64_t at = 0; at < gs_span(entries); at++) {
    int64_t stored = gs_stored_index(&p, entries.begin + at);
    offsets[at] = gs_vector_offset(&p, stored);
    padding += stored == p.pad;
  }
  return padding;
}

/* Where the vectors of some entries start, in bytes, skipping the padding. Returns how many. */
static int64_t locate(const gsyrk_problem *p, gs_range entries, uint64_t *restrict offsets) {
  int64_t count = gs_max(gs_span(entries), 0);
  int64_t padding = p->index_type == GSYRK_I32 ? locate_as(GSYRK_I32, *p, entries, offsets)
                                               : locate_as(GSYRK_I64, *p, entries, offsets);
  if (padding == 0) return count;
  for (int64_t at = 0, kept = 0; at < count; at++) {
    offsets[kept] = offsets[at];
    kept += gs_stored_index(p, entries.begin + at) != p->pad;
  }
  return count - padding;
}

typedef struct lookahead {
  uintptr_t source;              /* the first wanted byte of vector 0 */
  int64_t first_byte, last_byte; /* of each vector, still to be fetched */
  int64_t vectors, fetched;
  int64_t steps, taken;
  uint64_t offsets[GS_PANEL_TERMS];
} lookahead;

/* A small source is in the cache anyway. */
SPECIALIZED bool is_worth_fetching(const gsyrk_problem *p) {
  return p->vectors * p->source_stride * gs_type_size(p->source_type) > 512 << 10;
}

/* The entries may run into later batches, not yet checked: a prefetch never faults. */
SPECIALIZED void start_lookahead(lookahead *ahead, const gsyrk_problem *p, gs_range entries,
                                 gs_range dims, int64_t steps) {
  int64_t size = gs_type_size(p->source_type), bytes = gs_round_up(gs_span(dims), LANES) * size;
  entries.end = gs_min(entries.end, gs_min(entries.begin + GS_PANEL_TERMS, p->entries));
  ahead->vectors = is_worth_fetching(p) ? locate(p, entries, ahead->offsets) : 0;
  ahead->source = (uintptr_t)p->source + dims.begin * size;
  ahead->first_byte = bytes > GS_CACHE_LINE ? GS_CACHE_LINE : 0;
  ahead->last_byte = bytes - 1;
  ahead->steps = steps;
  ahead->fetched = ahead->taken = 0;
  for (int64_t at = 0; ahead->first_byte && at < ahead->vectors; at++)
    prefetch(ahead->source + ahead->offsets[at]);
}

/* One of the steps: keeps the share of vectors fetched level with the share of steps taken. */
SPECIALIZED void look_ahead(lookahead *ahead) {
  int64_t fetched = ahead->fetched, due = gs_min(++ahead->taken, ahead->steps) * ahead->vectors;
  for (; fetched * ahead->steps < due; fetched++) {
    uintptr_t vector = ahead->source + ahead->offsets[fetched];
    for (int64_t at = ahead->first_byte; at < ahead->last_byte; at += GS_CACHE_LINE)
      prefetch(vector + at);
    prefetch(vector + ahead->last_byte);
  }
  ahead->fetched = fetched;
}
