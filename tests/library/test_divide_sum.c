/* Dividing by the sum of the weights, in gram, solve and eigh. */
#include <inttypes.h>

#include "check_eigh.h"
#include "suite.h"

enum { F32 = 2, F64 = 3, INNER = FLOAT_TYPES };
enum { GRAM, SOLVE, EIGH, EIGH_AND_SOLVE, OPERATIONS };

static const int64_t SIDES[] = {1, 2, 3, 4, 8, 13, 16, 32, 40, 64, 100, 128, 140};

static recipe operating(recipe r, int operation) {
  if (operation == SOLVE || operation == EIGH_AND_SOLVE) r = solving(r);
  return operation >= EIGH ? decomposing(r) : r;
}

static recipe dividing(recipe r, int64_t which) {
  r.divisor = which % 2 ? GSYRK_DIVIDE_SUM_MINUS_1 : GSYRK_DIVIDE_SUM;
  return r;
}

/* Runs a trial of any operation, checks it and frees it. */
static gsyrk_counts check_any(trial t) {
  if (t.how.asks.values) return check_eigh(&t);
  if (!t.how.solves) return check_trial(&t);
  outcome result = target_run(&t.problem, t.how);
  check_solutions(&t, &result);
  outcome_free(&result);
  trial_free(&t);
  return result.counts;
}

/* The variance of 0 and 1, each with a weight of 3, is 0.3 as from numpy.cov with fweights. */
static void divide_sum_known_values(void) {
  for (int kind = 0; kind < 2 * FLOAT_TYPES; kind++) {
    recipe r = dividing(variant_of(kind / 2, 1, 2, 1), kind);
    r.weights = POSITIVE;
    r.centering = GSYRK_CENTER_MEAN;
    trial t = trial_make(r);
    gsyrk_type real = gs_real_type(&t.problem);
    for (int at = 0; at < 2; at++) {
      trial_set_source(&t, at, 0, at);
      trial_set_index(&t, at, at);
      set_value(t.weights, real, at, 3);
    }
    outcome result = target_run(&t.problem, t.how);
    check_outcome(&t, &result);
    double got = get_value(result.gram, real, 0), wanted = kind % 2 ? 0.3 : 0.25;
    expect(fabs(got - wanted) <= wanted * tolerance_for(real, 2), &t, "G is %.17g, not %g", got,
           wanted);
    outcome_free(&result);
    trial_free(&t);
  }
}

static void check_random_options(int operation, int rounds) {
  for (int at = 0; at < COUNT(SIDES); at++)
    for (int kind = 0; kind < (SIDES[at] > 40 ? 1 : rounds) * VARIANTS; kind++) {
      recipe r = variant_of(kind % VARIANTS, SIDES[at], 2 + (kind * 17 + at * 5) % 90,
                            2 + 150 / (SIDES[at] + 3));
      check_any(trial_make(dividing(with_random_options(operating(r, operation)), at + kind / 3)));
    }
}

static void divide_sum_in_gram(void) {
  check_random_options(GRAM, 4);
  check_recipe(dividing(with_all_options(variant_of(F32, 300, 70, 3)), 0));
}

static void divide_sum_in_solve(void) {
  check_random_options(SOLVE, 2);
  /* Short lists, which take the smaller system. */
  for (int kind = 0; kind < 12; kind++) {
    recipe r = dividing(solving(variant_of(F32 + kind % 2, kind < 6 ? 64 : 150, 9, 5)), kind / 2);
    r.weights = POSITIVE;
    r.base = kind % 3;
    if (kind % 3 == 2) r.ridge = ONE_EACH;
    check_solve_recipe(r);
  }
  expect_coverage(0.4, 0.05);
}

static void divide_sum_in_eigh(void) {
  check_random_options(EIGH, 1);
  expect_coverage(0.7, 0.02);
}

static void divide_sum_of_long_lists(void) {
  static const int64_t lengths[] = {20000, 0, 3, 4097, 300, 1};
  for (int at = 0; at < 10; at++) {
    recipe r =
        with_lengths(variant_of((at + 2) % FLOAT_TYPES, SIDES[at], 1, 1), lengths, COUNT(lengths));
    r.weights = POSITIVE;
    r.centering = at % 2;
    r.padding = 0.1;
    check_any(trial_make(dividing(operating(r, at % 3), at / 2)));
  }
  expect_coverage(0.5, 0);
}

/* The weights of batches 0 to 3 sum to 0, -2, 1 and 0.5. Batch 4 is empty. */
static void divide_sum_that_is_not_positive(void) {
  static const double sums[] = {0, -2, 1, 0.5};
  for (int at = 0; at < COUNT(SIDES); at++)
    for (int kind = at % 2; kind < 2 * OPERATIONS; kind += 1 + (SIDES[at] > 16) * 2) {
      recipe r = dividing(operating(variant_of(F32 + at % 2, SIDES[at], 4, 6), kind / 2), kind);
      r.weights = POSITIVE;
      r.centering = at % 3;
      trial t = trial_make(r);
      for (int entry = 0; entry < 16; entry++)
        set_value(t.weights, gs_real_type(&t.problem), entry, sums[entry / 4] / 4);
      for (int entry = 16; entry < 20; entry++) trial_set_index(&t, entry, -1);
      gsyrk_counts counts = check_any(t);
      int64_t undefined = kind % 2 ? 4 : 2;
      expect(counts.undefined_means == undefined &&
                 counts.failed_solves == (kind / 2 == GRAM ? 0 : undefined) &&
                 counts.nonfinite_solves == 0,
             NULL, "at side %" PRId64 ", %" PRId64 " batches were undefined and %" PRId64 " failed",
             SIDES[at], counts.undefined_means, counts.failed_solves);
    }
  expect_coverage(0.4, 0.4);
}

static void divide_sum_bits(void) {
  for (int at = 0; at < COUNT(SIDES); at++)
    for (int operation = GRAM; operation <= SOLVE; operation++) {
      recipe r = operating(variant_of(at % FLOAT_TYPES, SIDES[at], 70, 3 + 200 / (SIDES[at] + 3)),
                           operation);
      r = with_random_options(r);
      r.weights = POSITIVE;
      check_bits(dividing(r, at));
    }
}

static void divide_sum_graphs(void) {
  need_gpu();
  for (int at = 2; at < COUNT(SIDES); at += 2)
    check_any(captured_trial(dividing(
        with_all_options(operating(variant_of(F32, SIDES[at], 40, 5), at / 2 % 3)), at / 4)));
  expect_coverage(0.3, 0);
}

static void small_divide_sum(void) {
  for (int at = 2; at < COUNT(SIDES); at++) {
    recipe r = with_all_options(operating(variant_of(at % VARIANTS, SIDES[at], 20, 3), at % 3));
    r.vectors = 9;
    check_any(trial_make(dividing(r, at)));
  }
  expect_coverage(0.3, 0);
}

const test divide_sum_tests[] = {
    TEST(divide_sum_graphs),        TEST(small_divide_sum),
    TEST(divide_sum_known_values),  TEST(divide_sum_in_gram),
    TEST(divide_sum_in_solve),      TEST(divide_sum_in_eigh),
    TEST(divide_sum_of_long_lists), TEST(divide_sum_that_is_not_positive),
    TEST(divide_sum_bits),          {0}};
