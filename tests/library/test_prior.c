/* Solves whose right-hand sides have a prior. */
#include <inttypes.h>

#include "check_solve.h"
#include "suite.h"

enum { F32 = 2, F64 = 3 };

static const int64_t SIDES[] = {1, 3, 4, 8, 13, 16, 17, 32, 33, 48, 64, 100, 128, 130};

static recipe with_prior(int type, int64_t side, int64_t terms) {
  recipe r = solving(variant_of(type, side, terms, 2 + 300 / (side + 4)));
  r.prior = true;
  return r;
}

/* The lists of 3 would otherwise go to the smaller system, which has no place for a prior. */
static void prior_with_short_long_and_empty_lists(void) {
  static const int64_t lengths[] = {3, 0, 1, 40, 5000, 200, 0, 17};
  for (int at = 0; at < 2 * COUNT(SIDES); at++) {
    recipe r = with_lengths(with_prior(at % 4 == 3 ? F64 : F32, SIDES[at / 2], 1), lengths,
                            at % 3 ? 4 : COUNT(lengths));
    r.base = at % 2;
    r.weights = at % 3 ? POSITIVE : ABSENT;
    check_solve_recipe(r);
  }
  expect_coverage(0.6, 0);
}

static void prior_random_options(void) {
  for (int at = 0; at < COUNT(SIDES); at++)
    for (int kind = 0; kind < 4; kind++) {
      recipe r = with_random_options(with_prior(kind, SIDES[at], 4 + (31 * kind + 5 * at) % 80));
      r.asks.logdet = r.asks.inverse = (at + kind) % 5 == 1;
      check_solve_recipe(r);
    }
  check_solve_recipe(with_prior(F32, 270, 30));
  expect_coverage(0.5, 0.05);
}

static void prior_that_is_not_finite_flags_its_batch(void) {
  for (int at = 0; at < COUNT(SIDES); at++) {
    trial t = trial_make(with_prior(F32 + at % 2, SIDES[at], 20));
    set_value(t.prior, gs_real_type(&t.problem), 2 * SIDES[at] - 1, at % 3 ? NAN : INFINITY);
    int64_t flagged = check_solve(&t).flagged;
    expect(flagged == 1, NULL, "%" PRId64 " batches of side %" PRId64 " are flagged", flagged,
           SIDES[at]);
  }
  expect_coverage(0.8, 0.01);
}

static void prior_bits(void) {
  for (int at = 0; at < COUNT(SIDES); at += 2) check_bits(with_prior(F32, SIDES[at], 40));
}

static void prior_refusals(void) {
  float values[4] = {0}, out[4];
  int32_t indices[2] = {0}, info[1];
  gsyrk_problem p = {sizeof p,           values,       .vectors = 2, .dim = 2,
                     .indices = indices, .batches = 1, .length = 2,  .prior = values};
  expect_refusal(gsyrk_gram(target_context(), &p, out, NULL), "prior does not go with gram");
  p.response = values;
  expect_refusal(gsyrk_solve(target_context(), &p, out, info), "prior does not go with a response");
  p.response = NULL;
  p.form = GSYRK_INNER;
  expect_refusal(gsyrk_solve(target_context(), &p, out, info), "prior goes with the outer form");
}

const test prior_tests[] = {TEST(prior_with_short_long_and_empty_lists),
                            TEST(prior_random_options),
                            TEST(prior_that_is_not_finite_flags_its_batch),
                            TEST(prior_bits),
                            TEST(prior_refusals),
                            {0}};
