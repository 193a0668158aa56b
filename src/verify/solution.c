/* Checks a batch's solutions, its inverse, its determinant and its flag, by factorising G in
 * extended precision. The bounds are those of docs/accuracy.md. */
#include "verify/solution.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/problem.h"
#include "run/ranks/phase.h"

enum { POWER_STEPS = 24 };

typedef struct equations {
  const gs_exact_matrix *matrix;
  const gs_reference *batch;
  const gsyrk_solve_results *stored;
  int64_t side;
  gs_exact *factor;    /* [side, side] */
  gs_exact *x, *image; /* a vector that is solved for or mapped, and G times it */
  gs_exact tolerance;
  /* Where signed terms cancel, the sum of their magnitudes stands in for the norm of G. */
  gs_exact norm, inverse_norm;
} equations;

/* Computes the Cholesky factor of G with `shift` times its scale added to each diagonal element.
 * Returns false if that matrix is not positive definite. */
static bool factorise(const equations *e, gs_exact shift) {
  const gs_exact *g = e->matrix->g;
  for (int64_t j = 0; j < e->side; j++) {
    gs_exact *row = e->factor + j * e->side;
    for (int64_t k = 0; k < j; k++) {
      const gs_exact *earlier = e->factor + k * e->side;
      row[k] = (g[j * e->side + k] - gs_dot(row, earlier, k)) / earlier[k];
    }
    row[j] = sqrtl(g[j * e->side + j] + shift * e->matrix->scales[j] - gs_dot(row, row, j));
    if (!(row[j] > 0)) return false;
  }
  return true;
}

static void apply_inverse(const equations *e) {
  int64_t n = e->side;
  gs_exact *x = e->x;
  for (int64_t j = 0; j < n; j++)
    x[j] = (x[j] - gs_dot(e->factor + j * n, x, j)) / e->factor[j * n + j];
  for (int64_t j = n - 1; j >= 0; j--) {
    x[j] /= e->factor[j * n + j];
    for (int64_t k = 0; k < j; k++) x[k] -= x[j] * e->factor[j * n + k];
  }
}

static void apply_matrix(const equations *e) {
  for (int64_t j = 0; j < e->side; j++)
    e->image[j] = gs_dot(e->matrix->g + j * e->side, e->x, e->side);
  memcpy(e->x, e->image, (size_t)e->side * sizeof *e->x);
}

static gs_exact length_of_x(const equations *e) { return sqrtl(gs_dot(e->x, e->x, e->side)); }

/* Estimates the norm of a linear map by the power method. The start is irregular, so that it is not
 * orthogonal to the patterns of real data. */
static gs_exact norm_of(const equations *e, void (*map)(const equations *)) {
  for (int64_t j = 0; j < e->side; j++) e->x[j] = sinl((gs_exact)(j * j + 1));
  for (int step = 0; step < POWER_STEPS; step++) {
    gs_exact length = length_of_x(e);
    for (int64_t j = 0; j < e->side; j++) e->x[j] /= length;
    map(e);
  }
  return length_of_x(e);
}

/* The distance from x to row `row` of a stored result. */
static gs_exact error_of(const equations *e, const void *result, int64_t row) {
  gsyrk_type type = e->batch->p.out_type;
  gs_exact error = 0;
  for (int64_t j = 0; j < e->side; j++) {
    gs_exact stored = gs_value_at(result, type, row * e->batch->side + e->matrix->places[j]);
    error = hypotl(error, gs_error_before_rounding(stored, type, e->x[j]));
  }
  return error;
}

/* Leaves a response's solution in x, and returns the norm of its b with every term positive. */
static gs_exact solve_for(const equations *e, int64_t response) {
  gs_exact rhs_scale = 0;
  for (int64_t j = 0; j < e->side; j++) {
    int64_t at = response * e->batch->side + e->matrix->places[j];
    e->x[j] = e->batch->rhs[at];
    rhs_scale = hypotl(rhs_scale, e->batch->rhs_scales[at]);
  }
  apply_inverse(e);
  return rhs_scale;
}

static bool solutions_agree(const equations *e) {
  for (int64_t response = 0; response < e->batch->p.responses && gs_phase_poll(); response++) {
    gs_exact rhs_scale = solve_for(e, response);
    gs_exact error = error_of(e, e->stored->solution, response);
    if (!(error <= e->tolerance * e->inverse_norm * (e->norm * length_of_x(e) + rhs_scale)))
      return false;
  }
  return true;
}

/* `sensitivity` is how far relative errors in G's elements can move the logdet. */
static bool logdet_agrees(const equations *e, gs_exact sensitivity) {
  gsyrk_type type = e->batch->p.out_type;
  gs_exact logdet = 0;
  for (int64_t j = 0; j < e->side; j++) logdet += 2 * logl(e->factor[j * e->side + j]);
  return gs_error_before_rounding(gs_value_at(e->stored->logdet, type, 0), type, logdet) <=
         e->tolerance * (sensitivity + fabsl(logdet));
}

/* The logdet's bound needs the inverse too. */
static bool inverse_and_logdet_agree(const equations *e) {
  if (!e->stored->inverse && !e->stored->logdet) return true;
  const gs_exact *scales = e->matrix->scales;
  gs_exact sensitivity = 0;
  for (int64_t row = 0; row < e->side && gs_phase_poll(); row++) {
    for (int64_t j = 0; j < e->side; j++) e->x[j] = j == row;
    apply_inverse(e);
    for (int64_t j = 0; j < e->side; j++)
      sensitivity += fabsl(e->x[j]) * sqrtl(scales[row] * scales[j]);
    if (e->stored->inverse && !(error_of(e, e->stored->inverse, e->matrix->places[row]) <=
                                e->tolerance * e->norm * e->inverse_norm * e->inverse_norm))
      return false;
  }
  return !e->stored->logdet || logdet_agrees(e, sensitivity);
}

static bool has_finite_rhs(const gs_reference *b) {
  for (int64_t at = 0; at < b->p.responses * b->side; at++)
    if (!isfinite(b->rhs[at])) return false;
  return true;
}

/* Whether G and b are safe from overflow and underflow in the job's type. */
static bool has_system_in_range(const equations *e) {
  const gs_reference *b = e->batch;
  for (int64_t j = 0; j < e->side; j++)
    if (!gs_is_in_range(e->matrix->scales[j], b->real)) return false;
  for (int64_t at = 0; at < b->p.responses * b->side; at++)
    if (!gs_is_in_range(b->rhs_scales[at], b->real)) return false;
  return true;
}

static bool has_results_in_range(const equations *e) {
  for (int64_t response = 0; response < e->batch->p.responses && gs_phase_poll(); response++) {
    solve_for(e, response);
    if (!gs_is_in_range(length_of_x(e), e->batch->real)) return false;
  }
  return !e->stored->inverse || gs_is_in_range(e->inverse_norm, e->batch->real);
}

static gs_outcome compare(equations *e, bool flagged) {
  const gs_reference *b = e->batch;
  if (!e->matrix->finite || !has_finite_rhs(b) || gs_reference_is_singular_by_count(b))
    return gs_agrees_if(flagged);
  if (!has_system_in_range(e) || b->ridge_in_doubt) return GS_INCONCLUSIVE;
  /* Rounding decides the flag if moving the diagonal by this fraction changes whether G is
   * definite. */
  gs_exact margin = 2 * (e->tolerance * e->side + gs_pivot_floor(b->real));
  if (!factorise(e, 0)) {
    if (flagged) return GS_AGREES;
    return factorise(e, margin) ? GS_INCONCLUSIVE : GS_DISAGREES;
  }
  e->inverse_norm = norm_of(e, apply_inverse);
  if (!has_results_in_range(e)) return GS_INCONCLUSIVE;
  if (flagged) return factorise(e, -margin) ? GS_DISAGREES : GS_INCONCLUSIVE;
  e->norm = norm_of(e, apply_matrix);
  for (int64_t j = 0; j < e->side; j++) e->norm = fmaxl(e->norm, e->matrix->scales[j]);
  if (!solutions_agree(e) || !inverse_and_logdet_agree(e)) return GS_DISAGREES;
  /* From this condition number on, the bound allows an error as large as the solution. */
  return e->tolerance * e->norm * e->inverse_norm >= 1 ? GS_INCONCLUSIVE : GS_AGREES;
}

/* Flagged results must be all NaN. Other solutions must hold no NaN, and 0 where nothing is
 * computed. */
static bool fits_flag(const gs_reference *b, const gsyrk_solve_results *stored, bool flagged) {
  gsyrk_type type = b->p.out_type;
  int64_t values = b->p.responses * b->side;
  if (flagged)
    return gs_are_all_nan(stored->solution, type, values) &&
           gs_are_all_nan(stored->logdet, type, 1) &&
           gs_are_all_nan(stored->inverse, type, b->side * b->side);
  for (int64_t at = 0; at < values; at++)
    if (isnan(gs_value_at(stored->solution, type, at))) return false;
  if (b->count == 0 && stored->logdet && gs_value_at(stored->logdet, type, 0) != 0) return false;
  return gs_has_its_zeros(b, stored->solution, b->p.responses, false) &&
         gs_has_its_zeros(b, stored->inverse, b->side, true);
}

gsyrk_status gs_check_solution(const gs_exact_matrix *matrix, const gsyrk_solve_results *results,
                               bool flagged, gs_outcome *outcome, gs_error *error) {
  const gs_reference *b = matrix->batch;
  int64_t side = matrix->side;
  bool is_empty = b->count == 0 || side == 0;
  *outcome = gs_agrees_if(fits_flag(b, results, flagged) && !(is_empty && flagged));
  if (is_empty || *outcome == GS_DISAGREES) return GSYRK_OK;
  gs_exact *memory = calloc((size_t)(side * side + 2 * side), sizeof *memory);
  if (!memory) return GS_NO_MEMORY_TO_RECOMPUTE(error);
  equations e = {matrix,
                 b,
                 results,
                 side,
                 .factor = memory + 2 * side,
                 .x = memory,
                 .image = memory + side,
                 .tolerance = gs_tolerance(b->real, b->terms)};
  *outcome = compare(&e, flagged);
  free(memory);
  return gs_phase_poll() ? GSYRK_OK : GS_STOPPED;
}
