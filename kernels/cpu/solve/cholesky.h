/* Cholesky's method without square roots: G = N' D N, with N unit lower triangular.
 *
 * It works from the last row up, four rows at a time. That way every step adds whole rows of the
 * lower triangle to others, which suits SIMD and needs no transposed copy of G. The "diagonal tile"
 * of four rows is the 4 by 4 square where they meet the diagonal.
 */
#pragma once

#include "kernels/cpu/common/rows.h"

typedef struct cholesky {
  int64_t side;
  /* G's lower triangle. Once factored: D N left of the diagonal tiles, padded with zeros. */
  matrix rows;
  quad *diagonal_tiles; /* each row of N within its diagonal tile */
  real *reciprocals;    /* of D */
  quad *multipliers;    /* scratch, for each row */
} cholesky;

/* Prepares to factor `rows`, and takes nine rows of the scratch for that. */
static inline cholesky lay_out_factors(matrix rows, int64_t side, matrix *scratch) {
  cholesky f = {.side = side, .rows = rows};
  f.diagonal_tiles = (quad *)take_rows(scratch, QUAD).values;
  f.reciprocals = take_rows(scratch, 1).values;
  f.multipliers = (quad *)take_rows(scratch, QUAD).values;
  return f;
}

/* Appends rows of the identity, up to a multiple of four. */
static inline void pad_with_identity(const cholesky *f) {
  for (int64_t row = f->side; row < round_up_to_quad(f->side); row++) {
    clear(row_at(f->rows, row), row + 1);
    row_at(f->rows, row)[row] = 1;
  }
}

/* Updates the four rows from `top` with a panel of the rows below them, which are already factored.
 */
static inline void subtract_later_rows(const cholesky *f, int64_t top, gs_range later) {
  if (gs_count(later) <= 0) return;
  for (int64_t row = later.begin; row < later.end; row++)
    f->multipliers[row] = *(quad *)(row_at(f->rows, row) + top) * -f->reciprocals[row];
  row_product product = {.rows = f->rows,
                         .factors = (real *)f->multipliers,
                         .factor_row_step = 1,
                         .factor_term_step = QUAD};
  add_product_panel(QUAD, &product, later, top + QUAD, rows_from(f->rows, top));
}

/* Returns whether each of the four pivots exceeds its element of `least`. A NaN does not. */
static inline bool factor_diagonal_tile(const cholesky *f, int64_t top, quad least) {
  quad tile[QUAD];
  UNROLLED for (int row = 0; row < QUAD; row++) tile[row] =
      *(quad *)(row_at(f->rows, top + row) + top);
  bool definite = true;
  UNROLLED for (int row = QUAD - 1; row >= 0; row--) {
    real pivot = tile[row][row], reciprocal = 1 / pivot;
    definite &= pivot > least[row];
    quad unit = tile[row] * reciprocal;
    UNROLLED for (int above = 0; above < row; above++) tile[above] -= tile[row][above] * unit;
    f->reciprocals[top + row] = reciprocal;
    f->diagonal_tiles[top + row] = unit;
  }
  return definite;
}

/* Applies the row operations of a diagonal tile to the rest of its four rows. */
static inline void update_left_of_tile(const cholesky *f, int64_t top) {
  matrix four_rows = rows_from(f->rows, top);
  quad tile[QUAD];
  memcpy(tile, f->diagonal_tiles + top, sizeof tile);
  for (int64_t at = round_up_to_simd(top) - SIMD_WIDTH; at >= 0; at -= SIMD_WIDTH) {
    vec_mask kept = first_elements(top - at);
    vec values[QUAD];
    UNROLLED for (int row = QUAD - 1; row >= 0; row--) {
      values[row] = (vec)((vec_mask)load(row_at(four_rows, row) + at) & kept);
      UNROLLED for (int below = QUAD - 1; below > row; below--) values[row] -=
          tile[below][row] * values[below];
      store(row_at(four_rows, row) + at, values[row]);
    }
  }
}

static inline real pivot_floor(void) { return (real)gs_pivot_floor(REAL_TYPE); }

/* Factors a panel of rows. Each panel below it stays in the cache while it updates all of them. */
static inline bool factor_panel(const cholesky *f, gs_range panel) {
  quad least[GS_PANEL_TERMS / QUAD];
  for (int64_t row = panel.begin; row < panel.end; row++)
    ((real *)least)[row - panel.begin] = row_at(f->rows, row)[row] * pivot_floor();
  for (int64_t first = panel.end; first < f->side; first += GS_PANEL_TERMS)
    for (int64_t top = panel.begin; top < panel.end; top += QUAD)
      subtract_later_rows(f, top, gs_subrange((gs_range){0, f->side}, first, GS_PANEL_TERMS));
  for (int64_t top = panel.end - QUAD; top >= panel.begin; top -= QUAD) {
    subtract_later_rows(f, top, (gs_range){top + QUAD, gs_min(panel.end, f->side)});
    if (!factor_diagonal_tile(f, top, least[(top - panel.begin) / QUAD])) return false;
    update_left_of_tile(f, top);
  }
  return true;
}

/* Factors the matrix. Returns false unless it is finite, and positive definite beyond rounding. */
static bool factor(const cholesky *f) {
  pad_with_identity(f);
  gs_range rows = {0, round_up_to_quad(f->side)};
  for (int64_t top = (rows.end - 1) & -GS_PANEL_TERMS; top >= 0; top -= GS_PANEL_TERMS)
    if (!factor_panel(f, gs_subrange(rows, top, GS_PANEL_TERMS))) return false;
  return true;
}

/* Finds a panel's values of v, and subtracts their terms from b. Left of the panel that takes one
   addition to each value, so that b is not the start of a sum as long as the side. */
static inline void eliminate_panel(const cholesky *f, gs_range panel, real *b, real *v) {
  real all_negated[GS_PANEL_TERMS];
  for (int64_t top = panel.end - QUAD; top >= panel.begin; top -= QUAD) {
    real rest[QUAD], *negated = all_negated + (top - panel.begin);
    UNROLLED for (int row = QUAD - 1; row >= 0; row--) {
      rest[row] = b[top + row];
      UNROLLED for (int below = QUAD - 1; below > row; below--) rest[row] -=
          f->diagonal_tiles[top + below][row] * rest[below];
      v[top + row] = rest[row] * f->reciprocals[top + row];
      negated[row] = -v[top + row];
    }
    matrix four_rows = {row_at(f->rows, top) + panel.begin, f->rows.stride};
    add_rows(four_rows, QUAD, negated, top - panel.begin, b + panel.begin);
  }
  add_rows(rows_from(f->rows, panel.begin), gs_count(panel), all_negated, panel.begin, b);
}

/* Solves N' D v = b, where b is zero from `count` on. Overwrites b. */
static void eliminate(const cholesky *f, int64_t count, real *b, real *v) {
  gs_range rows = {0, round_up_to_quad(count)};
  for (int64_t top = (rows.end - 1) & -GS_PANEL_TERMS; top >= 0; top -= GS_PANEL_TERMS)
    eliminate_panel(f, gs_subrange(rows, top, GS_PANEL_TERMS), b, v);
}

/* Solves N x = v. Beforehand, x must be finite up to a whole SIMD vector. */
static void substitute(const cholesky *f, const real *v, real *x) {
  for (int64_t top = 0; top < f->side; top += QUAD) {
    quad known = dot_four_rows(rows_from(f->rows, top), x, top);
    quad rest = *(const quad *)(v + top) - known * *(quad *)(f->reciprocals + top);
    real found[QUAD];
    UNROLLED for (int row = 0; row < QUAD; row++) {
      found[row] = rest[row];
      UNROLLED for (int above = 0; above < row; above++) found[row] -=
          f->diagonal_tiles[top + row][above] * found[above];
    }
    *(quad *)(x + top) = (quad){found[0], found[1], found[2], found[3]};
  }
}

/* Replaces b in `x` by the solution. `scratch` is one row. */
static inline void solve_factored(const cholesky *f, real *x, real *scratch) {
  memset(x + f->side, 0, (round_up_to_simd(round_up_to_quad(f->side)) - f->side) * sizeof *x);
  eliminate(f, f->side, x, scratch);
  substitute(f, scratch, x);
}
