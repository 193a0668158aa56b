/* Lists shorter than their vectors, wherever the smaller equivalent system is undefined, or is
   less accurate than G allows. */
#include <math.h>
#include <stdlib.h>

#include "check_solve.h"
#include "suite.h"

static const int64_t SIDES[] = {16, 32, 50, 64, 100};
static const int64_t LENGTHS[] = {1, 2, 3, 4, 6, 8, 8, 15, 24};

/* Each case runs at every side, in f32 and f64, and with and without a base. */
enum { KINDS = 4 * COUNT(SIDES) };

static recipe short_lists(int kind) {
  recipe r = solving(variant_of(2 + kind % 2, SIDES[kind / 4], 24, COUNT(LENGTHS)));
  r.lists = RAGGED;
  r.lengths = LENGTHS;
  r.base = kind / 2 % 2;
  r.weights = POSITIVE;
  r.rhs = ONE_EACH;
  return r;
}

static void set_real(const trial *t, void *array, int64_t at, double value) {
  set_value(array, gs_real_type(&t->problem), at, value);
}

static void check_weights(const double *weights, int64_t count) {
  for (int kind = 0; kind < KINDS; kind++) {
    trial t = trial_make(short_lists(kind));
    rng random = {kind};
    for (int64_t entry = 0; entry < t.problem.entries; entry++)
      set_real(&t, t.weights, entry, weights[random_below(&random, count)]);
    check_solve(&t);
  }
}

static void solve_short_with_light_weights(void) {
  check_weights((double[]){0}, 1);
  check_weights((double[]){0, -0.0, 1, 2}, 4);
  check_weights((double[]){1e-42, 1e-37, 1e-30, 1e-12, 1e-6, 1}, 6);
  check_weights((double[]){-1e-3, -1e-20, 1}, 3);
  expect_coverage(1, 0);
}

static void solve_short_with_negative_weights(void) {
  check_weights((double[]){-0.01, -0.05, -1, 1, 1, 1}, 6);
  expect_coverage(0.15, 0.4);
}

static void solve_short_with_heavy_weights(void) {
  check_weights((double[]){40, 100, 1}, 3);
  check_weights((double[]){1e4, 1, 0}, 3);
  check_weights((double[]){1e12, 1e8, 1}, 3);
  expect_coverage(0.5, 0);
}

static void solve_short_with_any_ridge(void) {
  static const double ridges[] = {0, -0.1, 1e-30, 1e-6, 1e-3, 1e6, 1e20, -5, 1};
  for (int kind = 0; kind < KINDS; kind++)
    for (int at = kind / 4 % 3; at < COUNT(ridges); at += 3) {
      recipe r = short_lists(kind);
      trial t = trial_make(r);
      t.problem.ridge = ridges[at];
      check_solve(&t);
      r.ridge = ONE_EACH;
      t = trial_make(r);
      for (int batch = 0; batch < r.batches; batch++)
        set_real(&t, t.ridges, batch, ridges[(at + batch) % COUNT(ridges)]);
      check_solve(&t);
    }
  expect_coverage(0.6, 0.15);
}

static void solve_short_with_each_option(void) {
  for (int kind = 0; kind < KINDS; kind++)
    for (int option = 0; option < 5; option++) {
      recipe r = short_lists(kind);
      r.ridge_trace = option < 2 ? 0.01 : 0;
      r.ridge = option == 0 ? NO_TERM : ONE_FOR_ALL;
      r.centering = option == 2 ? GSYRK_CENTER_GIVEN : option % 2;
      r.origin = r.centering ? 1000 : 0;
      r.divisor = (kind + option) % 3;
      check_solve_recipe(r);
    }
  expect_coverage(1, 0);
}

/* The smaller system is then nearly singular, and its solution far larger than x. */
static void solve_short_with_dependent_vectors(void) {
  for (int kind = 0; kind < 3 * KINDS; kind++) {
    recipe r = short_lists(kind / 3);
    r.vectors = 4;
    r.positive = kind % 3 == 1;
    r.origin = kind % 3 == 2 ? 3 : 0;
    trial t = trial_make(r);
    t.problem.ridge = kind % 2 ? 0.05 : 1;
    check_solve(&t);
  }
  expect_coverage(0.6, 0);
}

/* Turns base + ridge into I - (1 - least) u u', with u along vector 0, which then opens each list.
   However small or negative `least` is, G is well conditioned. */
static void weaken_base(trial *t, double least) {
  const gsyrk_problem *p = &t->problem;
  double *u = decode_source(p), square = wide_dot(u, u, p->dim);
  for (int64_t row = 0; row < p->dim; row++)
    for (int64_t column = 0; column <= row; column++)
      set_real(t, t->base, row * p->dim + column,
               (row == column) * (1 - p->ridge) - (1 - least) * u[row] * u[column] / square);
  for (int64_t entry = 0; entry < p->entries; entry++) set_real(t, t->weights, entry, 1 / square);
  for (int64_t batch = 0; batch < p->batches; batch++) trial_set_index(t, t->offsets[batch], 0);
  free(u);
}

static void solve_short_where_the_list_mends_the_base(void) {
  static const double leasts[] = {1e-2, 1e-3, 1e-4, 1e-5, 1e-8, 1e-12, 0, -1e-6, -0.3};
  for (int kind = 0; kind < KINDS; kind++)
    for (int at = kind / 2 % 2; at < COUNT(leasts); at += 2) {
      recipe r = short_lists(kind);
      r.base = true;
      trial t = trial_make(r);
      weaken_base(&t, leasts[at]);
      t.problem.ridge_trace = at / 2 % 2 ? 1e-30 : 0; /* as if each batch had its own ridge */
      check_solve(&t);
    }
  expect_coverage(1, 0);
}

/* A dimension that is tiny in the base alone leaves all its pivots far above the floor. */
static void solve_short_with_a_badly_scaled_base(void) {
  for (int kind = 0; kind < 2 * KINDS; kind++) {
    recipe r = short_lists(kind / 2);
    r.base = true;
    r.ridge = NO_TERM;
    trial t = trial_make(r);
    int64_t weak = kind * 7 % r.dim;
    for (int64_t at = 0; at < r.dim; at++)
      set_real(&t, t.base, gs_max(at, weak) * r.dim + gs_min(at, weak),
               at == weak ? pow(10, -2 - kind % 9) : 0);
    check_solve(&t);
  }
  expect_coverage(0.95, 0);
}

/* G and x stay in range, but their squares do not. */
static void solve_short_at_extreme_scales(void) {
  for (int kind = 0; kind < 2 * KINDS; kind++) {
    recipe r = short_lists(kind / 2);
    r.base = true;
    r.rhs = ONE_FOR_ALL;
    trial t = trial_make(r);
    weaken_base(&t, kind % 3 ? 1e-4 : 1);
    t.problem.rhs_value = kind % 2 ? 1e-25 : 1e25;
    check_solve(&t);
  }
  expect_coverage(1, 0);
}

/* A back end may keep the base's factors from call to call. */
static void solve_short_after_the_base_has_changed(void) {
  for (int kind = 0; kind < KINDS; kind++) {
    recipe r = short_lists(kind);
    r.base = true;
    r.ridge = kind / 2 % 2 ? ONE_EACH : ONE_FOR_ALL;
    trial t = trial_make(r);
    for (int change = 0; change < 5; change++) {
      if (change == 1) set_real(&t, t.base, r.dim * r.dim - 1, 7);
      if (change == 2) set_real(&t, t.base, r.dim * (r.dim - 1), 0.5);
      if (change == 3) t.problem.ridge = 2;
      if (change == 4) t.problem.ridge_trace = 0.01;
      outcome result = target_run(&t.problem, t.how);
      check_solutions(&t, &result);
      outcome_free(&result);
    }
    trial_free(&t);
  }
  expect_coverage(1, 0);
}

/* Bases that are hard on an eigenvalue solver: zero, a multiple of the identity, of rank one,
   graded, tridiagonal with pairs of close eigenvalues, and indefinite. */
static double special_base(int which, int64_t row, int64_t column, int64_t side) {
  double apart = (double)(row - column), from_middle = fabs((double)row - (double)side / 2);
  switch (which) {
  case 0: return 0;
  case 1: return 3 * (apart == 0);
  case 2: return 1 / (double)side;
  case 3: return pow(0.5, apart) * pow(0.3, (double)(row + column));
  case 4: return apart == 0 ? 2 + from_middle : apart == 1;
  default: return apart == 1 ? 0.4 : 0;
  }
}

static void solve_short_with_special_bases(void) {
  for (int kind = 0; kind < KINDS; kind++)
    for (int which = kind / 2 % 2; which < 6; which += 2) {
      recipe r = short_lists(kind);
      r.base = true;
      r.ridge = ONE_EACH;
      trial t = trial_make(r);
      for (int64_t row = 0; row < r.dim; row++)
        for (int64_t column = 0; column <= row; column++)
          set_real(&t, t.base, row * r.dim + column, special_base(which, row, column, r.dim));
      check_solve(&t);
    }
  expect_coverage(0.85, 0.02);
}

const test solve_short_tests[] = {TEST(solve_short_with_light_weights),
                                  TEST(solve_short_with_negative_weights),
                                  TEST(solve_short_with_heavy_weights),
                                  TEST(solve_short_with_any_ridge),
                                  TEST(solve_short_with_each_option),
                                  TEST(solve_short_with_dependent_vectors),
                                  TEST(solve_short_where_the_list_mends_the_base),
                                  TEST(solve_short_with_a_badly_scaled_base),
                                  TEST(solve_short_at_extreme_scales),
                                  TEST(solve_short_after_the_base_has_changed),
                                  TEST(solve_short_with_special_bases),
                                  {0}};
