/* Register tiles: a few rows by a few vectors of out = alpha a b + beta c, for a run of batches. */
#pragma once

#include "kernels/cpu/gemm/ahead.h"
#include "kernels/cpu/gemm/lanes.h"

/* Registers that hold sums. */
enum { SUMS = GS_VECTOR_BYTES == 64 ? 24 : 12, MOST_VECTORS = 3, MOST_ROWS = 8 };

/* Terms that are added up in registers: the most that keep a part's worst case within the bounds.
 */
enum { PANEL = BY_WIDTH(GS_GEMM_DEPTH / 2, GS_GEMM_DEPTH) };

SPECIALIZED int64_t rows_for(int64_t vectors) {
  return vectors == 1 ? MOST_ROWS : gs_min(MOST_ROWS, vectors == 2 ? SUMS / 2 : SUMS / 3);
}

/* The width, in whole vectors, of the next strip of tiles when so many columns are left. */
SPECIALIZED int64_t strip_width(int64_t columns) {
  int64_t vectors = (int64_t)((uint64_t)(columns + LANES - 1) / LANES);
  return LANES * (vectors == MOST_VECTORS + 1 ? 2 : gs_min(vectors, MOST_VECTORS));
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
  fetcher *ahead; /* takes a step for each panel of each tile of each batch */
} tiling;

/* Where a tile begins, in a run's first batch, and how far it goes. */
typedef struct corner {
  const real *a, *b, *c;
  real *out;
  int64_t terms; /* of one panel, at least 1 */
  int64_t last;  /* lanes in the last vector */
} corner;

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

/* Hides a value's history. The compiler would otherwise keep a pointer for each row of a tile, far
   more than there are registers. */
#define OPAQUE(variable) __asm__("" : "+r"(variable))

/* One index serves all rows of a. It counts up to 0, which spares the loop a comparison. */
SPECIALIZED void sum_panel(tile_shape shape, const tiling *t, const real *a, const real *b,
                           int64_t terms, tile_sums sums) {
  int64_t a_step = t->a.column_step, b_step = t->b.row_step, at = -terms * a_step;
  const real *ends[MOST_ROWS];
  a -= at;
  EACH_ROW(shape) {
    OPAQUE(a);
    ends[row] = a;
    a += t->a.row_step;
    EACH_VECTOR(shape) sums[row][v] = (vec){0};
  }
  do {
    OPAQUE(at);
    vec across[MOST_VECTORS];
    EACH_VECTOR(shape) across[v] = load_in(shape, b, v);
    EACH_ROW(shape) {
      vec factor = splat(ends[row][at]);
      EACH_VECTOR(shape) sums[row][v] = add_product(sums[row][v], factor, across[v]);
    }
    b += b_step;
  } while (at += a_step);
}

SPECIALIZED void scale_sums(tile_shape shape, const tiling *t, const real *c, int64_t batch,
                            tile_sums sums) {
  if (!c) {
    EACH_ROW(shape) EACH_VECTOR(shape) sums[row][v] *= t->alpha;
    return;
  }
  c += batch * t->stride_c;
  EACH_ROW(shape) {
    OPAQUE(c);
    EACH_VECTOR(shape)
    sums[row][v] = combine(t->alpha, sums[row][v], t->beta, load_in(shape, c, v));
    c += t->ldc;
  }
}

/* A large page's rows lie too far apart for the processor to foresee them. */
SPECIALIZED void fetch_results(tile_shape shape, const real *out, int64_t ld_out) {
  EACH_ROW(shape) {
    OPAQUE(out);
    EACH_VECTOR(shape) __builtin_prefetch(out + v * LANES, 1);
    __builtin_prefetch(out + shape.vectors * LANES - 1, 1);
    out += ld_out;
  }
}

SPECIALIZED void multiply_tile(tile_shape shape, const tiling *restrict t,
                               const corner *restrict at) {
  bool bare = !at->c && t->alpha == 1;
  for (int64_t batch = 0; batch < t->batches; batch++) {
    if (t->ahead->lines) fetch_for_tile(t->ahead);
    if (at->terms >= PANEL / 2) fetch_results(shape, at->out + batch * t->stride_out, t->ld_out);
    tile_sums sums;
    sum_panel(shape, t, at->a + t->a.at[batch], at->b + t->b.at[batch], at->terms, sums);
    if (!bare) scale_sums(shape, t, at->c, batch, sums);
    real *out = at->out + batch * t->stride_out;
    int64_t ld_out = t->ld_out;
    EACH_ROW(shape) {
      OPAQUE(out);
      EACH_VECTOR(shape) store_in(shape, out, v, sums[row][v]);
      out += ld_out;
    }
  }
}

typedef void tile_function(const tiling *t, const corner *at);

/* Shapes that need more than SUMS registers are never asked for, and compile to nothing. */
#define TILE_NAME(rows, vectors, ragged) tile_##rows##_##vectors##_##ragged
#define DEFINE_TILE(rows, vectors, ragged)                                                         \
  static void TILE_NAME(rows, vectors, ragged)(const tiling *restrict t,                           \
                                               const corner *restrict at) {                        \
    if ((rows) * (vectors) <= SUMS)                                                                \
      multiply_tile((tile_shape){rows, vectors, ragged, at->last}, t, at);                         \
  }
#define LIST_TILE(rows, vectors, ragged)                                                           \
  [ragged][(vectors)-1][(rows)-1] = TILE_NAME(rows, vectors, ragged),

/* clang-format off */
#define UP_TO_8(f, ...) f(1, __VA_ARGS__) f(2, __VA_ARGS__) f(3, __VA_ARGS__) f(4, __VA_ARGS__) \
                            f(5, __VA_ARGS__) f(6, __VA_ARGS__) f(7, __VA_ARGS__) f(8, __VA_ARGS__)
#define EACH_WIDTH(f, ragged) UP_TO_8(f, 1, ragged) UP_TO_8(f, 2, ragged) UP_TO_8(f, 3, ragged)
#define EACH_TILE(f) EACH_WIDTH(f, 0) EACH_WIDTH(f, 1)

EACH_TILE(DEFINE_TILE)
static tile_function *const tiles[2][MOST_VECTORS][MOST_ROWS] = {EACH_TILE(LIST_TILE)};
/* clang-format on */

/* The tiling of the terms that follow a first panel: they add to what it has written. */
static tiling continued(tiling t) {
  t.beta = 1;
  t.c = t.out;
  t.ldc = t.ld_out;
  t.stride_c = t.stride_out;
  return t;
}

/* The strip of out that starts at column `left`. t->b starts at that column too. */
static void multiply_strip(const tiling *t, int64_t rows, int64_t left, int64_t columns) {
  int64_t vectors = strip_width(columns) / LANES, last = columns - (vectors - 1) * LANES;
  tile_function *const *by_height = tiles[last < LANES][vectors - 1];
  tiling later;
  if (t->terms > PANEL) later = continued(*t);
  for (int64_t top = 0, most = rows_for(vectors), height; top < rows; top += height) {
    height = tile_height(rows - top, most);
    corner at = {t->a.values + top * t->a.row_step,
                 t->b.values,
                 t->c ? t->c + top * t->ldc + left : NULL,
                 t->out + top * t->ld_out + left,
                 gs_min(t->terms, PANEL),
                 last};
    by_height[height - 1](t, &at);
    for (int64_t term = PANEL; term < t->terms; term += PANEL) {
      at.a += PANEL * t->a.column_step;
      at.b += PANEL * t->b.row_step;
      at.c = at.out;
      at.terms = gs_min(t->terms - term, PANEL);
      by_height[height - 1](&later, &at);
    }
  }
}

static int64_t count_tiles(int64_t rows, int64_t columns) {
  int64_t count = 0;
  for (int64_t width; columns > 0; columns -= width) {
    width = strip_width(columns);
    count += gs_ceil_div(rows, rows_for(width / LANES));
  }
  return count;
}
