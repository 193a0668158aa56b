/* Computes one batch's G and b from their definition, in long double, for gsyrk verify. A panel
 * holds a range of the terms of all the sums, so that memory stays bounded. */
#include "verify/reference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "io/problem/gram/input.h"
#include "kernels/problem.h"
#include "run/ranks/phase.h"

enum { PANEL_VALUES = 1 << 20, ROW_VALUES = 1 << 22, ENTRIES_PER_POLL = 64 };

/* The mean is subtracted twice. The second mean is the rounding error of the first, which matters
 * for vectors far from the origin. */
enum { MEAN_ROUNDS = 2 };

bool gs_is_present(const gs_reference *batch, int64_t entry) {
  return entry < batch->entries && gs_value_at(batch->p.indices, batch->p.index_type, entry) >= 0;
}

gs_exact gs_weight_at(const gs_reference *batch, int64_t entry) {
  if (!gs_is_present(batch, entry)) return 0;
  return batch->p.weights ? gs_value_at(batch->p.weights, batch->real, entry) : 1;
}

gsyrk_status gs_reference_operand(const gs_reference *batch, int role, int64_t entry,
                                  const void **row, gs_error *error) {
  int64_t index = (int64_t)gs_value_at(batch->p.indices, batch->p.index_type, entry);
  return gs_sample_operand(batch->sample, gs_job_operand(batch->sample->job, role), index, 1, row,
                           error);
}

static gs_exact plain_ridge(const gs_reference *batch) {
  return batch->p.ridges ? gs_value_at(batch->p.ridges, batch->real, 0) : batch->p.ridge;
}

bool gs_reference_is_singular_by_count(const gs_reference *batch) {
  return gs_singular_by_count(&batch->p, batch->count, (double)plain_ridge(batch));
}

static bool is_inner(const gs_reference *batch) { return batch->p.form == GSYRK_INNER; }

static gs_exact *panel_row(const gs_reference *batch, int64_t j) {
  return batch->panel + j * batch->max_width;
}

/* Writes `count` elements of an entry's vector from element `first` on, `stride` apart, with the
 * given centre subtracted. */
static gsyrk_status gather(const gs_reference *batch, int64_t entry, int64_t first, int64_t count,
                           gs_exact *to, int64_t stride, gs_error *error) {
  const gsyrk_problem *p = &batch->p;
  for (int64_t i = 0; i < count; i++) to[i * stride] = 0;
  if (!gs_is_present(batch, entry)) return GSYRK_OK;
  const void *vector = NULL;
  GS_TRY(gs_reference_operand(batch, GS_SOURCE, entry, &vector, error));
  for (int64_t i = 0; i < count; i++) {
    to[i * stride] = gs_value_at(vector, p->source_type, first + i);
    if (p->centering == GSYRK_CENTER_GIVEN)
      to[i * stride] -= gs_value_at(p->centers, p->center_type, first + i);
  }
  return GSYRK_OK;
}

static void subtract_outer_mean(gs_reference *batch, const gs_exact *mean) {
  for (int64_t d = 0; d < batch->width; d++) {
    if (!gs_is_present(batch, batch->panel_start + d)) continue;
    for (int64_t j = 0; j < batch->side; j++) panel_row(batch, j)[d] -= mean[j];
  }
}

static gsyrk_status load_outer_panel(gs_reference *batch, gs_error *error) {
  const gsyrk_problem *p = &batch->p;
  for (int64_t d = 0; d < batch->width; d++) {
    int64_t entry = batch->panel_start + d;
    if (d % ENTRIES_PER_POLL == 0 && !gs_phase_poll()) return GS_STOPPED;
    GS_TRY(gather(batch, entry, 0, p->dim, batch->panel + d, batch->max_width, error));
    batch->weights[d] = gs_weight_at(batch, entry);
  }
  for (int step = 0; step < batch->mean_count; step++)
    subtract_outer_mean(batch, batch->means + step * batch->side);
  return GSYRK_OK;
}

/* In the inner form a panel holds every vector, so each of its columns can be centred by itself. */
static void subtract_inner_mean(gs_reference *batch, int64_t d) {
  gs_exact sum = 0;
  for (int64_t j = 0; j < batch->entries; j++) sum += panel_row(batch, j)[d];
  for (int64_t j = 0; j < batch->entries; j++)
    if (gs_is_present(batch, j)) panel_row(batch, j)[d] -= sum / (gs_exact)batch->count;
}

static gsyrk_status load_inner_panel(gs_reference *batch, gs_error *error) {
  for (int64_t j = 0; j < batch->side; j++) {
    if (!gs_phase_poll()) return GS_STOPPED;
    GS_TRY(gather(batch, j, batch->panel_start, batch->width, panel_row(batch, j), 1, error));
  }
  for (int64_t d = 0; d < batch->width; d++) {
    batch->weights[d] = 1;
    for (int step = 0; step < MEAN_ROUNDS && batch->p.centering == GSYRK_CENTER_MEAN; step++)
      subtract_inner_mean(batch, d);
  }
  return GSYRK_OK;
}

/* Most batches fit one panel, which is then gathered only once. */
static gsyrk_status load_panel(gs_reference *batch, int64_t start, gs_error *error) {
  if (batch->panel_start == start) return GSYRK_OK;
  batch->panel_start = start;
  batch->width = gs_min(batch->max_width, batch->depth - start);
  return is_inner(batch) ? load_inner_panel(batch, error) : load_outer_panel(batch, error);
}

/* Finds the weighted mean of the vectors as they are centred so far, and subtracts it from now on.
 */
static gsyrk_status add_outer_mean(gs_reference *batch, gs_error *error) {
  gs_exact *mean = batch->means + batch->mean_count * batch->side;
  for (int64_t start = 0; start < batch->depth; start += batch->max_width) {
    GS_TRY(load_panel(batch, start, error));
    for (int64_t d = 0; d < batch->width; d++) {
      for (int64_t j = 0; j < batch->side; j++)
        mean[j] += batch->weights[d] * panel_row(batch, j)[d];
    }
  }
  for (int64_t j = 0; j < batch->side; j++)
    mean[j] = batch->weight == 0 ? NAN : mean[j] / batch->weight;
  batch->mean_count++;
  subtract_outer_mean(batch, mean);
  return GSYRK_OK;
}

static gs_exact rhs_factor(const gs_reference *batch, int64_t entry) {
  if (!gs_is_present(batch, entry)) return 0;
  return batch->p.rhs ? gs_value_at(batch->p.rhs, batch->real, entry) : batch->p.rhs_value;
}

/* A divisor that is a sum loses digits where the weights cancel, and so does all that it divides.
 * This is the factor by which that widens the scales. */
static gs_exact cancellation(const gs_reference *batch) {
  if (!gs_divides_by_sum(&batch->p)) return 1;
  return 1 +
         0x1p-51L * batch->weight_scale / batch->divisor / gs_tolerance(batch->real, batch->terms);
}

static void add_rhs_term(gs_reference *batch, int64_t response, int64_t d, gs_exact factor,
                         gs_exact widening) {
  for (int64_t j = 0, at = response * batch->side; j < batch->side; j++, at++) {
    gs_exact term = factor * panel_row(batch, j)[d];
    batch->rhs[at] += term;
    batch->rhs_scales[at] += fabsl(term) * widening;
  }
}

/* Adds the panel's terms to each b of the outer form. */
static gsyrk_status add_rhs_terms(gs_reference *batch, gs_error *error) {
  bool has_response = gs_job_operand(batch->sample->job, GS_RESPONSE) >= 0;
  for (int64_t d = 0; d < batch->width; d++) {
    int64_t entry = batch->panel_start + d;
    if (!has_response) add_rhs_term(batch, 0, d, rhs_factor(batch, entry), 1);
    if (!has_response || !gs_is_present(batch, entry)) continue;
    if (!gs_phase_poll()) return GS_STOPPED;
    const void *y = NULL;
    GS_TRY(gs_reference_operand(batch, GS_RESPONSE, entry, &y, error));
    for (int64_t r = 0; r < batch->p.responses; r++)
      add_rhs_term(batch, r, d, batch->weights[d] * gs_value_at(y, batch->real, r) / batch->divisor,
                   cancellation(batch));
  }
  return GSYRK_OK;
}

/* Adds the panel's terms to the scales, and to the trace of the sums. */
static void add_diagonal_terms(gs_reference *batch, gs_exact *trace) {
  for (int64_t d = 0; d < batch->width; d++) {
    for (int64_t j = 0; j < batch->side; j++) {
      gs_exact x = panel_row(batch, j)[d];
      *trace += batch->weights[d] * x * x;
      batch->scales[j] += fabsl(batch->weights[d]) * x * x;
    }
  }
}

static gs_exact base_at(const gs_reference *batch, int64_t j, int64_t k) {
  return batch->p.base ? gs_value_at(batch->p.base, batch->real, j * batch->side + k) : 0;
}

/* Finds the ridge, and applies the divisor, the base and the ridge to the scales. `trace` is that
 * of the plain sums. */
static void add_divisor_base_and_ridge(gs_reference *batch, gs_exact trace) {
  const gsyrk_problem *p = &batch->p;
  gs_exact trace_scale = 0;
  gs_exact largest = 0;
  trace /= batch->divisor;
  for (int64_t j = 0; j < batch->side; j++) {
    trace += base_at(batch, j, j);
    batch->scales[j] =
        batch->scales[j] / batch->divisor * cancellation(batch) + fabsl(base_at(batch, j, j));
    trace_scale += batch->scales[j];
    largest = fmaxl(largest, batch->scales[j]);
  }
  gs_exact lambda = plain_ridge(batch);
  gs_exact by_trace = p->ridge_trace != 0 ? p->ridge_trace * (trace > 0 ? trace : 1) : 0;
  batch->ridge = lambda + by_trace;
  batch->ridge_in_doubt =
      p->ridge_trace != 0 && fabsl(trace) < gs_tolerance(batch->real, batch->terms) * trace_scale;
  gs_exact ridge_scale = fabsl(lambda) + fabsl(by_trace);
  if (p->ridge_trace != 0) ridge_scale = fmaxl(ridge_scale, fabsl(p->ridge_trace * trace_scale));
  /* In the inner form the mean carries the largest vector's rounding error into every element. */
  bool uniform = is_inner(batch) && p->centering == GSYRK_CENTER_MEAN;
  for (int64_t j = 0; j < batch->side; j++)
    batch->scales[j] = (uniform ? largest : batch->scales[j]) + ridge_scale;
}

static void count_and_weigh(gs_reference *batch) {
  const gsyrk_problem *p = &batch->p;
  for (int64_t entry = 0; entry < batch->entries; entry++) {
    batch->count += gs_is_present(batch, entry);
    batch->weight += gs_weight_at(batch, entry);
    batch->weight_scale += fabsl(gs_weight_at(batch, entry));
  }
  batch->divisor = (gs_exact)gs_divisor(p, batch->count);
  if (!gs_divides_by_sum(p) || batch->count == 0) return;
  batch->divisor = batch->weight - (p->divisor == GSYRK_DIVIDE_SUM_MINUS_1);
  batch->divisor_in_doubt =
      p->weights &&
      fabsl(batch->divisor) < gs_tolerance(GSYRK_F64, batch->count) * batch->weight_scale;
}

static gsyrk_status allocate(gs_reference *batch, gs_error *error) {
  int64_t side = batch->side, responses = batch->p.responses;
  batch->max_width = gs_max(gs_min(batch->depth, PANEL_VALUES / (side + 1)), 1);
  batch->max_rows = gs_min(side, ROW_VALUES / (side + 1));
  int64_t values =
      (1 + 2 * responses + MEAN_ROUNDS + batch->max_rows) * side + (side + 1) * batch->max_width;
  batch->scales = calloc((size_t)values, sizeof(gs_exact));
  if (!batch->scales) return GS_NO_MEMORY_TO_RECOMPUTE(error);
  batch->rhs = batch->scales + side;
  batch->rhs_scales = batch->rhs + responses * side;
  batch->means = batch->rhs_scales + responses * side;
  batch->rows = batch->means + MEAN_ROUNDS * side;
  batch->panel = batch->rows + batch->max_rows * side;
  batch->weights = batch->panel + side * batch->max_width;
  return GSYRK_OK;
}

gsyrk_status gs_reference_load(gs_sample *sample, const gsyrk_problem *problem, gs_reference *batch,
                               gs_error *error) {
  *batch = (gs_reference){
      .p = *problem, .entries = sample->call.block->entries, .sample = sample, .panel_start = -1};
  batch->real = gs_real_type(&batch->p);
  batch->side = gs_side(&batch->p);
  count_and_weigh(batch);
  batch->depth = is_inner(batch) ? batch->p.dim : batch->entries;
  batch->terms = is_inner(batch) ? batch->p.dim : batch->count;
  GS_TRY(allocate(batch, error));
  int base = gs_job_operand(sample->job, GS_BASE);
  if (base >= 0) GS_TRY(gs_sample_operand(sample, base, 0, problem->dim, &batch->p.base, error));

  bool needs_outer_mean = !is_inner(batch) && batch->p.centering == GSYRK_CENTER_MEAN;
  while (needs_outer_mean && batch->mean_count < MEAN_ROUNDS) GS_TRY(add_outer_mean(batch, error));
  gs_exact trace = 0;
  for (int64_t start = 0; start < batch->depth; start += batch->max_width) {
    GS_TRY(load_panel(batch, start, error));
    add_diagonal_terms(batch, &trace);
    if (!is_inner(batch)) GS_TRY(add_rhs_terms(batch, error));
  }
  add_divisor_base_and_ridge(batch, trace);
  for (int64_t j = 0; j < batch->side && is_inner(batch); j++) {
    batch->rhs[j] = rhs_factor(batch, j);
    batch->rhs_scales[j] = fabsl(batch->rhs[j]);
  }
  return GSYRK_OK;
}

void gs_reference_free(gs_reference *batch) { free(batch->scales); }

static gs_exact *held_row(const gs_reference *batch, int64_t j) {
  return batch->rows + (j - batch->first_row) * batch->side;
}

static void add_row_terms(const gs_reference *batch, int64_t j) {
  const gs_exact *left = panel_row(batch, j);
  for (int64_t k = 0; k <= j; k++) {
    const gs_exact *right = panel_row(batch, k);
    gs_exact sum = 0;
    for (int64_t d = 0; d < batch->width; d++) sum += batch->weights[d] * left[d] * right[d];
    held_row(batch, j)[k] += sum;
  }
}

/* Turns a row of sums into a row of G. */
static void finish_row(const gs_reference *batch, int64_t j) {
  gs_exact *row = held_row(batch, j);
  for (int64_t k = 0; k <= j; k++) {
    bool is_padding = is_inner(batch) && !(gs_is_present(batch, j) && gs_is_present(batch, k));
    row[k] = is_padding
                 ? 0
                 : row[k] / batch->divisor + base_at(batch, j, k) + (k == j ? batch->ridge : 0);
    if (batch->divisor <= 0) row[k] = NAN;
  }
}

static gsyrk_status compute_rows(gs_reference *batch, int64_t first, gs_error *error) {
  batch->first_row = first;
  batch->row_count = gs_min(batch->max_rows, batch->side - first);
  memset(batch->rows, 0, (size_t)(batch->row_count * batch->side) * sizeof *batch->rows);
  for (int64_t start = 0; start < batch->depth; start += batch->max_width) {
    GS_TRY(load_panel(batch, start, error));
    for (int64_t j = first; j < first + batch->row_count; j++) {
      if (!gs_phase_poll()) return GS_STOPPED;
      add_row_terms(batch, j);
    }
  }
  for (int64_t j = first; j < first + batch->row_count; j++) finish_row(batch, j);
  return GSYRK_OK;
}

gsyrk_status gs_reference_row(gs_reference *batch, int64_t j, const gs_exact **row,
                              gs_error *error) {
  if (j >= batch->first_row + batch->row_count) GS_TRY(compute_rows(batch, j, error));
  *row = held_row(batch, j);
  return GSYRK_OK;
}
