/* Register tiles: a few rows by a few vectors of out = alpha a b + beta c, for a run of batches. */
#pragma once

#include "kernels/cpu/gemm/kernels.h"
#include "kernels/cpu/gemm/lanes.h"

/* Registers that hold sums, and the vectors across a tile that has the choice. */
enum { SUMS = GS_VECTOR_BYTES == 64 ? 24 : 12, USUAL_VECTORS = GS_VECTOR_BYTES == 64 ? 3 : 2 };
enum { MOST_VECTORS = 3, MOST_ROWS = 8 };

SPECIALIZED int64_t rows_for(int64_t vectors) {
  return vectors == 1 ? MOST_ROWS : gs_min(MOST_ROWS, vectors == 2 ? SUMS / 2 : SUMS / 3);
}

/* The width, in whole vectors, of the next strip of tiles when so many columns are left. */
SPECIALIZED int64_t strip_width(int64_t columns) {
  int64_t vectors = (int64_t)((uint64_t)(columns + LANES - 1) / LANES);
  return LANES * (vectors <= MOST_VECTORS ? vectors : vectors == 4 ? 2 : USUAL_VECTORS);
}

/* Likewise its height. A tile of one or two rows would wait for its own sums. */
SPECIALIZED int64_t tile_height(int64_t rows, int64_t most) {
  return rows <= most ? rows : rows < 2 * most ? (rows + 1) / 2 : most;
}

/* Batch l's element (row, column) is values[at[l] + row * row_step + column * column_step]. */
typedef struct operand {
  const real *values;
  const int64_t *at;
  int64_t row_step, column_step; /* the latter is 1 for b */
} operand;

/* What a product's tiles have in common. */
typedef struct tiling {
  operand a, b;
  int64_t batches, terms;
  real alpha, beta;
  const real *c; /* null if it is not to be read */
  real *out;
  int64_t ldc, stride_c, ld_out, stride_out;
} tiling;

/* The constants that a tile is compiled for. */
typedef struct tile_shape {
  int rows, vectors;
  bool ragged; /* the last vector has only `last` lanes */
  int64_t last;
} tile_shape;

typedef vec tile_sums[MOST_ROWS][MOST_VECTORS];

#define EACH_ROW(shape) UNROLLED for (int row = 0; row < (shape).rows; row++)
#define EACH_VECTOR(shape) UNROLLED for (int v = 0; v < (shape).vectors; v++)

SPECIALIZED vec load_in(tile_shape shape, const real *row, int v) {
  const real *from = row + v * LANES;
  return shape.ragged && v == shape.vectors - 1 ? load_first(from, shape.last) : load(from);
}

SPECIALIZED void store_in(tile_shape shape, real *row, int v, vec values) {
  if (shape.ragged && v == shape.vectors - 1)
    store_first(row + v * LANES, values, shape.last);
  else
    store(row + v * LANES, values);
}

SPECIALIZED void sum_panel(tile_shape shape, const tiling *t, const real *a, const real *b,
                           int64_t terms, tile_sums sums) {
  EACH_ROW(shape) EACH_VECTOR(shape) sums[row][v] = (vec){0};
  for (; terms > 0; terms--, a += t->a.column_step, b += t->b.row_step) {
    vec across[MOST_VECTORS];
    EACH_VECTOR(shape) across[v] = load_in(shape, b, v);
    EACH_ROW(shape) {
      vec down = splat(a[row * t->a.row_step]);
      EACH_VECTOR(shape) sums[row][v] = add_product(sums[row][v], down, across[v]);
    }
  }
}

SPECIALIZED void multiply_tile(tile_shape shape, const tiling *t, int64_t top, int64_t left) {
  for (int64_t batch = 0; batch < t->batches; batch++) {
    const real *a = t->a.values + t->a.at[batch] + top * t->a.row_step;
    const real *b = t->b.values + t->b.at[batch];
    const real *c = t->c ? t->c + batch * t->stride_c + top * t->ldc + left : NULL;
    real *out = t->out + batch * t->stride_out + top * t->ld_out + left, beta = t->beta;
    for (int64_t terms = t->terms, ldc = t->ldc;; terms -= GS_PANEL_TERMS) {
      tile_sums sums;
      sum_panel(shape, t, a, b, gs_min(terms, GS_PANEL_TERMS), sums);
      if (c) {
        EACH_ROW(shape)
        EACH_VECTOR(shape) sums[row][v] =
            combine(t->alpha, sums[row][v], beta, load_in(shape, c + row * ldc, v));
      } else if (t->alpha != 1) {
        EACH_ROW(shape) EACH_VECTOR(shape) sums[row][v] *= t->alpha;
      }
      int64_t ld_out = t->ld_out;
      EACH_ROW(shape) EACH_VECTOR(shape) store_in(shape, out + row * ld_out, v, sums[row][v]);
      if (terms <= GS_PANEL_TERMS) break;
      a += GS_PANEL_TERMS * t->a.column_step;
      b += GS_PANEL_TERMS * t->b.row_step;
      c = out, ldc = ld_out, beta = 1; /* later panels add to the first */
    }
  }
}

typedef void tile_function(const tiling *t, int64_t top, int64_t left, int64_t last);

/* Shapes that need more than SUMS registers are never asked for, and compile to nothing. */
#define TILE_NAME(rows, vectors, ragged) tile_##rows##_##vectors##_##ragged
#define DEFINE_TILE(rows, vectors, ragged)                                                         \
  static void TILE_NAME(rows, vectors, ragged)(const tiling *t, int64_t top, int64_t left,         \
                                               int64_t last) {                                     \
    if ((rows) * (vectors) <= SUMS)                                                                \
      multiply_tile((tile_shape){rows, vectors, ragged, last}, t, top, left);                      \
  }
#define LIST_TILE(rows, vectors, ragged)                                                           \
  [ragged][(vectors)-1][(rows)-1] = TILE_NAME(rows, vectors, ragged),

/* clang-format off */
#define EACH_HEIGHT(f, ...) f(1, __VA_ARGS__) f(2, __VA_ARGS__) f(3, __VA_ARGS__) f(4, __VA_ARGS__) \
                            f(5, __VA_ARGS__) f(6, __VA_ARGS__) f(7, __VA_ARGS__) f(8, __VA_ARGS__)
#define EACH_WIDTH(f, ragged) EACH_HEIGHT(f, 1, ragged) EACH_HEIGHT(f, 2, ragged) EACH_HEIGHT(f, 3, ragged)
#define EACH_TILE(f) EACH_WIDTH(f, 0) EACH_WIDTH(f, 1)

EACH_TILE(DEFINE_TILE)
static tile_function *const tiles[2][MOST_VECTORS][MOST_ROWS] = {EACH_TILE(LIST_TILE)};
/* clang-format on */

/* The strip of out that starts at column `left`. t->b starts at that column too. */
static void multiply_strip(const tiling *t, int64_t rows, int64_t left, int64_t columns) {
  int64_t vectors = strip_width(columns) / LANES, last = columns - (vectors - 1) * LANES;
  tile_function *const *by_height = tiles[last < LANES][vectors - 1];
  for (int64_t top = 0, most = rows_for(vectors), height; top < rows; top += height) {
    height = tile_height(rows - top, most);
    by_height[height - 1](t, top, left, last);
  }
}
