/* Checks a step by the gradient of the loss, in f64, and straight from the formulas in gsyrk.h. A
 * gradient may be off by rounding errors of its terms, so no condition number comes into it. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "als_trial.h"

static const double TOLERANCE = 3e-6;

#define ROW "loss %d, dim %" PRId64 ", block %d, row %" PRId64 ": "
#define ROW_OF(p, row) (p)->loss, (p)->dim, (p)->block, (row)

/* A row at some point of its step. `sizes` bounds the factors before and after. */
typedef struct row_state {
  const gsyrk_als *p;
  int64_t row;
  double *x, *sizes, bias;
} row_state;

/* An entry's term of the loss is confidence (wanted - s)^2 - counted s^2. */
typedef struct entry {
  const float *y;
  double confidence, wanted, counted, score;
  double size; /* of all that `wanted - score` is summed from */
} entry;

static entry entry_at(const row_state *s, int64_t at) {
  const gsyrk_als *p = s->p;
  entry e = {p->other_factors + p->indices[at] * p->stride, 1, 1, .size = 1};
  if (p->loss == GSYRK_LOSS_IMPLICIT) {
    e.confidence = p->alpha * fabsf(p->ratings[at]);
    e.wanted = p->ratings[at] > 0;
    e.counted = 1;
  } else if (p->loss == GSYRK_LOSS_EXPLICIT) {
    double other = p->other_biases[p->indices[at]];
    e.wanted = p->ratings[at] - p->mean - other - s->bias;
    e.size = fabsf(p->ratings[at]) + fabs(p->mean) + fabs(other) + fabs(s->bias);
  }
  for (int64_t k = 0; k < p->dim; k++) {
    e.score += s->x[k] * e.y[k];
    e.size += s->sizes[k] * fabsf(e.y[k]);
  }
  return e;
}

static double ridge_of(const gsyrk_als *p, int64_t row) {
  double count = (double)(p->offsets[row + 1] - p->offsets[row]);
  if (p->loss == GSYRK_LOSS_IALS) return p->ridge * (count + p->alpha * (double)p->others);
  return p->loss == GSYRK_LOSS_EXPLICIT ? p->ridge * count : p->ridge;
}

static void check_bias(const row_state *s) {
  const gsyrk_als *p = s->p;
  double gradient = p->bias_ridge * s->bias, size = fabs(gradient);
  for (int64_t at = p->offsets[s->row]; at < p->offsets[s->row + 1]; at++) {
    entry e = entry_at(s, at);
    gradient -= e.wanted - e.score;
    size += e.size;
  }
  expect(fabs(gradient) <= TOLERANCE * size, NULL, ROW "the bias has the gradient %g of %g",
         ROW_OF(p, s->row), gradient, size);
}

static void check_block(const row_state *s, int64_t first, int64_t end) {
  const gsyrk_als *p = s->p;
  double *gradient = allocate(2 * p->dim, sizeof(double)), *size = gradient + p->dim;
  for (int64_t at = p->offsets[s->row]; at < p->offsets[s->row + 1]; at++) {
    entry e = entry_at(s, at);
    for (int64_t k = first; k < end; k++) {
      gradient[k] -= (e.confidence * (e.wanted - e.score) + e.counted * e.score) * e.y[k];
      size[k] += (e.confidence + e.counted) * e.size * fabsf(e.y[k]);
    }
  }
  double all_pairs = p->loss == GSYRK_LOSS_IALS ? p->alpha : 1, norm = 0, norm_of_size = 0;
  for (int64_t k = first; k < end; k++) {
    for (int64_t j = 0; p->other_gram && j < p->dim; j++) {
      gradient[k] += all_pairs * p->other_gram[k * p->dim + j] * s->x[j];
      size[k] += all_pairs * fabsf(p->other_gram[k * p->dim + j]) * s->sizes[j];
    }
    norm = hypot(norm, gradient[k] + ridge_of(p, s->row) * s->x[k]);
    norm_of_size = hypot(norm_of_size, size[k] + ridge_of(p, s->row) * s->sizes[k]);
  }
  expect(norm <= TOLERANCE * norm_of_size, NULL,
         ROW "the columns from %" PRId64 " have the gradient %g of %g", ROW_OF(p, s->row), first,
         norm, norm_of_size);
  free(gradient);
}

static void check_loss(const row_state *s, double got_fit, double got_penalty) {
  const gsyrk_als *p = s->p;
  double fit = 0, size = 0, penalty = p->bias_ridge * s->bias * s->bias;
  for (int64_t at = p->offsets[s->row]; at < p->offsets[s->row + 1]; at++) {
    entry e = entry_at(s, at);
    fit += e.confidence * pow(e.wanted - e.score, 2) - e.counted * e.score * e.score;
    size += (e.confidence + e.counted) * e.size * (fabs(e.wanted) + fabs(e.score) + 1e-3);
  }
  for (int64_t k = 0; k < p->dim; k++) penalty += ridge_of(p, s->row) * s->x[k] * s->x[k];
  expect(fabs(got_fit - fit) <= TOLERANCE * size, NULL, ROW "fit is %.9g, not %.9g",
         ROW_OF(p, s->row), got_fit, fit);
  expect(fabs(got_penalty - penalty) <= 1e-7 * penalty, NULL, ROW "penalty is %.9g, not %.9g",
         ROW_OF(p, s->row), got_penalty, penalty);
}

void check_als_row(const als_trial *t, int64_t row) {
  const gsyrk_als *p = &t->als;
  const float *before = t->old_factors + row * p->stride, *after = p->factors + row * p->stride;
  row_state s = {p, row, allocate(2 * p->dim, sizeof(double)),
                 .bias = p->biases ? p->biases[row] : 0};
  s.sizes = s.x + p->dim;
  bool zero = s.bias == 0, empty = p->offsets[row] == p->offsets[row + 1];
  for (int64_t k = 0; k < p->dim; k++) {
    s.x[k] = before[k];
    s.sizes[k] = fabsf(before[k]) + fabsf(after[k]);
    zero &= after[k] == 0;
  }
  expect(zero || !empty, NULL, ROW "it has no ratings, and is not 0", ROW_OF(p, row));
  expect(memcmp(before + p->dim, after + p->dim, (p->stride - p->dim) * sizeof *after) == 0, NULL,
         ROW "the values after it have changed", ROW_OF(p, row));
  if (p->biases) check_bias(&s);
  for (int64_t first = 0; first < p->dim; first += p->block) {
    int64_t end = gs_min(first + p->block, p->dim);
    for (int64_t k = first; k < end; k++) s.x[k] = after[k];
    if (!empty) check_block(&s, first, end);
  }
  check_loss(&s, t->fit[row], t->penalty[row]);
  free(s.x);
}

void check_als_recipe(als_recipe wanted) {
  als_trial t = als_trial_make(wanted);
  outcome result = als_trial_run(&t, 0, wanted.rows);
  expect_success(&result);
  expect(result.counts.failed_solves == 0, NULL, "%" PRId64 " solves failed",
         result.counts.failed_solves);
  for (int64_t row = 0; row < wanted.rows; row++) check_als_row(&t, row);
  als_trial_free(&t);
}
