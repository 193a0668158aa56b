/* Writing the values and vectors of a whole group at once. At the smallest sides, writing each
 * batch alone takes longer than decomposing it. Both ways give the same bits. */
#pragma once

#include "kernels/cpu/eigh/group.h"
#include "kernels/cpu/eigh/results.h"

/* As find_order, in each SIMD element. */
static inline void find_group_order(const tridiagonal_group *t, vec_mask *order) {
  const vec *values = t->diagonal;
  for (int64_t place = 0; place < t->side; place++) order[place] = (vec_mask){0};
  for (int64_t pair = 1; pair < t->side; pair++) {
    vec_mask rank = {0};
    for (int64_t at = 0; at < pair; at++) rank -= values[at] <= values[pair];
    for (int64_t at = pair + 1; at < t->side; at++) rank -= values[at] < values[pair];
    for (int64_t place = 0; place < t->side; place++)
      order[place] |= (rank == (real_bits)place) & (real_bits)pair;
  }
}

/* Writes some columns of each batch's first `height` rows. `scratch` has room for all of them. */
static int64_t write_columns(const tridiagonal_group *t, const vec *rows, int64_t height,
                             const vec_mask *columns, int64_t width, int64_t count, gsyrk_type type,
                             real *scratch, void *out) {
  for (int64_t row = 0; row < height; row++, rows += t->stride)
    for (int64_t at = 0; at < width; at++)
      for (int64_t batch = 0; batch < count; batch++)
        scratch[(batch * height + row) * width + at] = rows[columns[at][batch]][batch];
  gs_submatrix all = {.rows = {0, 1}, .columns = {0, count * height * width}, .values = scratch};
  return store_submatrix(&all, out, type, all.columns.end, false);
}

static int64_t write_group(const gsyrk_problem *p, int64_t count, const gsyrk_eigh_results *to,
                           void *memory) {
  int64_t side = gs_side(p);
  tridiagonal_group t = lay_out_group((real *)memory + gs_eigh_input_values(side), side);
  vec_mask order[GS_MAX_EIGH_GROUP_SIDE];
  for (int64_t pair = 0; pair < side; pair++) t.diagonal[pair] += 0; /* never -0 */
  find_group_order(&t, order);
  if (to->vectors) {
    fix_signs(p->out_type, (matrix){(real *)t.vectors, t.stride * SIMD_WIDTH}, side,
              side * SIMD_WIDTH);
    write_columns(&t, t.vectors, side, order + to->first_vector, to->vector_count, count,
                  p->out_type, memory, to->vectors);
  }
  return write_columns(&t, t.diagonal, 1, order, side, count, p->out_type, memory, to->values);
}
