/* A batch as G = H + A' W A, where A has fewer rows than columns, and H is base plus ridge.
 *
 * In the outer form the rows of A are the list's vectors, and b = A' r. In the inner form they are
 * the dimensions of the vectors, W is 1 / divisor, and b is given.
 */
#pragma once

#include "kernels/cpu/solve/base.h"
#include "kernels/cpu/solve/entries.h"

typedef struct short_list {
  const gs_batch *batch;
  const gs_factored_base *base; /* or null */
  int64_t count, side;          /* the rows and columns of A */
  matrix vectors;               /* A */
  real *weights;                /* W, which includes the divisor */
  real *rhs;                    /* r; 0 in the inner form */
  real *b;                      /* null in the outer form */
  real ridge;                   /* the part of H that `base` does not hold */
  real norm;                    /* a lower bound on G's */
  real rhs_scale;               /* the norm of b with every term made positive */
  bool pivots_pass;             /* G's are sure to exceed the floor */
} short_list;

/* Removes room for some rows from the start of `scratch`, and returns it as a matrix. */
static inline matrix take_matrix(real **scratch, int64_t height, int64_t width) {
  matrix taken = {*scratch, gs_row_stride(width)};
  *scratch = row_at(taken, gs_round_up(height, GS_MAX_SIMD_WIDTH));
  return taken;
}

static void read_outer(const short_list *list) {
  const gs_batch *batch = list->batch;
  const gsyrk_problem *p = batch->problem;
  read_vectors(batch, batch->entries, (gs_range){0, p->dim}, list->vectors);
  for (int64_t row = list->count; row % QUAD; row++) clear(row_at(list->vectors, row), p->dim);
  read_factors(p, batch->entries, batch->count, p->weights, 1, list->weights);
  read_factors(p, batch->entries, batch->count, p->rhs, (real)p->rhs_value, list->rhs);
}

static void read_inner(const short_list *list, real *scratch) {
  const gs_batch *batch = list->batch;
  const gsyrk_problem *p = batch->problem;
  matrix rows = take_matrix(&scratch, batch->count, p->dim);
  read_vectors(batch, batch->entries, (gs_range){0, p->dim}, rows);
  for (int64_t row = batch->count; row % SIMD_WIDTH; row++) clear(row_at(rows, row), p->dim);
  for (int64_t top = 0; top < batch->count; top += SIMD_WIDTH)
    for (int64_t left = 0; left < p->dim; left += SIMD_WIDTH) {
      vec square[SIMD_WIDTH];
      UNROLLED for (int row = 0; row < SIMD_WIDTH; row++) square[row] =
          load(row_at(rows, top + row) + left);
      transpose(square);
      UNROLLED for (int row = 0; row < SIMD_WIDTH; row++)
          store(row_at(list->vectors, left + row) + top, square[row]);
    }
  for (int64_t row = list->count; row % QUAD; row++) clear(row_at(list->vectors, row), list->side);
  for (int64_t row = 0; row < list->count; row++) list->weights[row] = 1;
  clear(list->rhs, list->count);
  read_factors(p, batch->entries, batch->count, p->rhs, (real)p->rhs_value, list->b);
  for (int64_t at = list->side; at % SIMD_WIDTH; at++) list->b[at] = 0;
}

/* Sets the ridge, and a first bound on the norm: H's, or that of the largest term w a a'. */
static void find_ridge(short_list *list, real *squares) {
  const gs_batch *batch = list->batch;
  const gs_factored_base *base = list->base;
  double trace = base ? base->trace : 0;
  for (int64_t row = 0; row < list->count; row++) {
    const real *vector = row_at(list->vectors, row);
    squares[row] = list->weights[row] * dot(vector, vector, list->side);
  }
  for (int64_t row = 0; row < list->count; row++) {
    if (squares[row] > list->norm) list->norm = squares[row];
    trace += squares[row];
  }
  if (!base || base->eigenvalues)
    list->ridge = (real)gs_ridge(batch->problem, batch->number, trace);
  real of_h = (real)((base ? base->norm : 0) + list->ridge);
  if (of_h > list->norm) list->norm = of_h;
}

/* Compares H's pivots with the floor for G's diagonal, since G's pivots are no smaller than H's.
   The same pass sets rhs_scale, and raises the norm to the largest diagonal element. */
static void measure_columns(short_list *list) {
  const gs_factored_base *base = list->base;
  vec ridge = (vec){0} + list->ridge, squares = {0}, largest = {0};
  vec_mask low = {0};
  for (int64_t at = 0; at < list->side; at += SIMD_WIDTH) {
    vec diagonal = base ? ridge + load((real *)base->diagonal + at) : ridge;
    vec pivots = base ? ridge + load((real *)base->pivots + at) : ridge;
    vec size = list->b ? load(list->b + at) : (vec){0};
    for (int64_t row = 0; row < list->count; row++) {
      vec values = load(row_at(list->vectors, row) + at);
      diagonal += list->weights[row] * values * values;
      size += magnitude_of(list->rhs[row] * values);
    }
    low |= (pivots < diagonal * pivot_floor()) & first_elements(list->side - at);
    largest = blend(diagonal > largest, diagonal, largest);
    squares += size * size;
  }
  for (int element = 0; element < SIMD_WIDTH; element++)
    if (largest[element] > list->norm) list->norm = largest[element];
  list->rhs_scale = (real)sqrt(sum_of(squares));
  list->pivots_pass = sum_of(CONVERT(low, vec)) == 0;
}

/* Sets r to w y / d. */
static void read_response(const short_list *list, int64_t response) {
  const gs_batch *batch = list->batch;
  const gsyrk_problem *p = batch->problem;
  const real *y = (const real *)p->response + response;
  clear(list->rhs, round_up_to_quad(list->count));
  for (int64_t entry = batch->entries.begin, row = 0; entry < batch->entries.end; entry++) {
    int64_t stored = gs_stored_index(p, entry);
    if (stored == p->pad) continue;
    list->rhs[row] = list->weights[row] * y[(stored - p->index_base) * p->responses];
    row++;
  }
}

/* Sets r and rhs_scale for a later response. A list that has just been read has the first. */
static void choose_response(short_list *list, int64_t response) {
  read_response(list, response);
  vec squares = {0};
  for (int64_t at = 0; at < list->side; at += SIMD_WIDTH) {
    vec sizes[QUAD] = {0}; /* they hide the latency; the rows that fill the last quad are 0 */
    for (int64_t top = 0; top < list->count; top += QUAD)
      UNROLLED for (int row = 0; row < QUAD; row++) sizes[row] +=
          magnitude_of(list->rhs[top + row] * load(row_at(list->vectors, top + row) + at));
    vec size = (sizes[0] + sizes[1]) + (sizes[2] + sizes[3]);
    squares += size * size;
  }
  list->rhs_scale = (real)sqrt(sum_of(squares));
}

/* Reads a batch. A is taken from `large`, and three vectors from `small`. */
static short_list read_short_list(const gs_batch *batch, const gs_factored_base *base, real **large,
                                  matrix *small) {
  const gsyrk_problem *p = batch->problem;
  bool inner = p->form == GSYRK_INNER;
  short_list list = {.batch = batch,
                     .base = base,
                     .count = inner ? p->dim : batch->count,
                     .side = inner ? batch->count : p->dim};
  list.vectors = take_matrix(large, list.count, list.side);
  list.weights = take_rows(small, 1).values;
  list.rhs = take_rows(small, 1).values;
  if (inner) {
    list.b = take_rows(small, 1).values;
    read_inner(&list, *large);
  } else {
    read_outer(&list);
  }
  real divisor = (real)batch->divisor;
  for (int64_t row = 0; divisor != 1 && row < list.count; row++) list.weights[row] /= divisor;
  if (p->response) read_response(&list, 0);
  find_ridge(&list, small->values);
  measure_columns(&list);
  return list;
}

static inline bool is_zero(const real *values, int64_t count) {
  for (int64_t at = 0; at < count; at++)
    if (values[at] != 0) return false;
  return true;
}

/* Sets `residual` to b - G x, and returns whether it is as small as a solve of the full system
   would leave. `factors` is a row of scratch. */
static bool is_accurate(const short_list *list, const real *x, real *residual, real *factors) {
  clear(residual, list->side);
  if (list->base)
    dot_rows((matrix){list->base->matrix, list->vectors.stride}, list->side, x, list->side,
             residual);
  for (int64_t at = 0; at < list->side; at += SIMD_WIDTH) {
    vec b = list->b ? load(list->b + at) : (vec){0};
    store(residual + at, b - list->ridge * load(x + at) - load(residual + at));
  }
  dot_rows(list->vectors, list->count, x, list->side, factors);
  for (int64_t row = 0; row < list->count; row++)
    factors[row] = list->rhs[row] - list->weights[row] * factors[row];
  add_rows(list->vectors, list->count, factors, list->side, residual);
  real allowed = pivot_floor() / 4 * (list->norm * norm_of(x, list->side) + list->rhs_scale);
  /* Outside this range, the squares in the norms may have vanished or overflowed. */
  double most = sizeof(real) == sizeof(double) ? 0x1p500 : 0x1p60;
  if (!(allowed > 1 / most && allowed < most))
    return is_zero(x, list->side) && is_zero(residual, list->side);
  return norm_of(residual, list->side) <= allowed;
}
