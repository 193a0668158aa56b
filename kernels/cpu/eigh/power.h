/* Writing a batch's power, V f(D) V', or some rows times it. */
#pragma once

#include "kernels/cpu/eigh/results.h"
#include "kernels/cpu/eigh/strips.h"
#include "kernels/interrupt.h"

/* Replaces each value by its power. Returns false if G has none. */
static bool raise_values(const writer *w) {
  double exponent = w->to->exponent, largest = 0;
  if (exponent < 0 && gs_is_singular_by_count(w->batch)) return false;
  for (int64_t pair = 0; pair < w->used; pair++)
    if (ABSOLUTE(w->values[pair]) > largest) largest = ABSOLUTE(w->values[pair]);
  double least = gs_power_floor(w->batch->problem, exponent, largest);
  bool whole = exponent == floor(exponent);
  for (int64_t pair = 0; pair < w->used; pair++) {
    real value = w->values[pair];
    w->values[pair] = (real)pow(whole || value > 0 ? value : 0, exponent);
    if (!(value > least) || !isfinite(w->values[pair])) return false;
  }
  return true;
}

/* Sets out = a b, for `height` rows of a and a square b; if `lower`, only its lower triangle. */
static void set_product(matrix a, int64_t height, matrix b, int64_t side, bool lower, matrix out) {
  for (int64_t left = 0; left < side; left += STRIP_WIDTH) {
    if (lower && left > 0 && gs_interrupted()) return;
    multiply_strip(a, (gs_range){lower ? left : 0, height}, columns_from(b, left),
                   (gs_range){0, side}, side - left, columns_from(out, left));
  }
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
    if (top > 0 && gs_interrupted()) return;
    int64_t height = gs_min(w->to->apply_rows - top, GS_MAX_SIMD_WIDTH);
    for (int64_t row = 0; row < gs_round_up(height, TILE_ROWS); row++)
      for (int64_t at = 0; at < w->used; at++)
        row_at(x, row)[at] =
            row < height ? ((const real *)w->to->apply)[(top + row) * w->side + w->places[at]] : 0;
    set_product(x, height, scaled, w->used, false, along);
    set_product(along, height, vectors, w->used, false, x);
    for (int64_t row = 0; row < height; row++) spread(w, row_at(x, row));
    write_rows(w, x, top, height, w->side, w->to->power);
  }
}

static void write_whole_power(writer *w, matrix scaled, matrix vectors, matrix power) {
  set_product(scaled, w->used, vectors, w->used, true, power);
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
  matrix scaled = take_rows(&scratch, gs_round_up(w->used, TILE_ROWS));
  matrix vectors = take_rows(&scratch, w->used);
  memset(scaled.values, 0, (scratch.values - scaled.values) * sizeof(real));
  for (int64_t pair = 0; pair < w->used; pair++)
    for (int64_t row = 0; row < w->used; row++) {
      real value = row_at(vectors, pair)[row] = component(w, pair, row);
      row_at(scaled, row)[pair] = value * w->values[pair];
    }
  (w->to->apply ? write_applied_power : write_whole_power)(w, scaled, vectors, scratch);
  return true;
}
