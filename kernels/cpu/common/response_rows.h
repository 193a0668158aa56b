/* Finding the responses of a panel's entries, and prefetching those of the entries that follow. */
#pragma once

#include "kernels/cpu/common/batch.h"
#include "kernels/cpu/common/simd.h"

/* For each entry that is not padding: its row of the response, and a row to prefetch. */
typedef struct response_rows {
  int64_t count, last_byte;
  const real *rows[GS_PANEL_TERMS];
  uintptr_t later[GS_PANEL_TERMS];
} response_rows;

SPECIALIZED void find_responses_as(gsyrk_type index_type, gsyrk_problem p, gs_range entries,
                                   response_rows *found) {
  p.index_type = index_type;
  int64_t kept = 0, ahead = entries.end + GS_PANEL_TERMS <= p.entries ? GS_PANEL_TERMS : 0;
  uint64_t row_bytes = p.responses * sizeof(real);
  for (int64_t entry = entries.begin; entry < entries.end; entry++) {
    int64_t stored = gs_stored_index(&p, entry);
    if (stored == p.pad) continue;
    found->rows[kept] = (const real *)p.response + (stored - p.index_base) * p.responses;
    found->later[kept++] =
        (uintptr_t)p.response +
        ((uint64_t)gs_stored_index(&p, entry + ahead) - p.index_base) * row_bytes;
  }
  found->count = kept;
  found->last_byte = gs_min((int64_t)row_bytes, 2 * GS_CACHE_LINE) - 1;
}

/* The entries' indices must have been checked. */
static void find_responses(const gsyrk_problem *p, gs_range entries, response_rows *found) {
  if (p->index_type == GSYRK_I32)
    find_responses_as(GSYRK_I32, *p, entries, found);
  else
    find_responses_as(GSYRK_I64, *p, entries, found);
}

SPECIALIZED void prefetch_response(const response_rows *y, int64_t term) {
  prefetch(y->later[term]);
  prefetch(y->later[term] + y->last_byte);
}
