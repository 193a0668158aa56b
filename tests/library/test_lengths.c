/* Sums of every length, up to the longest that the accuracy is promised for. */
#include "suite.h"

static const int64_t SIDES[] = {3, 16, 24, 64, 130};

static void lengths_short(void) {
  static const int64_t terms[] = {1, 7, 31, 33, 63, 64, 65, 128, 129, 300, 768};
  for (int64_t at = 0; at < COUNT(terms); at++)
    for (int64_t side = 0; side < COUNT(SIDES); side++)
      for (int variant = 0; variant < VARIANTS; variant++)
        check_recipe(variant_of(variant, SIDES[side], terms[at], 1 + 200 / SIDES[side]));
}

static void lengths_long(void) {
  static const int64_t terms[] = {4096, 4097, 8191, 8192, 8193, 20000};
  for (int64_t at = 0; at < COUNT(terms); at++)
    for (int variant = 0; variant < VARIANTS; variant++) {
      recipe r = variant_of(variant, SIDES[(at + variant) % COUNT(SIDES)], terms[at], 2);
      if (r.form == GSYRK_INNER) r.vectors = 20;
      check_recipe(r);
      check_recipe(at % 2 ? with_all_options(r) : with_random_options(r));
    }
}

static void lengths_long_with_a_large_side(void) {
  check_recipe(with_all_options(variant_of(2, 260, 16400, 1)));
  check_recipe(variant_of(0, 272, 4100, 1));
}

static void lengths_long_and_short_together(void) {
  static const int64_t lengths[] = {0,    20000, 1, 31,  8192, 32,  33,   0, 0,    64,
                                    8193, 65,    2, 128, 129,  300, 8191, 3, 1025, 0};
  for (int64_t side = 0; side < COUNT(SIDES); side++)
    for (int type = 0; type < FLOAT_TYPES; type++) {
      if (SIDES[side] > 64 && type != 2) continue;
      recipe r = variant_of(type, SIDES[side], 20000, COUNT(lengths));
      r.lengths = lengths;
      r.lists = (side + type) % 2 ? RAGGED : RAGGED_UNSTATED;
      r.first_offset = type;
      check_recipe(r);
      check_recipe(side % 2 ? with_random_options(r) : with_all_options(r));
    }
}

/* With positive terms, and most of all with equal ones, rounding errors do not cancel. */
static void check_biased(recipe r, bool one_index) {
  r.positive = true;
  r.one_index = one_index && r.form == GSYRK_OUTER;
  if (r.form == GSYRK_INNER) r.vectors = 8;
  trial t = trial_make(r);
  for (int64_t vector = 0; one_index && r.form == GSYRK_INNER && vector < r.vectors; vector++)
    for (int64_t at = 0; at < r.dim; at++)
      trial_set_source(&t, vector, at, 0.7 + 0.0371 * (double)vector);
  check_trial(&t);
}

static void lengths_with_biased_rounding(void) {
  static const int64_t terms[] = {64, 1000, 8192};
  for (int64_t at = 0; at < COUNT(terms); at++)
    for (int64_t side = 0; side < COUNT(SIDES) - 1; side++)
      for (int variant = 0; variant < VARIANTS; variant++) {
        recipe r = variant_of(variant, SIDES[side], terms[at], 2);
        check_biased(r, true);
        r.weights = POSITIVE;
        r.rhs = ONE_FOR_ALL;
        check_biased(r, side % 2);
      }
}

static void check_swamped(recipe r) {
  r.vectors = 2;
  trial t = trial_make(r);
  bool outer = r.form == GSYRK_OUTER;
  for (int64_t vector = 0; vector < r.vectors; vector++)
    for (int64_t at = 0; at < r.dim; at++)
      trial_set_source(&t, vector, at,
                       (outer ? vector : at) ? swamped_factor(t.problem.source_type) : 1);
  for (int64_t entry = 0; entry < r.length; entry++) trial_set_index(&t, entry, entry > 0);
  check_trial(&t);
}

static void lengths_swamped_by_their_first_term(void) {
  static const int64_t terms[] = {64, 128, 256, 1024, 8192};
  for (int64_t at = 0; at < COUNT(terms); at++)
    for (int variant = 0; variant < VARIANTS; variant++) {
      check_swamped(variant_of(variant, 3, terms[at], 1));
      check_swamped(variant_of(variant, 40, terms[at], 1));
    }
}

static void lengths_of_a_million(void) {
  for (int type = 0; type < FLOAT_TYPES; type++) {
    recipe r = variant_of(type, 3, 1000000, 1);
    r.rhs = ONE_FOR_ALL;
    check_biased(r, true);
    r.lists = RAGGED_UNSTATED;
    r.batches = 3;
    r.lengths = (int64_t[]){5, 1000000, 40};
    check_biased(type % 2 ? r : with_all_options(r), false);
    check_biased(variant_of(type, type == 2 ? 17 : 9, 1000000, 1), type >= 2);
  }
  check_biased(variant_of(0, 64, 1000000, 1), true);
}

static void lengths_of_long_vectors(void) {
  for (int variant = FLOAT_TYPES; variant < VARIANTS; variant++) {
    check_biased(variant_of(variant, 5, 100000, 2), true);
    check_biased(variant_of(variant, 32, 100000, 1), false);
    recipe r = with_all_options(variant_of(variant, 70, 30001, 1));
    r.vectors = 12;
    check_recipe(r);
  }
}

const test length_tests[] = {TEST(lengths_short),
                             TEST(lengths_long),
                             TEST(lengths_long_with_a_large_side),
                             TEST(lengths_long_and_short_together),
                             TEST(lengths_with_biased_rounding),
                             TEST(lengths_swamped_by_their_first_term),
                             TEST(lengths_of_a_million),
                             TEST(lengths_of_long_vectors),
                             {0}};
