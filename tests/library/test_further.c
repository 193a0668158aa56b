/* The further results of a solve: the logarithm of G's determinant, and its inverse. */
#include <inttypes.h>

#include "check_solve.h"
#include "suite.h"

enum { F32 = 2, F64 = 3, INNER = FLOAT_TYPES };

static const int64_t SIDES[] = {1, 2, 3, 4, 5, 8, 12, 16, 17, 32, 33, 64, 100, 128, 130};

/* By `which`, modulo 3: both results, the logdet alone, or the inverse alone. */
static recipe inverting(int variant, int64_t side, int64_t terms, int64_t which) {
  recipe r = solving(variant_of(variant, side, terms, 2 + 150 / (side + 4)));
  r.asks = (request){.logdet = which % 3 != 2, .inverse = which % 3 != 1};
  return r;
}

/* One list of the vectors [1, 0] and [1, 1], times `scale`. */
static trial two_vectors(int variant, double scale, double ridge) {
  recipe r = inverting(variant, 2, 2, 0);
  r.batches = 1;
  trial t = trial_make(r);
  for (int at = 0; at < 4; at++) trial_set_source(&t, at / 2, at % 2, at == 1 ? 0 : scale);
  for (int entry = 0; entry < 2; entry++) trial_set_index(&t, entry, entry);
  t.problem.ridge = ridge;
  return t;
}

/* G is [[3, 1], [1, 2]], or in the inner form [[2, 1], [1, 3]]. */
static void further_known_values(void) {
  for (int variant = 0; variant < VARIANTS; variant++) {
    trial t = two_vectors(variant, 1, 1);
    outcome result = target_run(&t.problem, t.how);
    check_solutions(&t, &result);
    gsyrk_type real = gs_real_type(&t.problem);
    const double inverse[] = {0.4, -0.2, -0.2, 0.6}, slack = tolerance_for(real, 2);
    expect(fabs(get_value(result.logdet, real, 0) - log(5)) <= slack, &t, "logdet is not log 5");
    for (int at = 0; at < 4; at++)
      expect(fabs(get_value(result.inverse, real, at) - inverse[variant < INNER ? at : 3 - at]) <=
                 slack,
             &t, "element %d of the inverse is wrong", at);
    outcome_free(&result);
    trial_free(&t);
  }
  expect_coverage(1, 0);
}

static void further_every_side(void) {
  for (int64_t side = 1; side <= 130; side++) {
    recipe r = inverting(F32 + (int)(side / 2 % 2) + INNER * (int)(side / 4 % 2), side,
                         1 + side * 7 % 90, side % 5);
    r.batches = 1 + 100 / (side + 3);
    r.padding = side % 3 ? 0.2 : 0;
    check_solve_recipe(r);
  }
  expect_coverage(0.9, 0);
}

static void further_random_options(void) {
  for (int at = 0; at < COUNT(SIDES); at++)
    for (int kind = 0; kind < (SIDES[at] > 33 ? 1 : 2) * VARIANTS; kind++)
      check_solve_recipe(with_random_options(
          inverting(kind % VARIANTS, SIDES[at], 4 + (11 * kind + 5 * at) % 80, at + kind)));
  expect_coverage(0.5, 0.05);
}

static void further_large_problems(void) {
  static const int64_t lengths[] = {9000, 0, 3, 4097, 300};
  check_solve_recipe(with_lengths(inverting(F32, 9, 1, 0), lengths, COUNT(lengths)));
  check_solve_recipe(with_all_options(inverting(INNER + F64, 270, 100, 0)));
  recipe r =
      inverting(F32, target_config()->device == GSYRK_CUDA ? GSYRK_MAX_SOLVE_SIDE : 530, 70, 0);
  r.batches = 1;
  r.divisor = GSYRK_DIVIDE_N;
  check_solve_recipe(r);
  r = inverting(F32, 2, 3, 0);
  r.batches = 66000;
  check_solve_recipe(r);
  check_solve_recipe(inverting(F32, 0, 3, 0));
  expect_coverage(0.9, 0);
}

/* The determinant itself would overflow or vanish, and some inverses overflow f16. */
static void further_extreme_scales(void) {
  for (int at = 0; at < 2 * COUNT(SIDES); at++) {
    recipe r = inverting(F32 + at / 2 % 2, SIDES[at / 2], 9, 0);
    r.batches = 2;
    if (at % 3 == 0) r.out_type = GSYRK_F16;
    trial t = trial_make(r);
    double scale = at % 2 ? 0x1p-40 : 0x1p40;
    for (int64_t value = 0; value < t.problem.vectors * r.dim; value++)
      set_value(t.source, r.source_type, value, scale * get_value(t.source, r.source_type, value));
    t.problem.ridge *= scale * scale;
    check_solve(&t);
  }
  expect_coverage(1, 0);
}

/* G is a base whose diagonal is huge and tiny in turn, so the pivots' logarithms nearly cancel. */
static void further_logdet_of_uneven_rows(void) {
  for (int at = 0; at < 8; at++) {
    recipe r = inverting(F64, at % 2 ? 2 : 34, 1, 1);
    r.batches = 1;
    r.base = true;
    trial t = trial_make(r);
    t.problem.ridge = 0;
    for (int64_t value = 0; value < t.problem.vectors * r.dim; value++)
      set_value(t.source, GSYRK_F64, value, 0);
    double *base = t.base, product = 1.1 + at / 10.0;
    for (int64_t value = 0; value < r.dim * r.dim; value++) base[value] = 0;
    for (int64_t line = 0; line < r.dim; line++)
      base[line * (r.dim + 1)] = ldexp(line ? 1 : product, line % 2 ? -990 : 990);
    outcome result = target_run(&t.problem, t.how);
    double logdet = get_value(result.logdet, GSYRK_F64, 0);
    expect(fabs(logdet - log(product)) <= 1e-14, &t, "logdet is %.17g, not log %g", logdet,
           product);
    outcome_free(&result);
    trial_free(&t);
  }
}

/* G is subnormal in f32, so its inverse is infinite, though b and x are 0. */
static void further_infinite_inverse_is_flagged(void) {
  trial t = two_vectors(F32, 0x1.4p-64, 0);
  t.problem.rhs_value = 0;
  outcome result = target_run(&t.problem, t.how);
  bool counted = result.counts.nonfinite_solves == 1 || target_config()->device == GSYRK_CUDA;
  expect(result.info[0] == 1 && result.counts.failed_solves == 1 && counted, &t,
         "an infinite inverse was not flagged");
  expect(isnan(get_value(result.solution, GSYRK_F32, 1)) &&
             isnan(get_value(result.logdet, GSYRK_F32, 0)) &&
             isnan(get_value(result.inverse, GSYRK_F32, 3)),
         &t, "a flagged batch is not NaN");
  outcome_free(&result);
  trial_free(&t);
}

/* These lists are solved by their smaller systems, but only in a plain solve. */
static void further_results_give_no_second_chance(void) {
  for (int kind = 0; kind < 4; kind++) {
    recipe r = inverting(F32, 64, 8, kind);
    r.vectors = 5000;
    if (kind % 3 == 0) r.asks = (request){0};
    r.responses = kind == 3;
    trial t = trial_make(r);
    t.problem.ridge = 1e-9;
    int64_t flagged = check_solve(&t).flagged;
    expect(flagged == (kind ? r.batches : 0), NULL, "%" PRId64 " batches are flagged in case %d",
           flagged, kind);
  }
  expect_coverage(0, 0);
}

static void further_bits(void) {
  for (int at = 0; at < COUNT(SIDES); at++) {
    recipe r = inverting(at % VARIANTS, SIDES[at], 40, at);
    check_bits(r);
    check_bits(with_random_options(r));
  }
}

static void further_graphs(void) {
  need_gpu();
  for (int at = 2; at < COUNT(SIDES); at += 2) {
    trial t = captured_trial(inverting(F32 + at / 2 % 2, SIDES[at], 40, 0));
    check_solve(&t);
  }
  expect_coverage(0.9, 0);
}

static void small_further_results(void) {
  for (int at = 2; at < COUNT(SIDES); at += 2) {
    recipe r = inverting(at / 2 % VARIANTS, SIDES[at], 20, 0);
    r.vectors = 9;
    r.batches = 3;
    r.misaligned = at % 4;
    check_solve_recipe(at % 3 ? r : with_all_options(r));
  }
  expect_coverage(0.6, 0);
}

const test further_tests[] = {TEST(further_graphs),
                              TEST(small_further_results),
                              TEST(further_known_values),
                              TEST(further_every_side),
                              TEST(further_random_options),
                              TEST(further_large_problems),
                              TEST(further_extreme_scales),
                              TEST(further_logdet_of_uneven_rows),
                              TEST(further_infinite_inverse_is_flagged),
                              TEST(further_results_give_no_second_chance),
                              TEST(further_bits),
                              {0}};
