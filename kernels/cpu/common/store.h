/* Rounding a submatrix of reals into the output. */
#pragma once

#include "kernels/cpu/common/batch.h"
#include "kernels/cpu/common/convert.h"

static inline real *row_of(const gs_submatrix *submatrix, int64_t row) {
  return (real *)submatrix->values + row * submatrix->stride;
}

/* How many values of a row lie on or below the diagonal. */
static inline int64_t lower_width(const gs_submatrix *submatrix, int64_t row) {
  return gs_on_diagonal(submatrix) ? row + 1 : gs_count(submatrix->columns);
}

/* Stores a row, and may overwrite what follows it up to `limit`. Returns the count of overflows in
   each element, negated. */
SPECIALIZED vec_mask store_row_as(gsyrk_type type, const real *values, int64_t count, char *out,
                                  const char *limit) {
  int64_t size = gs_type_size(type);
  vec_mask overflows = {0};
  for (int64_t at = 0; at < count; at += SIMD_WIDTH, out += SIMD_WIDTH * size) {
    vec some = load(values + at);
    overflows += overflows_as(type, some) & first_elements(count - at);
    if (limit - out >= SIMD_WIDTH * size) {
      store_as(type, out, some);
    } else {
      stored_vec last;
      store_as(type, &last, some);
      memcpy(out, &last, (count - at) * size);
    }
  }
  return overflows;
}

SPECIALIZED int64_t store_submatrix_as(gsyrk_type type, const gs_submatrix *submatrix, char *out,
                                       int64_t side, bool packed) {
  int64_t size = gs_type_size(type), end = submatrix->rows.end;
  /* Where the rows are adjacent in the output, a row may store past its end, since the next row
     overwrites that. */
  bool contiguous = gs_count(submatrix->columns) == side;
  const char *submatrix_end = out + (packed ? gs_triangle(end) : end * side) * size;
  vec_mask overflows = {0};
  for (int64_t row = submatrix->rows.begin; row < end; row++) {
    int64_t local = row - submatrix->rows.begin;
    int64_t count = packed ? lower_width(submatrix, local) : gs_count(submatrix->columns);
    char *to = out + ((packed ? gs_triangle(row) : row * side) + submatrix->columns.begin) * size;
    overflows += store_row_as(type, row_of(submatrix, local), count, to,
                              contiguous ? submatrix_end : to + count * size);
  }
  int64_t total = 0;
  for (int element = 0; element < SIMD_WIDTH; element++) total -= overflows[element];
  return total;
}

static int64_t store_submatrix(const gs_submatrix *submatrix, void *out, gsyrk_type type,
                               int64_t side, bool packed) {
  return WITH_TYPE(type, store_submatrix_as, submatrix, out, side, packed);
}
