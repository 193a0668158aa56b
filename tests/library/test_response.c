/* Weighted least squares: solves whose right-hand sides come from responses. */
#include <inttypes.h>

#include "check_solve.h"
#include "suite.h"

enum { F32 = 2, F64 = 3 };

static const int64_t SIDES[] = {1, 2, 3, 4, 5, 8, 12, 16, 17, 32, 33, 64, 100, 128, 130};
static const int64_t RESPONSES[] = {1, 2, 3, 4, 5, 8, 9, 16, 17, 33, 7};

static recipe fitting(int type, int64_t side, int64_t terms, int64_t responses) {
  recipe r = solving(variant_of(type, side, terms, 2 + 200 / (side + 4)));
  r.responses = responses;
  return r;
}

/* Three vectors [1] with weights 1, 0.5 and 0.5: a response of 7 gives 7, and an rhs of 7
 * gives 10.5. */
static void response_known_values(void) {
  for (int kind = 0; kind < 2 * FLOAT_TYPES; kind++) {
    recipe r = fitting(kind / 2, 1, 3, kind % 2);
    r.batches = 1;
    r.vectors = 3;
    r.weights = POSITIVE;
    r.ridge = NO_TERM;
    trial t = trial_make(r);
    gsyrk_type real = gs_real_type(&t.problem);
    for (int at = 0; at < 3; at++) {
      trial_set_source(&t, at, 0, 1);
      trial_set_index(&t, at, at);
      set_value(t.weights, real, at, at ? 0.5 : 1);
      if (t.response) set_value(t.response, real, at, 7);
    }
    t.problem.rhs_value = t.response ? 0 : 7;
    outcome result = target_run(&t.problem, t.how);
    check_solutions(&t, &result);
    double got = get_value(result.solution, real, 0), wanted = t.response ? 7 : 10.5;
    expect(fabs(got - wanted) <= wanted * tolerance_for(real, 3), &t, "x is %.17g, not %g", got,
           wanted);
    outcome_free(&result);
    trial_free(&t);
  }
  expect_coverage(1, 0);
}

static void response_every_side(void) {
  for (int64_t side = 1; side <= 130; side++) {
    recipe r = fitting(F32 + (int)(side / 2 % 2), side, 1 + side * 7 % 90,
                       RESPONSES[side % COUNT(RESPONSES)]);
    r.batches = 1 + 100 / (side + 3);
    r.weights = side % 3 ? POSITIVE : ABSENT;
    check_solve_recipe(r);
  }
  expect_coverage(0.9, 0);
}

static void response_random_options(void) {
  for (int at = 0; at < COUNT(SIDES); at++)
    for (int kind = 0; kind < (SIDES[at] > 33 ? 4 : 16); kind++) {
      recipe r =
          with_random_options(fitting(kind % FLOAT_TYPES, SIDES[at], 4 + (11 * kind + 5 * at) % 80,
                                      RESPONSES[(at + kind) % COUNT(RESPONSES)]));
      if (kind % 3 == 0) r.divisor = GSYRK_DIVIDE_SUM + kind % 2;
      r.asks.logdet = kind % 5 == 1;
      r.asks.inverse = kind % 7 == 1;
      check_solve_recipe(r);
    }
  expect_coverage(0.5, 0.05);
}

/* The smaller system may serve these, with each kind of base and ridge. */
static void response_of_short_lists(void) {
  for (int kind = 0; kind < 24; kind++) {
    recipe r =
        fitting(F32 + kind % 2, 40 + 9 * kind, 2 + kind % 7, RESPONSES[kind % COUNT(RESPONSES)]);
    r.weights = POSITIVE;
    r.divisor = kind % 4;
    r.padding = 0.2;
    r.base = kind % 3;
    if (kind % 3 == 2) r.ridge = ONE_EACH;
    check_solve_recipe(r);
  }
  expect_coverage(0.9, 0);
}

static void response_large_problems(void) {
  static const int64_t lengths[] = {9000, 0, 3, 4097, 300}, sides[] = {3, 16, 40};
  for (int at = 0; at < 2 * COUNT(sides); at++) {
    recipe r = with_lengths(fitting(F32 + at % 2, sides[at / 2], 1, at % 3 ? 3 : 18), lengths,
                            COUNT(lengths));
    check_solve_recipe(at % 4 % 3 ? r : with_all_options(r));
  }
  check_solve_recipe(fitting(F64, 270, 300, 5));
  recipe r = fitting(F32, GSYRK_MAX_SOLVE_SIDE, 70, 2);
  r.batches = 1;
  r.divisor = GSYRK_DIVIDE_N;
  check_solve_recipe(r);
  r = fitting(F32, 5, 9, GSYRK_MAX_RESPONSES);
  r.batches = 3;
  check_solve_recipe(r);
  r = fitting(F32, 2, 3, 2);
  r.batches = 66000;
  check_solve_recipe(r);
  expect_coverage(0.9, 0);
}

/* Only batch 1 holds vector 0, and only one of its responses is not finite. */
static void response_that_is_not_finite_flags_its_batch(void) {
  for (int at = 0; at < COUNT(SIDES); at++) {
    int64_t responses = RESPONSES[at % COUNT(RESPONSES)];
    recipe r = fitting(F32 + at % 2, SIDES[at], 20, responses);
    r.nan_vector = true;
    r.asks.logdet = r.asks.inverse = at % 3 == 0;
    trial t = trial_make(r);
    for (int64_t value = 0; value < r.dim; value++) trial_set_source(&t, 0, value, 1);
    for (int64_t response = 0; response < responses; response++)
      set_value(t.response, gs_real_type(&t.problem), response,
                response < responses - 1 ? 1
                : at % 4                 ? NAN
                                         : INFINITY);
    trial_set_index(&t, r.length + 3, 0);
    int64_t flagged = check_solve(&t).flagged;
    expect(flagged == 1, NULL, "%" PRId64 " batches of side %" PRId64 " are flagged", flagged,
           SIDES[at]);
  }
  expect_coverage(0.8, 0.01);
}

static void response_of_a_bad_index_is_not_read(void) {
  for (int at = 0; at < COUNT(SIDES); at += 2) {
    trial t = trial_make(fitting(F32 + at / 2 % 2, SIDES[at], 20, 3));
    trial_set_index(&t, 25, at % 4 ? INT32_MAX : -2);
    check_solve(&t);
  }
  expect_coverage(0.8, 0.01);
}

static void response_bits(void) {
  for (int at = 0; at < COUNT(SIDES); at++) {
    recipe r = fitting(at % FLOAT_TYPES, SIDES[at], 40, RESPONSES[at % COUNT(RESPONSES)]);
    check_bits(r);
    check_bits(with_random_options(r));
  }
}

static void response_graphs(void) {
  need_gpu();
  for (int at = 2; at < COUNT(SIDES); at += 2) {
    trial t = captured_trial(fitting(F32 + at / 2 % 2, SIDES[at], 40, 5));
    check_solve(&t);
  }
  expect_coverage(0.9, 0);
}

static void small_responses(void) {
  for (int at = 2; at < COUNT(SIDES); at += 2) {
    recipe r = fitting(at / 2 % FLOAT_TYPES, SIDES[at], 20, RESPONSES[at % COUNT(RESPONSES)]);
    r.vectors = 9;
    r.batches = 3;
    r.misaligned = at % 4;
    check_solve_recipe(at % 3 ? r : with_all_options(r));
  }
  expect_coverage(0.6, 0);
}

const test response_tests[] = {TEST(response_graphs),
                               TEST(small_responses),
                               TEST(response_known_values),
                               TEST(response_every_side),
                               TEST(response_random_options),
                               TEST(response_of_short_lists),
                               TEST(response_large_problems),
                               TEST(response_that_is_not_finite_flags_its_batch),
                               TEST(response_of_a_bad_index_is_not_read),
                               TEST(response_bits),
                               {0}};
