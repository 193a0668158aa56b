/* Solving a group of small systems, with one batch in each SIMD element.
 *
 * Every element goes through the same operations and none reads another, so a batch's bits do not
 * depend on its neighbours or its place.
 */
#pragma once

#include "kernels/cpu/solve/cholesky.h"
#include "kernels/cpu/solve/entries.h"
#include "kernels/cpu/solve/group_factors.h"

static inline real *slot_of(const gs_group *group, int64_t element) {
  return (real *)group->slots + element * GS_SLOT_VALUES;
}

/* Transposes the first values of one row of all the slots. */
static void interleave_row(const gs_group *group, int64_t row, int64_t width, vec *to) {
  const real *from = slot_of(group, 0) + row * GS_MAX_GROUP_SIDE;
  for (int64_t at = 0; at < width; at += SIMD_WIDTH) {
    vec square[SIMD_WIDTH];
    UNROLLED for (int64_t element = 0; element < SIMD_WIDTH; element++) square[element] =
        load(from + element * GS_SLOT_VALUES + at);
    transpose(square);
    UNROLLED for (int column = 0; column < SIMD_WIDTH; column++) to[at + column] = square[column];
  }
}

static inline vec divisors_of(const gs_group *group) { return load_as(GSYRK_F64, group->divisors); }

static inline void interleave_b(const gs_group *group, int64_t response, int64_t side, vec *b) {
  interleave_row(group, GS_MAX_GROUP_SIDE + response, side, b);
  if (!group->problem->response || !group->problem->divisor) return;
  for (int64_t at = 0; at < side; at++) b[at] /= divisors_of(group);
}

/* Fills in S and b. `unknowns` is the side of each batch's own system, and the rest is zeroed. */
static inline void set_up_sums(const gs_group *group, int64_t side, vec_mask unknowns,
                               group_row *g) {
  const gsyrk_problem *p = group->problem;
  const real *base = p->base;
  int64_t fewest = side;
  for (int element = 0; element < SIMD_WIDTH; element++) fewest = gs_min(fewest, unknowns[element]);
  vec divisors = divisors_of(group);
  for (int64_t element = 0; p->prior && element < gs_count(group->batches); element++) {
    const real *prior = (const real *)p->prior + (group->batches.begin + element) * side;
    real *b = slot_of(group, element) + GS_SLOT_B;
    for (int64_t at = 0; at < side; at++) b[at] += prior[at];
  }
  interleave_b(group, 0, side, g[side]);
  for (int64_t row = 0; row < side; row++) {
    vec *values = g[row];
    interleave_row(group, row, row + 1, values);
    for (int64_t at = 0; p->divisor && at <= row; at++) values[at] /= divisors;
    for (int64_t at = 0; base && at <= row; at++) values[at] += base[row * side + at];
    if (row < fewest) continue;
    vec_mask used = unknowns > (real_bits)row;
    for (int64_t at = 0; at <= row; at++) values[at] = masked(used, values[at]);
    g[side][row] = masked(used, g[side][row]);
  }
}

/* Adds the ridges. A row past a batch's own side becomes the equation 1 x = 0. */
static inline void finish_diagonal(const gs_group *group, int64_t side, vec_mask unknowns,
                                   group_row *g) {
  const gsyrk_problem *p = group->problem;
  vec ridges = (vec){0} + (real)p->ridge;
  if (gs_ridge_varies(p)) {
    vec_f64 traces = {0};
    for (int64_t row = 0; row < side; row++) traces += CONVERT(g[row][row], vec_f64);
    for (int64_t element = 0; element < gs_count(group->batches); element++)
      ridges[element] = (real)gs_ridge(p, group->batches.begin + element, traces[element]);
  }
  for (int64_t row = 0; row < side; row++)
    g[row][row] = blend(unknowns > (real_bits)row, g[row][row] + ridges, (vec){0} + 1);
}

static void write_to_slots(const gs_group *group, int64_t place, int64_t side, const vec *x,
                           vec_mask solved) {
  for (int64_t at = 0; at < side; at += SIMD_WIDTH) {
    vec square[SIMD_WIDTH];
    UNROLLED for (int row = 0; row < SIMD_WIDTH; row++) square[row] = masked(solved, x[at + row]);
    transpose(square);
    UNROLLED for (int element = 0; element < SIMD_WIDTH; element++)
        store(slot_of(group, element) + place + at, square[element]);
  }
}

/* Sets up and factors the systems, and solves L y = b. Returns a mask of the definite ones. */
static vec_mask factor_slots(const gs_group *group, int64_t side, group_row *g) {
  bool inner = group->problem->form == GSYRK_INNER;
  vec_mask unknowns = {0};
  for (int element = 0; element < SIMD_WIDTH; element++)
    unknowns[element] =
        (real_bits)(inner || group->counts[element] <= 0 ? group->counts[element] : side);
  set_up_sums(group, side, unknowns, g);
  finish_diagonal(group, side, unknowns, g);
  return factor_group(side, g) & (unknowns > 0);
}

static uint32_t solve_group(const gs_group *group, void *scratch) {
  const gsyrk_problem *p = group->problem;
  bool inner = p->form == GSYRK_INNER;
  int64_t side = gs_side(p);
  group_row *g = scratch;
  vec_mask solved = factor_slots(group, side, g);
  solved &= substitute_group(side, g);
  write_to_slots(group, 0, side, g[side], solved);
  uint32_t bits = 0;
  for (int element = 0; element < SIMD_WIDTH; element++) {
    bits |= (uint32_t)(solved[element] & 1) << element;
    if (!inner || !solved[element] || group->counts[element] == side) continue;
    gs_batch batch = {.problem = p, .count = group->counts[element]};
    gs_batch_entries(p, group->batches.begin + element, &batch.entries);
    spread_over_padding(&batch, slot_of(group, element));
  }
  return bits;
}
