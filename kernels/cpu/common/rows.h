/* Products with a row-major matrix in scratch, whose rows are padded to whole SIMD vectors. */
#pragma once

#include "kernels/cpu/common/simd.h"

/* Rows are processed four at a time, and a quad holds one value for each of them. A register tile
   is up to four rows by TILE_VECS SIMD vectors. */
enum { QUAD = 4, TILE_VECS = 3 };
typedef real quad __attribute__((vector_size(QUAD * sizeof(real)), may_alias));

typedef struct matrix {
  real *values;
  int64_t stride;
} matrix;

SPECIALIZED real *row_at(matrix rows, int64_t row) { return rows.values + row * rows.stride; }

/* The matrix without its rows before `row`. */
SPECIALIZED matrix rows_from(matrix rows, int64_t row) {
  return (matrix){row_at(rows, row), rows.stride};
}

/* Removes the first rows from some scratch, and returns them. */
SPECIALIZED matrix take_rows(matrix *scratch, int64_t count) {
  matrix taken = *scratch;
  *scratch = rows_from(taken, count);
  return taken;
}

SPECIALIZED int64_t round_up_to_simd(int64_t values) {
  return (values + SIMD_WIDTH - 1) & -SIMD_WIDTH;
}
SPECIALIZED int64_t round_up_to_quad(int64_t rows) { return (rows + QUAD - 1) & -QUAD; }

/* Zeroes a row, with its padding. */
SPECIALIZED void clear(real *values, int64_t width) {
  memset(values, 0, round_up_to_simd(width) * sizeof *values);
}

/* Four values whose sum is that of all the elements. */
SPECIALIZED quad reduce_to_quad(vec values) {
  quad parts[(SIMD_WIDTH + QUAD - 1) / QUAD] = {0};
  memcpy(parts, &values, sizeof values);
  UNROLLED for (int part = 1; part < SIMD_WIDTH / QUAD; part++) parts[0] += parts[part];
  return parts[0];
}

/* The sum of the elements. */
SPECIALIZED real sum_of(vec values) {
  quad four = reduce_to_quad(values);
  return (four[0] + four[2]) + (four[1] + four[3]);
}

/* A long running sum loses every term that is below its last digit. So a dot product adds this many
   values from zero before it adds them to its total, and other sums take GS_PANEL_TERMS terms. */
enum { DOT_PANEL = 32 * SIMD_WIDTH };

SPECIALIZED void dot_panel(int height, matrix rows, const real *vector, gs_range columns,
                           vec sums[QUAD]) {
  UNROLLED for (int row = 0; row < height; row++) sums[row] = (vec){0};
  for (int64_t at = columns.begin; at < columns.end; at += SIMD_WIDTH) {
    vec values = load(vector + at);
    UNROLLED for (int row = 0; row < height; row++) sums[row] +=
        values * load(row_at(rows, row) + at);
  }
}

/* For each row, a vec whose elements add up to its dot product with `vector`. */
SPECIALIZED void dot_by_element(int height, matrix rows, const real *vector, int64_t width,
                                vec totals[QUAD]) {
  gs_range all = {0, width};
  if (__builtin_expect(width <= DOT_PANEL, 1)) {
    dot_panel(height, rows, vector, all, totals);
    return;
  }
  dot_panel(height, rows, vector, (gs_range){0, DOT_PANEL}, totals);
  for (int64_t at = DOT_PANEL; at < width; at += DOT_PANEL) {
    vec sums[QUAD];
    dot_panel(height, rows, vector, gs_subrange(all, at, DOT_PANEL), sums);
    UNROLLED for (int row = 0; row < height; row++) totals[row] += sums[row];
  }
}

/* The dot product of two rows. */
SPECIALIZED real dot(const real *a, const real *b, int64_t width) {
  vec sums[QUAD];
  dot_by_element(1, (matrix){(real *)a, 0}, b, width, sums);
  return sum_of(sums[0]);
}

SPECIALIZED quad add_across(quad a, quad b) {
  return (quad){a[0], b[0], a[1], b[1]} + (quad){a[2], b[2], a[3], b[3]};
}

/* The sum of the elements of each of four vecs. */
SPECIALIZED quad sum_each_of_four(const vec sums[QUAD]) {
  return add_across(add_across(reduce_to_quad(sums[0]), reduce_to_quad(sums[2])),
                    add_across(reduce_to_quad(sums[1]), reduce_to_quad(sums[3])));
}

/* The dot products of a matrix's first four rows with a vector. */
SPECIALIZED quad dot_four_rows(matrix four_rows, const real *vector, int64_t width) {
  vec sums[QUAD];
  dot_by_element(QUAD, four_rows, vector, width, sums);
  return sum_each_of_four(sums);
}

/* Sets products = rows * vector, with the height rounded up to a multiple of four. */
__attribute__((unused)) static void dot_rows(matrix rows, int64_t height, const real *vector,
                                             int64_t width, real *products) {
  for (int64_t row = 0; row < height; row += QUAD)
    *(quad *)(products + row) = dot_four_rows(rows_from(rows, row), vector, width);
}

/* The product F R, where R is `rows` and F has up to four rows of `terms` factors each. */
typedef struct row_product {
  matrix rows;
  int64_t terms;
  bool lower; /* R is lower triangular */
  const real *factors;
  int64_t factor_row_step, factor_term_step; /* F's strides */
} row_product;

SPECIALIZED void add_product_tile(int height, int vecs, const row_product *product, gs_range terms,
                                  int64_t column, matrix out) {
  vec sums[QUAD][TILE_VECS] = {0};
  for (int64_t term = product->lower ? gs_max(column, terms.begin) : terms.begin; term < terms.end;
       term++) {
    const real *values = row_at(product->rows, term) + column;
    vec some[TILE_VECS];
    UNROLLED for (int v = 0; v < vecs; v++) some[v] = load(values + v * SIMD_WIDTH);
    UNROLLED for (int row = 0; row < height; row++) {
      real factor =
          product->factors[row * product->factor_row_step + term * product->factor_term_step];
      UNROLLED for (int v = 0; v < vecs; v++) sums[row][v] += factor * some[v];
    }
  }
  UNROLLED for (int row = 0; row < height; row++) {
    real *to = row_at(out, row) + column;
    UNROLLED for (int v = 0; v < vecs; v++)
        store(to + v * SIMD_WIDTH, load(to + v * SIMD_WIDTH) + sums[row][v]);
  }
}

/* Goes from right to left, because the factorisation needs the rightmost columns first. */
SPECIALIZED void add_product_panel(int height, const row_product *product, gs_range terms,
                                   int64_t width, matrix out) {
  for (int64_t left = round_up_to_simd(width) / SIMD_WIDTH; left > 0;) {
    int64_t vecs = left == 4 ? 2 : gs_min(left, TILE_VECS);
    left -= vecs;
    if (vecs == 3) add_product_tile(height, 3, product, terms, left * SIMD_WIDTH, out);
    if (vecs == 2) add_product_tile(height, 2, product, terms, left * SIMD_WIDTH, out);
    if (vecs == 1) add_product_tile(height, 1, product, terms, left * SIMD_WIDTH, out);
  }
}

/* Adds the product, of `height` rows, to `out`, a panel of terms at a time. */
SPECIALIZED void add_row_product(int height, row_product product, int64_t width, matrix out) {
  for (int64_t term = 0; term < product.terms; term += GS_PANEL_TERMS)
    add_product_panel(height, &product,
                      gs_subrange((gs_range){0, product.terms}, term, GS_PANEL_TERMS), width, out);
}

/* Adds to `sum` each of the rows times its factor. */
SPECIALIZED void add_rows(matrix rows, int64_t height, const real *factors, int64_t width,
                          real *sum) {
  add_row_product(
      1, (row_product){.rows = rows, .terms = height, .factors = factors, .factor_term_step = 1},
      width, (matrix){sum, 0});
}
