/* A group's solutions for several responses, its inverses and its determinants. */
#pragma once

#include "kernels/cpu/solve/group_cholesky.h"
#include "kernels/cpu/solve/many_rows.h"

/* Solves for the b in the last row, which is 0 before `first`. Returns a mask of the batches whose
   x is finite. */
static vec_mask solve_last_row(int64_t side, int64_t first, group_row *g) {
  vec *y = g[side];
  for (int64_t row = first + 1; row < side; row++) {
    vec rest = y[row];
    for (int64_t at = first; at < row; at++) rest -= g[row][at] * y[at];
    y[row] = rest;
  }
  return substitute_group(side, g);
}

/* Each solve gives a row as far as the diagonal, and the same numbers for the column. */
static vec_mask invert_group(const gs_group *group, int64_t side, group_row *g) {
  group_row *inverse = g + side + 1;
  vec_mask all = ~(vec_mask){0}, finite = all;
  for (int64_t row = 0; row < side; row++) {
    for (int64_t at = 0; at < side; at++) g[side][at] = (vec){0} + (real)(at == row);
    finite &= solve_last_row(side, row, g);
    for (int64_t at = 0; at <= row; at++) inverse[row][at] = inverse[at][row] = g[side][at];
  }
  for (int64_t row = 0; row < side; row++)
    write_to_slots(group, row * GS_MAX_GROUP_SIDE, side, inverse[row], all);
  return finite;
}

static uint32_t solve_group_further(const gs_group *group, const gsyrk_solve_results *wanted,
                                    void *scratch) {
  int64_t side = gs_side(group->problem);
  group_row *g = scratch;
  vec_mask solved = factor_slots(group, side, g);
  for (int64_t response = 0; response < group->problem->responses; response++) {
    if (response) interleave_b(group, response, side, g[side]);
    solved &= response ? solve_last_row(side, 0, g) : substitute_group(side, g);
    write_to_slots(group, GS_SLOT_B + response * GS_MAX_GROUP_SIDE, side, g[side], solved);
  }
  if (wanted->inverse) solved &= invert_group(group, side, g);
  uint32_t bits = 0;
  for (int element = 0; element < SIMD_WIDTH; element++) {
    bits |= (uint32_t)(solved[element] & 1) << element;
    if (!solved[element] || !wanted->logdet) continue;
    int64_t diagonal_step = (sizeof(group_row) + sizeof(vec)) / sizeof(real);
    slot_of(group, element)[GS_SLOT_LOGDET] =
        (real)negated_log_of_product((real *)g + element, side, diagonal_step);
  }
  return bits;
}
