/* Pages of up to 8 columns and 8 terms: b stays in registers, and a passes by row after row. */
#pragma once

#include "kernels/cpu/gemm/tiles.h"

enum { TINY = 8 };
#ifdef GS_INTEGER
enum { MOST_TINY_TERMS = 0 }; /* integers are always packed, with gaps */
#else
enum { MOST_TINY_TERMS = TINY };
#endif

/* b must fit in the registers. Rows of half an AVX-512 vector are left to the build for AVX2. */
SPECIALIZED bool has_tiny_kernel(int64_t terms, int64_t columns) {
  int64_t vectors = (columns + LANES - 1) / LANES;
  return terms <= MOST_TINY_TERMS && columns <= TINY && vectors <= 2 && terms * vectors <= SUMS &&
         (GS_VECTOR_BYTES < 64 || columns > LANES / 2);
}

/* Only the bare product of rows without gaps, so that every address is a constant. */
static bool is_tiny(const tiling *t, int64_t columns) {
  return has_tiny_kernel(t->terms, columns) && !t->c && t->alpha == 1 && t->a.column_step == 1 &&
         t->a.row_step == t->terms && t->b.row_step == columns && t->ld_out == columns;
}

SPECIALIZED void multiply_row(tile_shape shape, int terms, const real *a, vec across[TINY][2],
                              real *out) {
  vec sums[2] = {0};
  UNROLLED for (int term = 0; term < terms; term++) EACH_VECTOR(shape) sums[v] =
      add_product(sums[v], splat(a[term]), across[term][v]);
  EACH_VECTOR(shape) store_in(shape, out, v, sums[v]);
}

SPECIALIZED void multiply_pages(int terms, int columns, const tiling *given, int64_t rows,
                                bool cube) {
  const tiling t = *given; /* which stores cannot change */
  int vectors = (columns + LANES - 1) / LANES;
  tile_shape shape = {1, vectors, columns % LANES != 0, columns - (vectors - 1) * LANES};
  fetcher ahead = *t.ahead;
  real *out = t.out;
  for (int64_t batch = 0; batch < t.batches; batch++, out += t.stride_out) {
    fetch_some(&ahead);
    const real *a = t.a.values + t.a.at[batch], *b = t.b.values + t.b.at[batch];
    vec across[TINY][2];
    UNROLLED for (int term = 0; term < terms; term++) EACH_VECTOR(shape) across[term][v] =
        load_in(shape, b + term * columns, v);
    if (cube) {
      UNROLLED for (int row = 0; row < columns; row++)
          multiply_row(shape, terms, a + row * terms, across, out + row * columns);
    } else {
      for (int64_t row = 0; row < rows; row++)
        multiply_row(shape, terms, a + row * terms, across, out + row * columns);
    }
  }
}

SPECIALIZED void multiply_tiny_as(int terms, int columns, const tiling *t, int64_t rows) {
  if (terms == columns && rows == columns)
    multiply_pages(terms, columns, t, rows, true);
  else
    multiply_pages(terms, columns, t, rows, false);
}

typedef void tiny_function(const tiling *t, int64_t rows);

#define DEFINE_TINY(terms, columns)                                                                \
  static void tiny_##terms##_##columns(const tiling *restrict t, int64_t rows) {                   \
    if (has_tiny_kernel(terms, columns)) multiply_tiny_as(terms, columns, t, rows);                \
  }
#define LIST_TINY(terms, columns) [(terms)-1][(columns)-1] = tiny_##terms##_##columns,

/* clang-format off */
#define EACH_TINY(f) UP_TO_8(f, 1) UP_TO_8(f, 2) UP_TO_8(f, 3) UP_TO_8(f, 4) \
                     UP_TO_8(f, 5) UP_TO_8(f, 6) UP_TO_8(f, 7) UP_TO_8(f, 8)

EACH_TINY(DEFINE_TINY)
static tiny_function *const tinies[TINY][TINY] = {EACH_TINY(LIST_TINY)};
/* clang-format on */
