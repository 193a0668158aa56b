/* Writing a batch's eigenvalues in order, its eigenvectors with their signs fixed, and its power.
 */
#pragma once

#include "kernels/cpu/common/rows.h"
#include "kernels/cpu/common/store.h"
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
  return ((const real *)s->vectors)[pair * s->vector_step + row * s->step];
}

/* Writes some rows, of `width` reals, to those of an output from `first` on. */
static inline void write_rows(writer *w, matrix rows, int64_t first, int64_t height, int64_t width,
                              void *out) {
  gs_submatrix some = {{first, first + height}, {0, width}, rows.values, rows.stride};
  w->overflows += store_submatrix(&some, out, w->type, width, false);
}

/* Sets order[k] to the pair with the k-th value. Counting has no branches to mispredict. */
static inline void find_order(const real *values, int64_t count, int16_t *order) {
  for (int64_t pair = 0; pair < count; pair++) {
    real_bits rank = 0;
    for (int64_t at = 0; at < pair; at++) rank += values[at] <= values[pair];
    for (int64_t at = pair + 1; at < count; at++) rank += values[at] < values[pair];
    order[rank] = (int16_t)pair;
  }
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

static void write_vectors(writer *w, const int16_t *pairs, int64_t count, matrix columns) {
  for (int64_t row = 0; row < w->side; row++) {
    real *to = row_at(columns, w->places[row]);
    store(to + round_up_to_simd(count) - SIMD_WIDTH, (vec){0});
    for (int64_t at = 0; at < count; at++)
      to[at] =
          row < w->used && pairs[at] < w->used ? component(w, pairs[at], row) : pairs[at] == row;
  }
  WITH_TYPE(w->type, fix_signs_as, columns, w->side, count);
  write_rows(w, columns, 0, w->side, count, w->to->vectors);
}

/* Replaces each value by its power. Returns false if G has none. */
static bool raise_values(const writer *w) {
  double exponent = w->to->exponent, largest = 0;
  if (exponent < 0 && gs_is_singular_by_count(w->batch)) return false;
  for (int64_t pair = 0; pair < w->used; pair++) largest = fmax(largest, fabs(w->values[pair]));
  double least = gs_power_floor(w->batch->problem, exponent, largest);
  bool whole = exponent == floor(exponent);
  for (int64_t pair = 0; pair < w->used; pair++) {
    real value = w->values[pair];
    w->values[pair] = (real)pow(whole || value > 0 ? value : 0, exponent);
    if (!(value > least) || !isfinite(w->values[pair])) return false;
  }
  return true;
}

/* Sets out = a b, for `height` rows of a, and as many more as make a multiple of four. */
static void set_product(matrix a, matrix b, int64_t height, int64_t terms, int64_t width,
                        matrix out) {
  for (int64_t row = 0; row < round_up_to_quad(height); row++) clear(row_at(out, row), width);
  for (int64_t top = 0; top < height; top += QUAD)
    add_row_product(QUAD,
                    (row_product){.rows = b,
                                  .terms = terms,
                                  .factors = row_at(a, top),
                                  .factor_row_step = a.stride,
                                  .factor_term_step = 1},
                    width, rows_from(out, top));
}

/* Moves a row's values to their places in G, and sets the padding to 0. */
static inline void spread(const writer *w, real *row) {
  if (w->used == w->side) return;
  for (int64_t at = w->used - 1; at >= 0; at--) row[w->places[at]] = row[at];
  for (int64_t at = w->used; at < w->side; at++) row[w->places[at]] = 0;
}

/* The power is `scaled` times `vectors`. */
static void write_applied_power(writer *w, matrix scaled, matrix vectors, matrix scratch) {
  matrix x = take_rows(&scratch, GS_MAX_SIMD_WIDTH), along = scratch;
  for (int64_t top = 0; top < w->to->apply_rows; top += GS_MAX_SIMD_WIDTH) {
    int64_t height = gs_min(w->to->apply_rows - top, GS_MAX_SIMD_WIDTH);
    for (int64_t row = 0; row < round_up_to_quad(height); row++)
      for (int64_t at = 0; at < w->used; at++)
        row_at(x, row)[at] =
            row < height ? ((const real *)w->to->apply)[(top + row) * w->side + w->places[at]] : 0;
    set_product(x, scaled, height, w->used, w->used, along);
    set_product(along, vectors, height, w->used, w->used, x);
    for (int64_t row = 0; row < height; row++) spread(w, row_at(x, row));
    write_rows(w, x, top, height, w->side, w->to->power);
  }
}

static void write_whole_power(writer *w, matrix scaled, matrix vectors, matrix power) {
  set_product(scaled, vectors, w->used, w->used, w->used, power);
  for (int64_t row = 0; row < w->used; row++)
    for (int64_t at = 0; at < row; at++) row_at(power, at)[row] = row_at(power, row)[at];
  for (int64_t row = w->used - 1; w->used < w->side && row >= 0; row--) {
    spread(w, row_at(power, row));
    memmove(row_at(power, w->places[row]), row_at(power, row), w->side * sizeof(real));
  }
  for (int64_t row = w->used; row < w->side; row++) clear(row_at(power, w->places[row]), w->side);
  write_rows(w, power, 0, w->side, w->side, w->to->power);
}

static bool write_power(writer *w, matrix scratch) {
  if (w->batch->count == 0) {
    memset(w->to->power, 0,
           gs_power_rows(w->batch->problem, w->to) * w->side * gs_type_size(w->type));
    return true;
  }
  if (!raise_values(w)) return false;
  matrix scaled = take_rows(&scratch, round_up_to_quad(w->used));
  matrix vectors = take_rows(&scratch, round_up_to_quad(w->used));
  memset(scaled.values, 0, (scratch.values - scaled.values) * sizeof(real));
  for (int64_t pair = 0; pair < w->used; pair++)
    for (int64_t row = 0; row < w->used; row++) {
      real value = row_at(vectors, pair)[row] = component(w, pair, row);
      row_at(scaled, row)[pair] = value * w->values[pair];
    }
  (w->to->apply ? write_applied_power : write_whole_power)(w, scaled, vectors, scratch);
  return true;
}

static bool write_results(const gs_batch *batch, const gs_spectrum *spectrum,
                          const gsyrk_eigh_results *to, void *memory, int64_t *overflows) {
  int64_t side = gs_side(batch->problem), used = gs_used_side(batch);
  int16_t places[GSYRK_MAX_EIGH_SIDE], order[GSYRK_MAX_EIGH_SIDE];
  matrix scratch = {memory, gs_row_stride(side)};
  writer w = {batch, spectrum, to,     batch->problem->out_type,
              side,  used,     places, take_rows(&scratch, 1).values,
              0};
  find_places(batch, side, places);
  for (int64_t pair = 0; pair < side; pair++)
    w.values[pair] = pair < used ? ((const real *)spectrum->values)[pair * spectrum->step] + 0 : 0;
  find_order(w.values, side, order);
  for (int64_t at = 0; at < side; at++) scratch.values[at] = w.values[order[at]];
  write_rows(&w, scratch, 0, 1, side, to->values);
  if (to->vectors) write_vectors(&w, order + to->first_vector, to->vector_count, scratch);
  bool has_power = !to->power || write_power(&w, scratch);
  *overflows += w.overflows;
  return has_power;
}
