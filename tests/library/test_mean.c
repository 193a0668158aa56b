/* Each list's weighted mean, and its count of entries. */
#include <inttypes.h>
#include <stdlib.h>

#include "reference.h"
#include "suite.h"

enum { F32 = 2, F64 = 3, INNER = FLOAT_TYPES };

static const int64_t DIMS[] = {1, 2, 3, 4, 5, 8, 16, 31, 32, 33, 64, 130, 300};

typedef struct average {
  double value, slack;
} average;

static average average_of(const gsyrk_problem *p, const double *source, const reference *list,
                          int64_t at) {
  if (list->kind == BAD_INDEX || list->kind == BAD_OFFSETS) return (average){NAN, 0};
  if (list->count == 0) return (average){0, 0};
  long double sum = 0, weight = 0;
  double size = 0, magnitude = 0;
  for (int64_t entry = list->begin; entry < list->end; entry++) {
    if (get_index(p, entry) == p->pad) continue;
    long double w = weight_of(p, entry),
                x = source[(get_index(p, entry) - p->index_base) * p->dim + at];
    sum += w * x;
    weight += w;
    size += fabs((double)(w * x));
    magnitude += fabs((double)w);
  }
  if (weight == 0) return (average){NAN, 0};
  double mean = (double)(sum / weight);
  return (average){mean, tolerance_for(gs_real_type(p), list->count) *
                             (size + fabs(mean) * magnitude) / fabs((double)weight)};
}

/* Returns the count of overflows. */
static int64_t compare_mean(const trial *t, const double *source, const char *means, int64_t batch,
                            const reference *list) {
  const gsyrk_problem *p = &t->problem;
  int64_t overflows = 0;
  for (int64_t at = 0; at < p->dim; at++) {
    average wanted = average_of(p, source, list, at);
    double got = get_value(means, p->out_type, batch * p->dim + at);
    bool right = isfinite(wanted.value)
                     ? error_before_rounding(p, got, wanted.value) <= wanted.slack
                     : isnan(got) && !is_unwritten(means, p->out_type, batch * p->dim + at);
    expect(right, t, "mean[%" PRId64 "][%" PRId64 "] is %.17g, not %.17g within %.3g", batch, at,
           got, wanted.value, wanted.slack);
    overflows += isinf(got) != 0;
  }
  return overflows;
}

/* Runs the trial, checks it and frees it. */
static gsyrk_counts check_means(trial *t) {
  const gsyrk_problem *p = &t->problem;
  outcome result = target_run(p, t->how);
  double *source = decode_source(p);
  int64_t overflows = 0, batches = check_report(t, &result) ? p->batches : 0;
  for (int64_t batch = 0; batch < batches; batch++) {
    reference list = reference_list(p, batch);
    if (result.count)
      expect(result.count[batch] == list.count, t,
             "count[%" PRId64 "] is %" PRId64 ", not %" PRId64, batch, result.count[batch],
             list.count);
    if (result.mean) overflows += compare_mean(t, source, result.mean, batch, &list);
  }
  expect(result.counts.overflows == overflows * (1 + t->how.repeats) &&
             result.counts.failed_solves == 0,
         t, "%" PRId64 " overflows were counted, not %" PRId64, result.counts.overflows, overflows);
  free(source);
  outcome_free(&result);
  trial_free(t);
  return result.counts;
}

static void check_mean_recipe(recipe r) {
  trial t = trial_make(r);
  check_means(&t);
}

static recipe averaging(int variant, int64_t dim, int64_t length, int64_t batches) {
  recipe r = variant_of(variant, dim, length, batches);
  r.dim = dim;
  r.length = length;
  r.asks.mean = r.asks.count = true;
  return r;
}

static void mean_random_options(void) {
  for (int at = 0; at < COUNT(DIMS); at++)
    for (int kind = 0; kind < 3 * VARIANTS; kind++) {
      recipe r = with_random_options(averaging(kind % VARIANTS, DIMS[at], 1 + (kind * 13 + at) % 90,
                                               3 + 100 / (DIMS[at] + 2)));
      if (kind % 5 == 0) r.divisor = GSYRK_DIVIDE_SUM_MINUS_1;
      r.asks.mean = kind % 7 != 0;
      r.asks.count = kind % 7 != 1;
      check_mean_recipe(r);
    }
}

static void mean_large_problems(void) {
  static const int64_t lengths[] = {20000, 0, 3, 4097, 300};
  for (int at = 0; at < 8; at++) {
    recipe r =
        with_lengths(averaging(at % FLOAT_TYPES, DIMS[at + at / 2], 1, 1), lengths, COUNT(lengths));
    r.origin = at * 10;
    check_mean_recipe(at % 3 ? r : with_all_options(r));
  }
  check_mean_recipe(averaging(F32, 3, 2, 66000));
  check_mean_recipe(averaging(F32, 0, 5, 3));
  check_mean_recipe(averaging(INNER + F32, 5, 0, 3));
  /* No matrix is made, so the limit on its side does not apply. */
  recipe wide = averaging(F64, GSYRK_MAX_GRAM_SIDE + 7, 5, 3);
  wide.vectors = 9;
  check_mean_recipe(wide);
  check_mean_recipe(averaging(INNER + F32, 3, GSYRK_MAX_GRAM_SIDE + 7, 2));
}

/* The first entry is far from the others, which must keep their digits. */
static void mean_with_an_outlier(void) {
  for (int at = 0; at < COUNT(DIMS) - 2; at++) {
    recipe r = averaging(F32 + at % 2, DIMS[at], 3000, 1);
    r.nan_vector = true;
    trial t = trial_make(r);
    for (int64_t value = 0; value < r.dim; value++) trial_set_source(&t, 0, value, 1234.567);
    trial_set_index(&t, 0, 0);
    check_means(&t);
  }
}

/* Batch 1 has NaN, batch 2 a bad index and batch 3 weights that sum to 0. All means overflow f16.
 */
static void mean_special_values(void) {
  for (int at = 0; at < COUNT(DIMS); at++) {
    recipe r = averaging(F32 + at % 2, DIMS[at], 6, 5);
    r.nan_vector = true;
    r.weights = POSITIVE;
    r.centering = at % 3;
    r.origin = 1e5;
    r.out_type = GSYRK_F16;
    trial t = trial_make(r);
    trial_set_index(&t, 8, 0);
    trial_set_index(&t, 13, INT32_MAX);
    for (int entry = 18; entry < 24; entry++)
      set_value(t.weights, gs_real_type(&t.problem), entry, entry % 2 ? 1 : -1);
    expect(check_means(&t).overflows == 2 * r.dim, NULL,
           "the overflows of two means were not counted");
  }
}

static void mean_bits(void) {
  static const int64_t lengths[] = {9000, 2, 0, 33, 300, 64};
  for (int at = 0; at < COUNT(DIMS); at++) {
    recipe r = averaging(at % FLOAT_TYPES, DIMS[at], 40, 20);
    check_bits(with_random_options(at % 2 ? r : with_lengths(r, lengths, COUNT(lengths))));
  }
}

static void mean_graphs(void) {
  need_gpu();
  for (int at = 2; at < COUNT(DIMS); at += 5) {
    trial t = captured_trial(with_all_options(averaging(F32, DIMS[at], 40, 9)));
    check_means(&t);
  }
}

static void small_means(void) {
  for (int variant = 0; variant < VARIANTS; variant++) {
    recipe r = with_all_options(averaging(variant, DIMS[variant * 3 / 2 + 1], 37, 3));
    r.vectors = 9;
    r.misaligned = variant % 2;
    check_mean_recipe(r);
  }
}

const test mean_tests[] = {TEST(mean_graphs),
                           TEST(small_means),
                           TEST(mean_random_options),
                           TEST(mean_large_problems),
                           TEST(mean_with_an_outlier),
                           TEST(mean_special_values),
                           TEST(mean_bits),
                           {0}};
