#include "als_trial.h"

#include <stdlib.h>
#include <string.h>

float *random_rows(rng *random, int64_t rows, int64_t dim, int64_t stride, double scale) {
  float *values = allocate(rows * stride, sizeof *values);
  for (int64_t at = 0; at < rows * stride; at++)
    values[at] = at % stride < dim ? (float)random_between(random, -scale, scale) : NAN;
  return values;
}

/* Ratings have either sign. A confidence below 1, which gives a negative weight, is rare enough for
   every system to be positive definite even where a list repeats an index. */
static void make_ratings(const als_recipe *r, rng *random, als_trial *t) {
  gsyrk_als *p = &t->als;
  p->offsets = t->offsets = allocate(r->rows + 1, sizeof *t->offsets);
  t->offsets[0] = r->first_offset;
  for (int64_t row = 0; row < r->rows; row++) {
    int64_t length = r->lengths                 ? r->lengths[row]
                     : random_one_in(random, 8) ? 0
                                                : random_below(random, r->length + 1);
    t->offsets[row + 1] = t->offsets[row] + length;
    if (r->dim % 3) p->length = gs_max(p->length, length);
  }
  p->entries = t->offsets[r->rows] + r->first_offset;
  p->indices = t->indices = allocate(p->entries, sizeof *t->indices);
  t->ratings = allocate(p->entries, sizeof *t->ratings);
  if (p->loss != GSYRK_LOSS_IALS) p->ratings = t->ratings;
  for (int64_t at = 0; at < p->entries; at++) {
    bool used = at >= t->offsets[0] && at < t->offsets[r->rows];
    double rating = at % 97 == 5 ? 0 : at % 41 == 7 ? 0.3 : random_between(random, 1, 5);
    t->indices[at] = used ? (int32_t)random_below(random, p->others) : INT32_MAX;
    t->ratings[at] = used ? (float)(random_one_in(random, 5) ? -rating : rating) : NAN;
  }
}

static float *gram_of(const gsyrk_als *p) {
  float *gram = allocate(p->dim * p->dim, sizeof *gram);
  double *sums = allocate(p->dim, sizeof *sums);
  for (int64_t i = 0; i < p->dim; i++) {
    memset(sums, 0, p->dim * sizeof *sums);
    for (int64_t other = 0; other < p->others; other++) {
      const float *y = p->other_factors + other * p->stride;
      for (int64_t j = 0; j < p->dim; j++) sums[j] += (double)y[i] * y[j];
    }
    for (int64_t j = 0; j < p->dim; j++) gram[i * p->dim + j] = (float)sums[j];
  }
  free(sums);
  return gram;
}

als_trial als_trial_make(als_recipe r) {
  rng random = {(uint64_t)(((r.dim * 1009 + r.block) * 1009 + r.rows) * 3 + r.loss)};
  als_trial t = {.als = {.size = sizeof t.als,
                         .loss = r.loss,
                         .block = r.block ? r.block : (int32_t)r.dim,
                         .alpha = r.loss == GSYRK_LOSS_IALS ? 0.3 : 1.5,
                         .ridge = r.loss == GSYRK_LOSS_IMPLICIT ? 2.5 : 0.05,
                         .bias_ridge = 3,
                         .mean = 1.25,
                         .dim = r.dim,
                         .stride = r.dim + r.margin,
                         .rows = r.rows,
                         .others = r.others ? r.others : 150},
                 .how = r.how};
  gsyrk_als *p = &t.als;
  make_ratings(&r, &random, &t);
  double scale = 1.5 / sqrt((double)r.dim);
  p->other_factors = t.other_factors = random_rows(&random, p->others, p->dim, p->stride, scale);
  t.old_factors = random_rows(&random, p->rows, p->dim, p->stride, scale);
  p->factors = allocate(p->rows * p->stride, sizeof(float));
  if (p->loss == GSYRK_LOSS_EXPLICIT) {
    p->other_biases = t.other_biases = random_rows(&random, p->others, 1, 1, 1);
    t.old_biases = random_rows(&random, p->rows, 1, 1, 1);
    p->biases = allocate(p->rows, sizeof(float));
  } else {
    p->other_gram = t.other_gram = gram_of(p);
  }
  t.fit = allocate_unwritten(p->rows * (int64_t)sizeof *t.fit);
  t.penalty = allocate_unwritten(p->rows * (int64_t)sizeof *t.penalty);
  return t;
}

void als_trial_free(als_trial *t) {
  void *arrays[] = {t->offsets,      t->indices,    t->ratings,     t->other_factors,
                    t->other_biases, t->other_gram, t->old_factors, t->old_biases,
                    t->fit,          t->penalty,    t->als.factors, t->als.biases};
  for (int64_t at = 0; at < COUNT(arrays); at++) free(arrays[at]);
}

typedef struct als_call {
  gsyrk_als als;
  double *fit, *penalty;
} als_call;

static gsyrk_status step_and_loss(gsyrk_context *context, const void *arguments) {
  const als_call *call = arguments;
  gsyrk_status stepped = gsyrk_als_step(context, &call->als);
  gsyrk_status summed = gsyrk_als_loss(context, &call->als, call->fit, call->penalty);
  return stepped == GSYRK_OK ? summed : stepped;
}

outcome als_trial_run(als_trial *t, int64_t first, int64_t count) {
  als_call call = {t->als, t->fit + first, t->penalty + first};
  gsyrk_als *p = &call.als;
  p->rows = count;
  p->offsets += first;
  p->factors += first * p->stride;
  memcpy(p->factors, t->old_factors + first * p->stride, count * p->stride * sizeof(float));
  if (p->biases)
    p->biases = memcpy(p->biases + first, t->old_biases + first, count * sizeof(float));
  const call_array arrays[] = {{&p->factors, GSYRK_F32, count * p->stride, true},
                               {&p->biases, GSYRK_F32, count, true},
                               {&call.fit, GSYRK_F64, count, true},
                               {&call.penalty, GSYRK_F64, count, true},
                               {&p->offsets, GSYRK_I64, count + 1, false},
                               {&p->indices, GSYRK_I32, p->entries, false},
                               {&p->ratings, GSYRK_F32, p->entries, false},
                               {&p->other_factors, GSYRK_F32, p->others * p->stride, false},
                               {&p->other_biases, GSYRK_F32, p->others, false},
                               {&p->other_gram, GSYRK_F32, p->dim * p->dim, false}};
  return target_call(step_and_loss, &call, arrays, COUNT(arrays), t->how);
}

void expect_success(const outcome *result) {
  expect(result->status == GSYRK_OK, NULL, "the call failed: %s", result->message.text);
  expect(result->guards_intact, NULL, "the call wrote outside an output");
}
