/* What needs a whole list: its count, divisor, centre and trace, and the gradients that reach the
 * entries through those. */
#pragma once

#include "kernels/cpu/backward/gather.h"
#include "kernels/cpu/gram/center.h"
#include "kernels/interrupt.h"

/* Whether a loop over a list goes on to an entry. It looks for an interrupt once in each part. */
SPECIALIZED bool goes_on(gs_range entries, int64_t entry) {
  bool begins_part = entry > entries.begin && (entry - entries.begin) % GS_PART_TERMS == 0;
  return entry < entries.end && !(begins_part && gs_interrupted());
}

typedef struct weight_sums {
  int64_t count, heaviest_entry;
  double weight;
} weight_sums;

/* Sums by panels, as the forward pass does, so that both see the same sign. */
static weight_sums sum_list_weights(const gsyrk_problem *p, gs_range entries) {
  weight_sums found = {0};
  double heaviest = -1;
  for (int64_t first = entries.begin; goes_on(entries, first); first += GS_PANEL_TERMS) {
    double sum = 0;
    for (int64_t entry = first; entry < gs_min(first + GS_PANEL_TERMS, entries.end); entry++) {
      if (!is_kept(p, entry)) continue;
      double weight = weight_of(p, entry);
      found.count++;
      sum += weight;
      if (fabs(weight) <= heaviest) continue;
      heaviest = fabs(weight);
      found.heaviest_entry = entry;
    }
    found.weight += sum;
  }
  return found;
}

typedef void panel_visitor(const gs_backward_thread *thread, const piece *panel, gs_range dims,
                           double *sums);

/* Gathers the whole list, in parts that fit the scratch of any piece. */
static void visit_panels(const gs_backward_thread *thread, panel_visitor *visit, double *sums) {
  gs_range entries = thread->list.batch.entries, all = {0, thread->problem->dim};
  for (int64_t entry = entries.begin; goes_on(entries, entry); entry += GS_PANEL_TERMS)
    for (int64_t first = 0; first < all.end; first += GS_SUBMATRIX_SIDE) {
      gs_range dims = gs_subrange(all, first, GS_SUBMATRIX_SIDE);
      piece panel = gather_piece(thread, gs_subrange(entries, entry, GS_PANEL_TERMS), dims);
      visit(thread, &panel, dims, sums);
    }
}

static void add_vectors(const gs_backward_thread *thread, const piece *panel, gs_range dims,
                        double *sums) {
  real weights[GS_PANEL_TERMS], sum[GS_SUBMATRIX_SIDE];
  for (int64_t row = 0; row < panel->rows; row++)
    weights[row] = weight_of(thread->problem, panel->kept[row]);
  clear(sum, panel->width);
  add_rows(panel->x, panel->rows, weights, panel->width, sum);
  for (int64_t at = 0; at < panel->width; at++) sums[dims.begin + at] += sum[at];
}

static void add_squares(const gs_backward_thread *thread, const piece *panel, gs_range dims,
                        double *sum) {
  for (int64_t row = 0; row < panel->rows; row++) {
    const real *x = row_at(panel->x, row);
    *sum += weight_of(thread->problem, panel->kept[row]) * dot(x, x, gs_count(dims));
  }
}

/* The mean is an average of the differences from the heaviest vector, which are small even where
   the vectors are far from the origin. */
static void find_center(gs_backward_thread *thread, int64_t heaviest_entry) {
  const gsyrk_problem *p = thread->problem;
  gs_batch *batch = &thread->list.batch;
  batch->center_high = thread->center_high;
  batch->center_low = thread->center_low;
  if (p->centering == GSYRK_CENTER_GIVEN) {
    const void *given = gs_element_at(p->centers, batch->number * p->center_stride, p->center_type);
    set_center(batch, given, p->center_type, NULL);
    return;
  }
  const char *anchor =
      (const char *)p->source + gs_vector_offset(p, gs_stored_index(p, heaviest_entry));
  double *shift = memset(thread->sums, 0, p->dim * sizeof *shift);
  set_center(batch, anchor, p->source_type, NULL);
  visit_panels(thread, add_vectors, shift);
  for (int64_t at = 0; at < p->dim; at++) shift[at] /= thread->list.weight;
  set_center(batch, anchor, p->source_type, shift);
}

static double trace_of(const gs_backward_thread *thread) {
  const gsyrk_problem *p = thread->problem;
  double trace = 0;
  if (thread->list.batch.count) visit_panels(thread, add_squares, &trace);
  trace /= thread->list.batch.divisor;
  for (int64_t at = 0; p->base && at < p->dim; at++)
    trace += ((const real *)p->base)[at * p->dim + at];
  return trace;
}

/* The factor r of an entry's vector in one of the list's b. */
SPECIALIZED real factor_in_b(const gsyrk_problem *p, int64_t entry, int64_t response, real scale) {
  if (!p->response) return p->rhs ? ((const real *)p->rhs)[entry] : (real)p->rhs_value;
  return scale * weight_of(p, entry) *
         ((const real *)p->response)[vector_of(p, entry) * p->responses + response];
}

/* In the outer form the weighted vectors sum to 0 about their mean, and so do the terms w H x of
   dc. That leaves -sum(r) db, for which no vector is read. The inner form finds dc in each piece.
 */
static void find_from_mean(gs_backward_thread *thread) {
  const gsyrk_problem *p = thread->problem;
  const gs_batch *batch = &thread->list.batch;
  const real *given = thread->pass->given.mean, *db = thread->pass->given.b;
  double *total = thread->sums, *factors = total + p->dim;
  for (int64_t at = 0; at < p->dim; at++)
    total[at] = given ? given[batch->number * p->dim + at] : 0;
  if (db && thread->list.has_matrix) {
    real scale = (real)(1 / batch->divisor);
    memset(factors, 0, p->responses * sizeof *factors);
    for (int64_t entry = batch->entries.begin; goes_on(batch->entries, entry); entry++)
      for (int64_t k = 0; k < p->responses && is_kept(p, entry); k++)
        factors[k] += factor_in_b(p, entry, k, scale);
    db += batch->number * p->responses * p->dim;
    for (int64_t k = 0; k < p->responses; k++)
      for (int64_t at = 0; at < p->dim; at++) total[at] -= factors[k] * db[k * p->dim + at];
  }
  real *to = thread->from_mean;
  clear(to, p->dim);
  for (int64_t at = 0; at < p->dim; at++) to[at] = (real)(total[at] / thread->list.weight);
}

static void open_list(gs_backward_thread *thread, int64_t number, gs_range entries) {
  const gsyrk_problem *p = thread->problem;
  const gs_backward *pass = thread->pass;
  gs_backward_list *list = &thread->list;
  weight_sums sums = {.count = gs_count(entries)};
  if (p->centering || p->divisor) sums = sum_list_weights(p, entries);
  *list = (gs_backward_list){
      {p, number, entries, sums.count, .divisor = gs_any_divisor(p, sums.count, sums.weight)},
      .weight = sums.weight};
  bool about_mean = p->centering == GSYRK_CENTER_MEAN && sums.count > 0;
  if (about_mean && sums.weight == 0) return;
  list->has_matrix = !(list->batch.divisor <= 0) &&
                     (pass->given.gram || pass->given.left || pass->given.t || pass->given.b);
  list->has_mean = about_mean && (pass->given.mean || (list->has_matrix && pass->given.b));
  if (p->centering && sums.count > 0) find_center(thread, sums.heaviest_entry);
  if (list->has_mean) find_from_mean(thread);
  if (list->has_matrix && pass->given.t && trace_of(thread) > 0)
    list->dt = ((const real *)pass->given.t)[number];
}

/* G and b are sums of terms w/d times something, so dd = -sum(w dw) / d. What has come to dw from
   the mean adds 0 to that sum. */
static void add_from_divisor(const gsyrk_problem *p, gs_range entries, void *gradient) {
  real *dw = gradient;
  weight_sums sums = sum_list_weights(p, entries);
  double divisor = gs_any_divisor(p, sums.count, sums.weight), total = 0;
  if (divisor <= 0) return;
  for (int64_t entry = entries.begin; goes_on(entries, entry); entry++)
    if (is_kept(p, entry)) total += (double)weight_of(p, entry) * dw[entry];
  for (int64_t entry = entries.begin; goes_on(entries, entry); entry++)
    if (is_kept(p, entry)) dw[entry] -= (real)(total / divisor);
}
