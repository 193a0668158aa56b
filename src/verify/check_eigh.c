/* Checks a batch's eigenvalues, vectors, power and flags against a decomposition in extended
 * precision. The bounds are those of docs/accuracy.md. */
#include <math.h>
#include <stdlib.h>

#include "kernels/problem.h"
#include "run/ranks/phase.h"
#include "verify/checks.h"
#include "verify/solution.h"
#include "verify/spectrum.h"

typedef struct eigh_check {
  const gs_reference *batch;
  const gs_exact_matrix *matrix;
  const gsyrk_eigh_results *stored;
  bool in_column_order;
  gs_exact_spectrum spectrum;
  gs_exact tolerance, norm; /* the page's e, and the norm of G with the terms' magnitudes */
  /* Each of these is as long as a stored row. */
  gs_exact *ascending; /* the eigenvalues, with the zeros of padding */
  gs_exact *powers;    /* of the eigenvalues, in the spectrum's order */
  gs_exact *row, *image;
  gs_exact *vectors;   /* [vector_count, that length]: those that were stored */
  gs_exact *roundings; /* for each of them, the norm of its rounding to the output type */
} eigh_check;

static int compare_exact(const void *a, const void *b) {
  gs_exact first = *(const gs_exact *)a, second = *(const gs_exact *)b;
  return (first > second) - (first < second);
}

/* Negative terms add a semi-definite matrix when they are made positive, and its trace bounds its
 * norm. */
static void sort_and_measure(eigh_check *c) {
  const gs_exact_matrix *m = c->matrix;
  gs_exact cancelled = 0;
  for (int64_t j = 0; j < m->side; j++) {
    c->ascending[j] = c->spectrum.values[j];
    c->norm = fmaxl(c->norm, fabsl(c->ascending[j]));
    cancelled += fmaxl(m->scales[j] - m->g[j * m->side + j], 0);
  }
  c->norm += cancelled;
  qsort(c->ascending, (size_t)c->batch->side, sizeof *c->ascending, compare_exact);
}

static bool values_agree(const eigh_check *c) {
  gsyrk_type type = c->batch->p.out_type;
  gs_exact before = -INFINITY;
  for (int64_t j = 0; j < c->batch->side; j++) {
    gs_exact value = gs_value_at(c->stored->values, type, j);
    if (!(value >= before &&
          gs_error_before_rounding(value, type, c->ascending[j]) <= c->tolerance * c->norm))
      return false;
    before = value;
  }
  return true;
}

/* Decodes stored vector k, and returns whether its first largest component is positive. */
static bool load_vector(const eigh_check *c, int64_t k) {
  int64_t side = c->batch->side;
  gs_exact *v = c->vectors + k * side, largest = 0;
  for (int64_t j = 0; j < side; j++) {
    v[j] = gs_value_at(c->stored->vectors, c->batch->p.out_type,
                       c->in_column_order ? k * side + j : j * c->stored->vector_count + k);
    c->roundings[k] = hypotl(c->roundings[k], gs_rounding_of(v[j], c->batch->p.out_type));
    if (fabsl(v[j]) > fabsl(largest)) largest = v[j];
  }
  return largest > 0;
}

/* The norm of G v - value v. */
static gs_exact residual_of(const eigh_check *c, const gs_exact *v, gs_exact value) {
  const gs_exact_matrix *m = c->matrix;
  for (int64_t j = 0; j < c->batch->side; j++) c->image[j] = -value * v[j];
  for (int64_t j = 0; j < m->side; j++) c->row[j] = v[m->places[j]];
  for (int64_t j = 0; j < m->side; j++)
    c->image[m->places[j]] += gs_dot(m->g + j * m->side, c->row, m->side);
  return sqrtl(gs_dot(c->image, c->image, c->batch->side));
}

/* The residual is taken with the exact value, since the stored one may have overflowed a narrow
 * type. That doubles its bound. */
static bool vectors_agree(const eigh_check *c) {
  int64_t side = c->batch->side;
  for (int64_t k = 0; k < c->stored->vector_count && gs_phase_poll(); k++) {
    const gs_exact *v = c->vectors + k * side;
    if (!load_vector(c, k)) return false;
    gs_exact residual = residual_of(c, v, c->ascending[c->stored->first_vector + k]);
    if (!(residual <= 2 * (c->tolerance + c->roundings[k]) * c->norm)) return false;
    for (int64_t other = 0; other <= k; other++) {
      gs_exact allowed = c->tolerance + (1 + c->roundings[k]) * (1 + c->roundings[other]) - 1;
      if (!(fabsl(gs_dot(v, c->vectors + other * side, side) - (other == k)) <= allowed))
        return false;
    }
  }
  return true;
}

/* For a fraction, eigenvalues that are negative count as 0. */
static gs_exact power_of(gs_exact value, double exponent) {
  return powl(exponent >= 0 && exponent == floor(exponent) ? value : fmaxl(value, 0), exponent);
}

/* Checks row `row` of the stored power against x times the power, where x is in c->row. `allowed`
 * is for an x of length 1. */
static bool power_row_agrees(const eigh_check *c, int64_t row, gs_exact allowed) {
  const gs_exact_matrix *m = c->matrix;
  gsyrk_type type = c->batch->p.out_type;
  for (int64_t j = 0; j < m->side; j++) c->image[j] = 0;
  for (int64_t k = 0; k < m->side; k++) {
    const gs_exact *vector = c->spectrum.vectors + k * m->side;
    gs_exact along = c->powers[k] * gs_dot(c->row, vector, m->side);
    for (int64_t j = 0; j < m->side; j++) c->image[j] += along * vector[j];
  }
  gs_exact length = sqrtl(gs_dot(c->row, c->row, m->side));
  bool is_finite = true, is_close = true;
  for (int64_t j = 0; j < m->side; j++) {
    gs_exact stored = gs_value_at(c->stored->power, type, row * c->batch->side + m->places[j]);
    is_finite = is_finite && isfinite(stored);
    is_close = is_close && gs_error_before_rounding(stored, type, c->image[j]) <= allowed * length;
  }
  return isfinite(length) ? is_close : !is_finite;
}

/* `largest` is the norm of the power. */
static gs_outcome compare_power_rows(const eigh_check *c, gs_exact largest, gs_exact allowed) {
  const gs_exact_matrix *m = c->matrix;
  const void *apply = c->stored->apply;
  gs_outcome outcome = GS_AGREES;
  for (int64_t row = 0; row < (apply ? c->stored->apply_rows : m->side) && gs_phase_poll(); row++) {
    for (int64_t j = 0; j < m->side; j++)
      c->row[j] = apply ? gs_value_at(apply, c->batch->real, row * c->batch->side + m->places[j])
                        : j == row;
    if (power_row_agrees(c, apply ? row : m->places[row], allowed)) continue;
    if (gs_is_in_range(largest * sqrtl(gs_dot(c->row, c->row, m->side)), c->batch->real))
      return GS_DISAGREES;
    outcome = GS_INCONCLUSIVE;
  }
  return outcome;
}

static gs_outcome compare_power(const eigh_check *c, bool flagged) {
  const gs_reference *b = c->batch;
  double exponent = c->stored->exponent;
  int64_t rows = gs_power_rows(&b->p, c->stored);
  if (flagged ? !gs_are_all_nan(c->stored->power, b->p.out_type, rows * b->side)
              : !gs_has_its_zeros(b, c->stored->power, rows, !c->stored->apply))
    return GS_DISAGREES;
  if (b->count == 0 || b->side == 0) return gs_agrees_if(!flagged);
  if (exponent < 0 && gs_reference_is_singular_by_count(b)) return gs_agrees_if(flagged);

  gs_exact error = c->tolerance * c->norm; /* of an eigenvalue */
  gs_exact least = INFINITY, magnitude = 0, largest = 0, allowed = 0;
  for (int64_t k = 0; k < c->matrix->side; k++) {
    gs_exact value = c->spectrum.values[k], power = c->powers[k] = power_of(value, exponent);
    least = fminl(least, value);
    magnitude = fmaxl(magnitude, fabsl(value));
    largest = fmaxl(largest, fabsl(power));
    gs_exact spread = fmaxl(fabsl(power_of(value - error, exponent) - power),
                            fabsl(power_of(value + error, exponent) - power));
    allowed = fmaxl(allowed, spread + 2 * c->tolerance * fabsl(power));
  }
  gs_exact floor = gs_power_floor(&b->p, exponent, (double)magnitude);
  if (least + error <= floor) return gs_agrees_if(flagged);
  if (flagged && least <= floor) return GS_AGREES;
  if (flagged)
    return least - error > floor && gs_is_in_range(largest + allowed, b->real) ? GS_DISAGREES
                                                                               : GS_INCONCLUSIVE;
  return allowed <= largest && isfinite(allowed) ? compare_power_rows(c, largest, allowed)
                                                 : GS_INCONCLUSIVE;
}

static gs_outcome compare_decomposition(eigh_check *c) {
  sort_and_measure(c);
  gs_outcome outcome = gs_agrees_if(values_agree(c) && vectors_agree(c));
  if (c->stored->power)
    outcome = gs_worse(outcome, compare_power(c, *c->stored->info & GSYRK_NO_POWER));
  bool in_doubt = !gs_is_in_range(c->norm, c->batch->real) || c->batch->ridge_in_doubt;
  return outcome == GS_DISAGREES && in_doubt ? GS_INCONCLUSIVE : outcome;
}

static gsyrk_status check_decomposition(eigh_check *c, gs_outcome *outcome, gs_error *error) {
  int64_t side = c->batch->side;
  gs_exact *memory = NULL;
  gsyrk_status status = gs_exact_spectrum_find(c->matrix, c->stored->power, &c->spectrum, error);
  if (status == GSYRK_OK) {
    memory = calloc((size_t)((5 + c->stored->vector_count) * side + 1), sizeof *memory);
    if (!memory) status = GS_NO_MEMORY_TO_RECOMPUTE(error);
  }
  if (memory) {
    gs_exact **arrays[] = {&c->ascending, &c->powers,    &c->row,
                           &c->image,     &c->roundings, &c->vectors};
    for (int64_t a = 0; a < (int64_t)(sizeof arrays / sizeof *arrays); a++)
      *arrays[a] = memory + a * side;
    *outcome = compare_decomposition(c);
    if (!gs_phase_poll()) status = GS_STOPPED;
  }
  free(memory);
  gs_exact_spectrum_free(&c->spectrum);
  return status;
}

/* An iteration may fail on any matrix, so this flag can never be shown to be wrong. */
static gs_outcome compare_failure(const gs_exact_matrix *matrix, const gsyrk_eigh_results *r) {
  const gsyrk_problem *p = &matrix->batch->p;
  int64_t side = gs_side(p);
  if (!gs_are_all_nan(r->values, p->out_type, side) ||
      !gs_are_all_nan(r->vectors, p->out_type, side * r->vector_count) ||
      !gs_are_all_nan(r->power, p->out_type, gs_power_rows(p, r) * side) ||
      !gs_are_all_nan(r->solution, p->out_type, p->responses * side))
    return GS_DISAGREES;
  return matrix->finite ? GS_INCONCLUSIVE : GS_AGREES;
}

static gsyrk_status check_results(eigh_check *c, gs_outcome *outcome, gs_error *error) {
  const gsyrk_eigh_results *r = c->stored;
  int32_t possible = (r->power ? GSYRK_NO_POWER : 0) | (r->solution ? GSYRK_NO_SOLUTION : 0);
  *outcome = *r->info == GSYRK_NO_EIGENVALUES ? compare_failure(c->matrix, r) : GS_DISAGREES;
  if (*r->info & ~possible || !c->matrix->finite) return GSYRK_OK;
  GS_TRY(check_decomposition(c, outcome, error));
  if (!r->solution) return GSYRK_OK;
  gs_outcome solved = GS_DISAGREES;
  GS_TRY(gs_check_solution(c->matrix, &(gsyrk_solve_results){.solution = r->solution},
                           *r->info & GSYRK_NO_SOLUTION, &solved, error));
  *outcome = gs_worse(*outcome, solved);
  return GSYRK_OK;
}

gsyrk_status gs_check_eigh(gs_reference *batch, const gsyrk_eigh_results *results,
                           bool in_column_order, gs_outcome *outcome, gs_error *error) {
  gs_exact_matrix matrix;
  eigh_check check = {batch, &matrix, results, in_column_order,
                      .tolerance =
                          gs_tolerance(batch->real, batch->terms) * sqrtl((gs_exact)batch->side)};
  gsyrk_status status = gs_exact_matrix_load(batch, &matrix, error);
  if (status == GSYRK_OK) status = check_results(&check, outcome, error);
  gs_exact_matrix_free(&matrix);
  return status;
}
