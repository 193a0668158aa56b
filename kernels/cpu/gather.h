/* From indexed vectors of any type to panels of centred reals.
 *
 * A panel holds up to GS_PANEL_TERMS terms of a sum, for up to GS_BLOCK_SIDE rows or columns. It is
 * cut into strips one vector wide, and within a strip one term follows the other.
 */
#pragma once

#include <math.h>

#include "kernels/cpu/convert.h"
#include "kernels/cpu/prefetch.h"

enum { STRIP = GS_STRIP_TERMS * LANES };

/* Reads the same dimensions of one vector after another. */
typedef struct reader {
  const char *first, *limit; /* dimension `begin` of vector 0, and the end of the source */
  const real *center_high, *center_low;
  int64_t whole, rest; /* values in whole vectors, and after them */
} reader;

SPECIALIZED reader open_reader(const gs_batch *batch, gs_range dims) {
  const gsyrk_problem *p = batch->problem;
  const char *source = p->source;
  int64_t size = gs_type_size(p->source_type);
  reader from = {.first = source + dims.begin * size,
                 .limit = source + ((p->vectors - 1) * p->source_stride + p->dim) * size,
                 .whole = gs_span(dims) & -LANES,
                 .rest = gs_span(dims) & (LANES - 1)};
  if (batch->center_high) {
    from.center_high = (const real *)batch->center_high + dims.begin;
    from.center_low = (const real *)batch->center_low + dims.begin;
  }
  return from;
}

SPECIALIZED vec centered(const reader *from, int64_t at, vec values) {
  if (!from->center_high) return values;
  return values - load(from->center_high + at) - load(from->center_low + at);
}

/* A few strips of every vector: with no inner loop, many more loads are under way at once. */
SPECIALIZED void copy_strips_as(gsyrk_type type, int strips, const reader *from, int64_t at,
                                const uint64_t *offsets, int64_t terms, real *panel) {
  int64_t size = gs_type_size(type);
  real *to = panel + at / LANES * STRIP;
  for (int64_t term = 0; term < terms; term++, to += LANES) {
    const char *values = from->first + offsets[term] + at * size;
    UNROLLED for (int64_t strip = 0; strip < strips; strip++)
        store(to + strip * STRIP,
              centered(from, at + strip * LANES, load_as(type, values + strip * LANES * size)));
  }
}

SPECIALIZED int64_t gather_outer_as(gsyrk_type type, const gs_batch *batch, gs_range entries,
                                    gs_range dims, real *panel) {
  uint64_t offsets[GS_PANEL_TERMS];
  int64_t terms = locate(batch->problem, entries, offsets), size = gs_type_size(type);
  reader from = open_reader(batch, dims);
  int64_t at = 0;
  for (; at + 4 * LANES <= from.whole; at += 4 * LANES)
    copy_strips_as(type, 4, &from, at, offsets, terms, panel);
  for (; at + 2 * LANES <= from.whole; at += 2 * LANES)
    copy_strips_as(type, 2, &from, at, offsets, terms, panel);
  if (at < from.whole) copy_strips_as(type, 1, &from, at, offsets, terms, panel);
  real *last_strip = panel + from.whole / LANES * STRIP;
  for (int64_t term = 0; from.rest && term < terms; term++) {
    const char *values = from.first + offsets[term] + from.whole * size;
    store(last_strip + term * LANES,
          centered(&from, from.whole, load_first_as(type, values, from.rest, from.limit)));
  }
  return terms;
}

/* A term for each entry that is not padding. Returns how many. */
static int64_t gather_outer(const gs_batch *batch, gs_range entries, gs_range dims, real *panel) {
  if (batch->count == 0) return 0; /* there may be no source at all */
  return WITH_TYPE(batch->problem->source_type, gather_outer_as, batch, entries, dims, panel);
}

/* The factors that go with the terms of gather_outer. */
static void gather_factors(const gsyrk_problem *p, gs_range entries, const real *all, real *kept) {
  for (int64_t entry = entries.begin; entry < entries.end; entry++)
    if (gs_stored_index(p, entry) != p->pad) *kept++ = all[entry];
}

/* One strip of the inner form: the vectors are read in squares, and each square is turned over. */
SPECIALIZED void gather_strip_as(gsyrk_type type, const reader *from, const char *vectors[LANES],
                                 real *strip) {
  vec square[LANES];
  for (int64_t at = 0; at < from->whole + from->rest; at += LANES) {
    int64_t skip = at * gs_type_size(type);
    if (at < from->whole) {
      UNROLLED for (int lane = 0; lane < LANES; lane++) square[lane] =
          load_as(type, vectors[lane] + skip);
    } else {
      vec last[LANES];
      for (int lane = 0; lane < LANES; lane++)
        last[lane] = load_first_as(type, vectors[lane] + skip, from->rest, from->limit);
      UNROLLED for (int lane = 0; lane < LANES; lane++) square[lane] = last[lane];
    }
    UNROLLED for (int lane = 0; lane < LANES; lane++) square[lane] =
        centered(from, at, square[lane]);
    transpose(square);
    UNROLLED for (int term = 0; term < LANES; term++)
        store(strip + (at + term) * LANES, square[term]);
  }
}

/* A term for each dimension. Padding reads vector 0; `adjust` clears whatever comes of that. */
static int64_t gather_inner(const gs_batch *batch, gs_range dims, gs_range places, real *panel) {
  const gsyrk_problem *p = batch->problem;
  if (batch->count == 0 || gs_span(dims) == 0) return 0;
  reader from = open_reader(batch, dims);
  for (int64_t place = places.begin; place < places.end; place += LANES, panel += STRIP) {
    const char *vectors[LANES];
    for (int lane = 0; lane < LANES; lane++) {
      int64_t entry = batch->entries.begin + place + lane;
      int64_t stored = entry < batch->entries.end ? gs_stored_index(p, entry) : p->pad;
      vectors[lane] = from.first + (stored == p->pad ? 0 : gs_vector_offset(p, stored));
    }
    WITH_TYPE(p->source_type, gather_strip_as, &from, vectors, panel);
  }
  return gs_span(dims);
}

SPECIALIZED double value_as(gsyrk_type type, const char *vector, int64_t at) {
  const char *from = vector + at * gs_type_size(type);
  if (type == GSYRK_F64) return *(const double *)from;
  if (type == GSYRK_F32) return *(const float *)from;
  return load_first_as(type, from, 1, from)[0];
}

SPECIALIZED void set_center_as(gsyrk_type type, const gs_batch *batch, const void *vector,
                               const double *shift) {
  real *high = batch->center_high, *low = batch->center_low;
  int64_t dim = batch->problem->dim;
  store(high + (dim & -LANES), (vec){0});
  store(low + (dim & -LANES), (vec){0});
  for (int64_t at = 0; at < dim; at++) {
    double value = value_as(type, vector, at), moved = shift ? shift[at] : 0;
    high[at] = (real)(value + moved);
    low[at] = isfinite(high[at]) ? (real)(value - high[at] + moved) : 0;
  }
}

static void set_center(const gs_batch *batch, const void *vector, gsyrk_type type,
                       const double *shift) {
  WITH_TYPE(type, set_center_as, batch, vector, shift);
}
