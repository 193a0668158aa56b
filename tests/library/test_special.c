/* Values that break careless arithmetic: NaN, Inf, far-away points, extremes of the types. */
#include <inttypes.h>
#include <math.h>

#include "suite.h"

static const int64_t SIDES[] = {3, 8, 16, 33, 64, 130};

/* Runs a check on one recipe for each side, form and source type. */
static void for_each_kind(int64_t terms, void (*check)(recipe)) {
  for (int64_t side = 0; side < COUNT(SIDES); side++)
    for (int variant = 0; variant < VARIANTS; variant++)
      check(variant_of(variant, SIDES[side], terms, 4 + 200 / SIDES[side]));
}

/* About half of the batches select one of the vectors that hold the value. */
static void check_with_value(recipe r, double value) {
  r.vectors = 3 * r.length + 2;
  trial t = trial_make(r);
  trial_set_source(&t, 0, 0, value);
  trial_set_source(&t, r.vectors - 1, r.dim - 1, -value);
  check_trial(&t);
}

static void check_infinity(recipe r) {
  r.positive = true;
  r.padding = 0.2;
  check_with_value(r, INFINITY);
  r.weights = SIGNED;
  r.rhs = ONE_FOR_ALL;
  r.divisor = GSYRK_DIVIDE_N;
  r.ridge = ONE_FOR_ALL;
  r.out_type = r.seed % 2 ? GSYRK_F16 : GSYRK_BF16;
  check_with_value(r, INFINITY);
}

static void check_nan(recipe r) {
  r.padding = 0.2;
  check_with_value(r, NAN);
  r = with_all_options(r);
  r.nan_vector = false;
  r.ridge_trace = 0;
  r.out_type = r.seed % 2 ? GSYRK_BF16 : GSYRK_F16;
  check_with_value(r, NAN);
}

static void special_infinity_stays_infinite(void) { for_each_kind(20, check_infinity); }
static void special_nan_reaches_only_its_batches(void) { for_each_kind(20, check_nan); }

static void special_values_in_long_sums(void) {
  for (int variant = 0; variant < 2 * VARIANTS; variant++) {
    recipe r = variant_of(variant / 2, variant % 2 ? 3 : 20, 9000, 4);
    r.positive = true;
    check_with_value(r, INFINITY);
  }
}

static void check_far_away(recipe r) {
  static const double origins[] = {
      [GSYRK_F16] = 200, [GSYRK_BF16] = 30, [GSYRK_F32] = 6e5, [GSYRK_F64] = 1e12};
  r.origin = origins[r.source_type];
  r.rhs = ONE_EACH;
  r.centering = GSYRK_CENTER_MEAN;
  check_recipe(r);
  r.weights = POSITIVE;
  r.padding = 0.3;
  check_recipe(r);
  r.centering = GSYRK_CENTER_GIVEN;
  r.center_type = GSYRK_F64;
  check_recipe(r);
}

static void special_centres_far_from_the_origin(void) {
  for_each_kind(30, check_far_away);
  for (int type = 0; type < FLOAT_TYPES; type++)
    check_far_away(variant_of(type, 3 + 10 * type, 20000, 2));
}

/* A first entry that is far away and weighs next to nothing must not cost the mean its digits. */
static void check_light_outlier(recipe r) {
  if (r.form == GSYRK_INNER) return;
  r.weights = POSITIVE;
  r.centering = GSYRK_CENTER_MEAN;
  r.nan_vector = true; /* keeps vector 0 free */
  trial t = trial_make(r);
  for (int64_t at = 0; at < r.dim; at++) trial_set_source(&t, 0, at, 6e4);
  for (int64_t batch = 0; batch < r.batches; batch++) {
    trial_set_index(&t, batch * r.length, 0);
    set_value(t.weights, gs_real_type(&t.problem), batch * r.length, batch % 2 ? 1e-12 : 0);
  }
  check_trial(&t);
}

static void special_outlier_without_weight(void) { for_each_kind(30, check_light_outlier); }

/* In batch 1 the weights cancel, in batch 2 they are all 0, and batch 3 is empty. */
static void check_zero_weight(recipe r) {
  if (r.form == GSYRK_INNER) return;
  r.weights = SIGNED;
  r.centering = GSYRK_CENTER_MEAN;
  r.rhs = ONE_FOR_ALL;
  trial t = trial_make(r);
  for (int64_t place = 0; place < r.length; place++) {
    set_value(t.weights, gs_real_type(&t.problem), r.length + place, place % 2 ? 1.5 : -1.5);
    set_value(t.weights, gs_real_type(&t.problem), 2 * r.length + place, 0);
    trial_set_index(&t, 3 * r.length + place, -1);
  }
  t.how.repeats = r.source_type == GSYRK_F32;
  int64_t wanted = 2 * (1 + t.how.repeats), counted = check_trial(&t).undefined_means;
  expect(counted == wanted, NULL, "%" PRId64 " undefined means, not %" PRId64, counted, wanted);
}

static void special_weights_that_sum_to_zero(void) {
  for_each_kind(30, check_zero_weight);
  for (int type = 0; type < FLOAT_TYPES; type++)
    check_zero_weight(variant_of(type, 3 + 10 * type, 20000, 5));
}

static void scale_source(trial *t, double factor) {
  const gsyrk_problem *p = &t->problem;
  for (int64_t at = 0; at < p->vectors * p->source_stride; at++)
    set_value(t->source, p->source_type, at, factor * get_value(t->source, p->source_type, at));
}

/* Some values of each matrix overflow, and some do not. */
static void check_overflow(recipe r) {
  bool wide = r.source_type == GSYRK_F64;
  for (int packed = 0; packed < 2; packed++) {
    r.packed = packed;
    r.rhs = ONE_FOR_ALL;
    r.out_type = !wide ? GSYRK_F16 : packed ? GSYRK_BF16 : GSYRK_F32;
    trial t = trial_make(r);
    scale_source(&t, wide ? 2e19 : 250);
    t.problem.rhs_value = wide ? 1e19 : 100;
    t.how.repeats = r.source_type == GSYRK_F32;
    expect(check_trial(&t).overflows > 0, NULL, "no overflow was counted");
  }
}

static void special_overflows_are_counted(void) {
  for_each_kind(20, check_overflow);
  check_overflow(variant_of(0, 300, 20, 2));
  check_overflow(variant_of(2, 20, 9000, 2));
}

/* Weights and sources whose products leave the range of a 16-bit source type, either way. */
static void check_wide_range(recipe r) {
  for (int large = 0; large < 2; large++) {
    r.weights = SIGNED;
    trial t = trial_make(r);
    double factor = r.source_type == GSYRK_F16 ? 6e4 : r.source_type == GSYRK_F64 ? 1e100 : 1e10;
    scale_source(&t, large ? factor : 1 / factor);
    for (int64_t entry = 0; t.weights && entry < t.problem.entries; entry++) {
      gsyrk_type real = gs_real_type(&t.problem);
      set_value(t.weights, real, entry, get_value(t.weights, real, entry) * (large ? 1e6 : 1e-6));
    }
    check_trial(&t);
  }
}

static void special_very_large_and_small_values(void) { for_each_kind(20, check_wide_range); }

/* The midpoint between two neighbouring 16-bit numbers, or a value just to one side of it. */
static double near_a_tie(gsyrk_type type, int64_t number, double nudge) {
  uint16_t pair[] = {number / 3, number / 3 + 1};
  double low = get_value(pair, type, 0), high = get_value(pair, type, 1);
  return (low + high) / 2 * (1 + nudge * (double)(number % 3 - 1));
}

/* With no entries and a side of 1, the output is just the ridge, rounded. */
static void special_rounding_to_16_bits(void) {
  for (int kind = 0; kind < 4; kind++) {
    gsyrk_type out = float_types[kind % 2], real = float_types[2 + kind / 2];
    int64_t first = out == GSYRK_F16 ? 0 : 3 * 0x100,
            end = 3 * (out == GSYRK_F16 ? 0x7bff : 0x7f7f);
    trial t = trial_make((recipe){
        .source_type = real, .out_type = out, .dim = 1, .batches = end - first, .ridge = ONE_EACH});
    for (int64_t at = 0; at < end - first; at++)
      set_value(t.ridges, real, at, near_a_tie(out, first + at, real == GSYRK_F64 ? 1e-12 : 2e-7));
    outcome result = target_run(&t.problem, t.how);
    int64_t wrong = 0;
    for (int64_t at = 0; at < end - first; at++)
      wrong += get_value(result.gram, out, at) != round_to(out, get_value(t.ridges, real, at));
    expect(wrong == 0, &t, "%" PRId64 " values were not rounded to the nearest, ties to even",
           wrong);
    outcome_free(&result);
    trial_free(&t);
  }
}

static void special_every_f16_value(void) {
  trial t = trial_make((recipe){.source_type = GSYRK_F16,
                                .vectors = 1 << 16,
                                .dim = 1,
                                .batches = 1 << 16,
                                .length = 1,
                                .rhs = ONE_FOR_ALL});
  for (int64_t bits = 0; bits < 1 << 16; bits++) {
    ((uint16_t *)t.source)[bits] = bits;
    trial_set_index(&t, bits, bits);
  }
  check_trial(&t);
}

const test special_tests[] = {TEST(special_infinity_stays_infinite),
                              TEST(special_nan_reaches_only_its_batches),
                              TEST(special_values_in_long_sums),
                              TEST(special_centres_far_from_the_origin),
                              TEST(special_outlier_without_weight),
                              TEST(special_weights_that_sum_to_zero),
                              TEST(special_overflows_are_counted),
                              TEST(special_very_large_and_small_values),
                              TEST(special_rounding_to_16_bits),
                              TEST(special_every_f16_value),
                              {0}};
