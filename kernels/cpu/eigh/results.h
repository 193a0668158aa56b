/* The places of a batch's padding, and writing its eigenvectors with their signs fixed. */
#pragma once

#include "kernels/cpu/common/store.h"
#include "kernels/cpu/eigh/elements.h"
#include "kernels/cpu/eigh/kernels.h"

/* A batch's decomposition, and where its results go. */
typedef struct writer {
  const gs_batch *batch;
  const gs_spectrum *spectrum;
  const gsyrk_eigh_results *to;
  gsyrk_type type;
  int64_t side, used; /* G's rows, and those that are not padding */
  /* For each row of the decomposed matrix, followed by the padding: its row in G. */
  const int16_t *places;
  real *values; /* in the spectrum's order, followed by the padding's zeros */
  int64_t overflows;
} writer;

static inline void find_places(const gs_batch *batch, int64_t side, int16_t *places) {
  int64_t used = gs_used_side(batch), kept = 0, padding = used;
  for (int64_t row = 0; row < side; row++)
    places[used < side && gs_is_padding(batch, row) ? padding++ : kept++] = (int16_t)row;
}

static void move_padding_last(const gs_batch *batch, const gs_submatrix *gram) {
  int16_t places[GSYRK_MAX_EIGH_SIDE] = {0};
  matrix g = {gram->values, gram->stride};
  int64_t side = gs_count(gram->rows), used = gs_used_side(batch);
  find_places(batch, side, places);
  for (int64_t row = 0; row < used; row++)
    for (int64_t at = 0; places[row] != row && at <= row; at++)
      row_at(g, row)[at] = row_at(g, places[row])[places[at]];
  for (int64_t row = used; row < side; row++) memset(row_at(g, row), 0, (row + 1) * sizeof(real));
}

static inline real component(const writer *w, int64_t pair, int64_t row) {
  const gs_spectrum *s = w->spectrum;
  return ((const real *)s->vectors)[pair * s->pair_step + row * s->component_step];
}

/* Writes some rows, of `width` reals, to those of an output from `first` on. */
static inline void write_rows(writer *w, matrix rows, int64_t first, int64_t height, int64_t width,
                              void *out) {
  gs_submatrix some = {{first, first + height}, {0, width}, rows.values, rows.stride};
  w->overflows += store_submatrix(&some, out, w->type, width, false);
}

/* Makes each column's first component of the largest magnitude positive, as it will be written. */
SPECIALIZED void fix_signs_as(gsyrk_type type, matrix columns, int64_t height, int64_t width) {
  for (int64_t at = 0; at < width; at += SIMD_WIDTH) {
    vec largest = {0};
    for (int64_t row = 0; row < height; row++) {
      stored_vec rounded;
      store_as(type, &rounded, load(row_at(columns, row) + at));
      vec values = load_as(type, &rounded);
      largest = blend(magnitude_of(values) > magnitude_of(largest), values, largest);
    }
    for (int64_t row = 0; row < height; row++) {
      vec values = load(row_at(columns, row) + at);
      store(row_at(columns, row) + at, blend(largest < 0, -values, values) + 0); /* never -0 */
    }
  }
}

static void fix_signs(gsyrk_type type, matrix columns, int64_t height, int64_t width) {
  WITH_TYPE(type, fix_signs_as, columns, height, width);
}

static void write_vectors(writer *w, const int16_t *pairs, int64_t count, matrix columns) {
  for (int64_t row = 0; row < w->side; row++) {
    real *to = row_at(columns, w->places[row]);
    store(to + round_up_to_simd(count) - SIMD_WIDTH, (vec){0});
    for (int64_t at = 0; at < count; at++)
      to[at] =
          row < w->used && pairs[at] < w->used ? component(w, pairs[at], row) : pairs[at] == row;
  }
  fix_signs(w->type, columns, w->side, count);
  write_rows(w, columns, 0, w->side, count, w->to->vectors);
}
