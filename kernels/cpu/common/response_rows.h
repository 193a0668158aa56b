/* Finding the responses of the entries of a panel, and summing their products with its vectors. */
#pragma once

#include "kernels/cpu/common/prefetch.h"

/* The rows of the entries that are not padding, as bytes from the start of the response. */
typedef struct response_rows {
  const char *response;
  int64_t count, later_count, last_byte;
  uint64_t offsets[GS_PANEL_TERMS], later[GS_PANEL_TERMS];
} response_rows;

SPECIALIZED void prefetch_response(const response_rows *y, int64_t term) {
  if (term >= y->later_count) return;
  prefetch((uintptr_t)y->response + y->later[term]);
  prefetch((uintptr_t)y->response + y->later[term] + y->last_byte);
}

/* The entries' indices must have been checked. */
static void find_responses(const gsyrk_problem *p, gs_range entries, response_rows *y) {
  gsyrk_problem of_y = *p; /* the response is gathered like a source */
  of_y.source_type = REAL_TYPE;
  of_y.source_stride = p->responses;
  gs_range later = {entries.begin + GS_PANEL_TERMS,
                    gs_min(entries.end + GS_PANEL_TERMS, p->entries)};
  y->response = p->response;
  y->last_byte = gs_min(p->responses * (int64_t)sizeof(real), 2 * GS_CACHE_LINE) - 1;
  y->count = find_offsets(&of_y, entries, y->offsets);
  y->later_count = is_worth_prefetching(&of_y) ? find_offsets(&of_y, later, y->later) : 0;
  /* Into L1, since a tile that misses there has a load waiting for each of its rows. */
  for (int64_t term = 0; y->later_count && term < y->count; term++) {
    __builtin_prefetch(y->response + y->offsets[term]);
    __builtin_prefetch(y->response + y->offsets[term] + y->last_byte);
  }
}

/* Sets each of `height` sums to that of w y x for a response, from `first` on. `weights` may be
   null, and term t's x is at vectors[t] + left. The first tile of a panel issues its prefetches. */
SPECIALIZED void sum_response_tile(int height, const response_rows *y, const real *const *vectors,
                                   const real *weights, int64_t first, int64_t left, bool add,
                                   real *out, int64_t stride) {
  vec sums[8];
  UNROLLED for (int row = 0; row < height; row++) sums[row] = (vec){0};
  const char *responses = y->response + first * sizeof(real);
  for (int64_t term = 0; term < y->count; term++) {
    if (first == 0 && left == 0) prefetch_response(y, term);
    const real *factors = (const real *)(responses + y->offsets[term]);
    vec values = load(vectors[term] + left);
    if (weights) values *= weights[term];
    UNROLLED for (int row = 0; row < height; row++) sums[row] += factors[row] * values;
  }
  UNROLLED for (int row = 0; row < height; row++, out += stride)
      store(out, add ? load(out) + sums[row] : sums[row]);
}

/* The same for any range of responses, with a row of `out` for each. */
static void sum_response_columns(const response_rows *y, const real *const *vectors,
                                 const real *weights, gs_range responses, int64_t left, bool add,
                                 real *out, int64_t stride) {
  for (int64_t first = responses.begin, height = 8; first < responses.end;
       first += height, out += height * stride) {
    while (height > responses.end - first) height /= 2;
    if (height == 8) sum_response_tile(8, y, vectors, weights, first, left, add, out, stride);
    if (height == 4) sum_response_tile(4, y, vectors, weights, first, left, add, out, stride);
    if (height == 2) sum_response_tile(2, y, vectors, weights, first, left, add, out, stride);
    if (height == 1) sum_response_tile(1, y, vectors, weights, first, left, add, out, stride);
  }
}
