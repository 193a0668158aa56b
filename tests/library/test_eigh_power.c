/* The power and the solution that eigh can write too, and their flags. */
#include <inttypes.h>

#include "check_eigh.h"
#include "suite.h"

enum { F32 = 2, F64 = 3, INNER = FLOAT_TYPES };

static const int64_t SIDES[] = {1, 2, 3, 5, 8, 13, 16, 24, 32, 33, 50, 64, 65};
static const double EXPONENTS[] = {-0.5, 0.5, -1, 2, 0, 1, -2.25, 3, 1.0 / 3};

static recipe powering(recipe r, double exponent, int64_t apply_rows) {
  r.asks = (request){.values = true, .power = true, .exponent = exponent, .apply_rows = apply_rows};
  return r;
}

static int64_t batches_for(int64_t side) { return 1 + 70 / (side + 3); }

static void eigh_powers(void) {
  for (int at = 0; at < COUNT(SIDES); at++)
    for (int kind = 0; kind < COUNT(EXPONENTS); kind++) {
      recipe r =
          variant_of((at + 3 * kind) % VARIANTS, SIDES[at], SIDES[at] + 7, batches_for(SIDES[at]));
      r.ridge = ONE_FOR_ALL;
      r.padding = kind % 3 ? 0 : 0.3;
      r = powering(r, EXPONENTS[kind], (at + kind) % 2 ? 0 : 1 + at * kind % 37);
      check_eigh_recipe(kind % 4 ? r : with_vectors(r, at));
    }
  expect_coverage(1, 0);
}

static void eigh_powers_at_large_sides(void) {
  static const int64_t sides[] = {97, 128, 129, 140};
  for (int at = 0; at < 2 * COUNT(sides); at++) {
    recipe r = variant_of(F32 + at / 2 % 2 + INNER * (at % 3 == 0), sides[at / 2], 60, 1);
    r.ridge = ONE_FOR_ALL;
    r.padding = 0.1;
    check_eigh_recipe(with_vectors(powering(r, EXPONENTS[at % 4], at % 2 * 19), at));
  }
  expect_coverage(1, 0);
}

static void eigh_powers_with_random_options(void) {
  for (int at = 0; at < COUNT(SIDES) - 2; at++)
    for (int kind = 0; kind < 24; kind++) {
      recipe r = variant_of(kind % VARIANTS, SIDES[at], 3 + 2 * kind, batches_for(SIDES[at]));
      r = powering(r, EXPONENTS[(kind + at) % COUNT(EXPONENTS)], kind % 3 * 2);
      r.solves = kind % 5 == 0;
      check_eigh_recipe(with_random_options(with_vectors(r, kind + at)));
    }
  expect_coverage(0.9, 0.03);
}

static void expect_flags(trial *t, int32_t wanted) {
  outcome result = target_run(&t->problem, t->how);
  check_spectra(t, &result);
  for (int64_t batch = 0; batch < t->problem.batches; batch++)
    expect(result.info[batch] == wanted, t, "info[%" PRId64 "] is %d, not %d", batch,
           result.info[batch], wanted);
  outcome_free(&result);
  trial_free(t);
}

/* A singular G has every power but the negative ones, and an indefinite G only the whole ones. */
static void eigh_power_flags(void) {
  for (int at = 1; at < COUNT(SIDES); at += 2)
    for (int kind = 0; kind < 10; kind++) {
      double exponent = EXPONENTS[kind / 2];
      bool indefinite = kind % 2, solves = (at / 2 + kind / 2) % 2;
      recipe r = variant_of(F32 + at / 2 % 2 + INNER * (at % 3 == 0), SIDES[at], SIDES[at] / 2, 2);
      trial t = trial_make(decomposing(powering(solves ? solving(r) : r, exponent, kind % 3)));
      t.problem.ridge = indefinite ? -0.1 : 0;
      bool lacks_power = exponent < 0 || (indefinite && exponent == 0.5);
      expect_flags(&t, lacks_power * GSYRK_NO_POWER + solves * GSYRK_NO_SOLUTION);
    }
  expect_coverage(0.5, 0.4);
}

static void eigh_power_of_zero(void) {
  for (int kind = 0; kind < 2 * COUNT(EXPONENTS); kind++) {
    recipe r = variant_of(F32 + kind % 2, SIDES[kind % COUNT(SIDES)], 1, 2);
    r.centering = GSYRK_CENTER_MEAN;
    trial t = trial_make(powering(r, EXPONENTS[kind / 2], 0));
    expect_flags(&t, EXPONENTS[kind / 2] < 0 ? GSYRK_NO_POWER : 0);
    r.padding = 1; /* an empty batch's power is 0, whatever its G is */
    r.base = kind % 3;
    t = trial_make(powering(r, EXPONENTS[kind / 2], kind % 2));
    expect_flags(&t, 0);
  }
  expect_coverage(0.8, 0.1);
}

static void eigh_power_overflows(void) {
  for (int at = 0; at < COUNT(SIDES); at += 2) {
    recipe r = variant_of(F32 + at / 2 % 2, SIDES[at], 9, 2);
    trial t = trial_make(decomposing(powering(r, 200, at % 3)));
    t.problem.ridge = 100;
    expect_flags(&t, GSYRK_NO_POWER);
    r.out_type = GSYRK_F16;
    t = trial_make(powering(r, 3, 0));
    t.problem.ridge = 100;
    gsyrk_counts counts = check_eigh(&t);
    expect(counts.overflows >= 2 * SIDES[at] && counts.failed_solves == 0, NULL,
           "a power that overflows f16 alone was not counted as that");
  }
  expect_coverage(0.5, 0.5);
}

static void eigh_power_keeps_nan_in_its_row(void) {
  for (int at = 0; at < COUNT(SIDES); at += 2) {
    recipe r = variant_of(F32 + at / 2 % 2 + INNER * (at % 3 == 0), SIDES[at], 9, 3);
    r.ridge = ONE_FOR_ALL;
    trial t = trial_make(powering(r, -0.5, 5));
    if (r.length > 1) trial_set_index(&t, 2 * r.length - 1, -1);
    set_value(t.apply, gs_real_type(&t.problem), 7 * SIDES[at], NAN);
    expect_flags(&t, 0);
  }
  expect_coverage(1, 0);
}

static void eigh_solutions(void) {
  for (int at = 0; at < COUNT(SIDES); at++)
    for (int variant = 0; variant < VARIANTS; variant++) {
      recipe r = solving(variant_of(variant, SIDES[at], 10 + 9 * variant, batches_for(SIDES[at])));
      r.responses = variant % 2 * 3;
      r = with_vectors(r, at + variant);
      check_eigh_recipe((at + variant / 2) % 2 ? with_random_options(r) : r);
    }
  expect_coverage(0.7, 0.01);
}

const test eigh_power_tests[] = {TEST(eigh_powers),
                                 TEST(eigh_powers_at_large_sides),
                                 TEST(eigh_powers_with_random_options),
                                 TEST(eigh_power_flags),
                                 TEST(eigh_power_of_zero),
                                 TEST(eigh_power_overflows),
                                 TEST(eigh_power_keeps_nan_in_its_row),
                                 TEST(eigh_solutions),
                                 {0}};
