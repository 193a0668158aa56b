/* Short lists with a ridge so small that G is singular to rounding. Past side 32 the smaller system
   still solves them, and elsewhere they are flagged. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "check_solve.h"
#include "solution.h"
#include "suite.h"

enum { BATCHES = 8 };

static recipe short_lists(int variant, int64_t side, int64_t terms) {
  recipe r = solving(variant_of(variant, side, terms, BATCHES));
  r.vectors = BATCHES * r.length;
  r.rhs = ONE_EACH;
  return r;
}

/* Each list has distinct vectors, but if `repeats`, every fourth ends with its first one. */
static trial tiny_ridge_trial(recipe r, bool repeats) {
  trial t = trial_make(r);
  gsyrk_type real = gs_real_type(&t.problem);
  t.problem.ridge = real == GSYRK_F64 ? 1e-18 : 1e-9;
  for (int64_t entry = 0; entry < t.problem.entries; entry++) trial_set_index(&t, entry, entry);
  for (int64_t batch = 0; batch < BATCHES; batch++) {
    if (t.ridges) set_value(t.ridges, real, batch, t.problem.ridge * (double)(1 + batch));
    if (repeats && batch % 4 == 3)
      trial_set_index(&t, (batch + 1) * r.length - 1, batch * r.length);
  }
  return t;
}

/* The error of x, relative to its norm. The promised bound says nothing at this condition number.
   Without weights the exact x is A' z, where z solves the inner form, which is well conditioned. */
static double relative_error(const gsyrk_problem *p, const outcome *result, int64_t batch) {
  gsyrk_problem inner = *p;
  inner.form = GSYRK_INNER;
  double *source = decode_source(p), error = 0, norm = 0;
  solution z = solution_of(&inner, (request){0}, source, batch);
  for (int64_t at = 0; at < p->dim; at++) {
    long double x = 0;
    for (int64_t place = 0; place < p->length; place++)
      x += (long double)z.x[place] * source[get_index(p, batch * p->length + place) * p->dim + at];
    double got = get_value(result->solution, p->out_type, batch * p->dim + at);
    error = hypot(error, (double)(got - x));
    norm = hypot(norm, (double)x);
  }
  solution_free(&z);
  free(source);
  return error / norm;
}

static void check_distinct_and_repeated(recipe r) {
  trial t = tiny_ridge_trial(r, true);
  outcome result = target_run(&t.problem, t.how);
  check_solutions(&t, &result);
  double allowed = gs_real_type(&t.problem) == GSYRK_F64 ? 1e-14 : 4e-6;
  for (int64_t batch = 0; batch < BATCHES; batch++) {
    bool repeats = batch % 4 == 3;
    expect(result.info[batch] == repeats, &t, "batch %" PRId64 " has info %d", batch,
           result.info[batch]);
    double error = result.info[batch] || repeats ? 0 : relative_error(&t.problem, &result, batch);
    expect(error <= allowed, &t, "batch %" PRId64 " is off by %.3g of its norm", batch, error);
  }
  outcome_free(&result);
  trial_free(&t);
}

static void solve_tiny_ridge_by_the_smaller_system(void) {
  static const int64_t shapes[][2] = {{64, 8}, {33, 4}, {100, 20}, {129, 33}, {256, 64}};
  for (int at = 0; at < COUNT(shapes); at++)
    for (int type = at < 2 ? 0 : 2; type < FLOAT_TYPES; type++) {
      recipe r = short_lists(type, shapes[at][0], shapes[at][1]);
      r.ridge = at % 2 ? ONE_EACH : ONE_FOR_ALL;
      check_distinct_and_repeated(r);
    }
  expect_coverage(0.4, 0);
}

static void expect_flags(trial *t, int64_t wanted) {
  int64_t flagged = check_solve(t).flagged;
  expect(flagged == wanted, NULL,
         "with M = %" PRId64 " and n = %" PRId64 ", %" PRId64 " batches are flagged, not %" PRId64,
         t->problem.dim, t->problem.length, flagged, wanted);
}

static void solve_tiny_ridge_with_weights_and_centres(void) {
  for (int turn = 0; turn < 12; turn++) {
    recipe r = short_lists(turn % 3, 40 + 11 * turn, 3 + 2 * turn);
    r.weights = POSITIVE;
    r.divisor = turn / 4;
    r.centering = turn % 4 == 1 ? GSYRK_CENTER_GIVEN : GSYRK_CENTER_NONE;
    trial t = tiny_ridge_trial(r, false);
    for (int64_t entry = 0; turn % 2 == 0 && entry < t.problem.entries; entry += 5)
      set_value(t.weights, GSYRK_F32, entry, 0);
    expect_flags(&t, 0);
  }
  expect_coverage(0.9, 0);
}

/* Here G may be the cheaper system, and the smaller one must be tried after it has failed. Each
   vector lies near an axis of its own, so that even this many are clearly independent. */
static void solve_tiny_ridge_with_almost_full_lists(void) {
  static const int64_t sides[] = {33, 48, 64, 130};
  for (int at = 0; at < COUNT(sides); at++) {
    trial t = tiny_ridge_trial(short_lists(2, sides[at], sides[at] - 1), false);
    for (int64_t vector = 0; vector < t.problem.vectors; vector++)
      trial_set_source(&t, vector, vector % t.problem.length, 4 * sqrt((double)sides[at]));
    /* Twins make the last pivot of G, in any order, a small multiple of the ridge. */
    for (int64_t vector = 0; vector < t.problem.vectors; vector++)
      trial_set_source(&t, vector, sides[at] - 1,
                       get_value(t.source, GSYRK_F32, vector * t.problem.source_stride));
    expect_flags(&t, 0);
  }
  expect_coverage(1, 0);
}

static void solve_tiny_ridge_where_g_decides(void) {
  for (int type = 0; type < FLOAT_TYPES; type++) {
    const recipe recipes[] = {short_lists(type, 32, 8), short_lists(type, 13, 2),
                              short_lists(FLOAT_TYPES + type, 64, 8),
                              short_lists(FLOAT_TYPES + type, 130, 40)};
    for (int at = 0; at < COUNT(recipes); at++) {
      trial t = tiny_ridge_trial(recipes[at], false);
      expect_flags(&t, BATCHES);
    }
    recipe r = short_lists(type, 64, 8);
    r.weights = POSITIVE;
    trial t = tiny_ridge_trial(r, false);
    set_value(t.weights, gs_real_type(&t.problem), 11, -1e-30);
    expect_flags(&t, 1);
  }
  expect_coverage(0, 0);
}

/* b overflows f32, which the smaller system would never see. */
static void solve_tiny_ridge_where_b_overflows(void) {
  for (int64_t length = 20; length <= 40; length += 20) {
    trial t = tiny_ridge_trial(short_lists(2, 64, length), false);
    for (int64_t entry = 0; entry < t.problem.entries; entry++)
      set_value(t.rhs, GSYRK_F32, entry, 2e38);
    outcome result = target_run(&t.problem, t.how);
    gsyrk_counts counts = result.counts;
    expect(counts.failed_solves == BATCHES && counts.nonfinite_solves == BATCHES, &t,
           "%" PRId64 " solves failed, and %" PRId64 " are not finite", counts.failed_solves,
           counts.nonfinite_solves);
    outcome_free(&result);
    trial_free(&t);
  }
}

/* The base is as small as the ridge, so only the smaller system can solve these lists. The first
   has a b of 0. */
static void solve_tiny_ridge_and_base(void) {
  static const int64_t shapes[][2] = {{33, 3}, {64, 8}, {70, 35}, {150, 20}};
  for (int turn = 0; turn < 4 * COUNT(shapes); turn++) {
    recipe r = short_lists(2 + turn % 2, shapes[turn / 4][0], shapes[turn / 4][1]);
    r.base = true;
    r.ridge = turn / 2 % 2 ? ONE_EACH : ONE_FOR_ALL;
    trial t = tiny_ridge_trial(r, false);
    gsyrk_type real = gs_real_type(&t.problem);
    for (int64_t at = 0; at < r.dim * r.dim; at++)
      set_value(t.base, real, at, get_value(t.base, real, at) * t.problem.ridge);
    for (int64_t entry = 0; entry < r.length; entry++) set_value(t.rhs, real, entry, 0);
    expect_flags(&t, 0);
  }
  expect_coverage(0, 0);
}

static void small_solves_with_a_tiny_ridge(void) {
  check_distinct_and_repeated(short_lists(2, 64, 8));
  expect_coverage(0.7, 0);
}

const test solve_tiny_ridge_tests[] = {
    TEST(solve_tiny_ridge_by_the_smaller_system),  TEST(solve_tiny_ridge_with_weights_and_centres),
    TEST(solve_tiny_ridge_with_almost_full_lists), TEST(solve_tiny_ridge_where_g_decides),
    TEST(solve_tiny_ridge_where_b_overflows),      TEST(solve_tiny_ridge_and_base),
    TEST(small_solves_with_a_tiny_ridge),          {0}};
