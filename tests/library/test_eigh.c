/* eigh at every side, with every type, option and choice of vectors. */
#include <inttypes.h>

#include "check_eigh.h"
#include "suite.h"

enum { F32 = 2, F64 = 3, INNER = FLOAT_TYPES };

/* On both sides of the limits between the back ends' methods. */
static const int64_t SIDES[] = {1, 2, 3, 4, 7, 8, 9, 16, 17, 32, 33, 48, 49, 64, 65, 100, 128, 129};

static int64_t batches_for(int64_t side) { return 2 + 150 / (side + 3); }

/* G is [[2, 1], [1, 2]], whose vectors' components tie in magnitude once they are rounded. */
static void eigh_known_values(void) {
  for (int variant = 0; variant < VARIANTS; variant++) {
    recipe r = decomposing(variant_of(variant, 2, 3, 1));
    r.vectors = r.length;
    r.out_type = GSYRK_F16;
    trial t = trial_make(r);
    for (int64_t vector = 0; vector < r.vectors; vector++) {
      trial_set_index(&t, vector, vector);
      for (int64_t at = 0; at < r.dim; at++)
        trial_set_source(&t, vector, at, at == vector || at == 2 || vector == 2);
    }
    outcome result = target_run(&t.problem, t.how);
    check_spectra(&t, &result);
    double half = round_to(GSYRK_F16, sqrt(0.5));
    const double values[] = {1, 3}, vectors[] = {half, half, -half, half};
    for (int at = 0; at < 4; at++)
      expect(get_value(result.values, GSYRK_F16, at / 2) == values[at / 2] &&
                 get_value(result.vectors, GSYRK_F16, at) == vectors[at],
             &t, "value %d or component %d is wrong", at / 2, at);
    outcome_free(&result);
    trial_free(&t);
  }
  expect_coverage(1, 0);
}

static void eigh_every_side(void) {
  for (int64_t side = 1; side <= 130; side++)
    for (int type = F32; type <= F64; type++) {
      int variant = type + INNER * (int)((side + type) % 2);
      check_eigh_recipe(decomposing(
          variant_of(variant, side, 1 + side * 7 % 61 + side % 3 * side / 2, batches_for(side))));
    }
  expect_coverage(1, 0);
}

static void eigh_every_side_with_fewer_vectors(void) {
  for (int64_t side = 1; side <= 130; side++)
    for (int choice = NO_VECTORS; choice < VECTOR_CHOICES; choice++) {
      int variant = F32 + (int)((side + choice / 2) % 2) + INNER * (int)(side / 2 % 2);
      check_eigh_recipe(with_vectors(
          variant_of(variant, side, side % 4 ? side + 2 : 9, 1 + 60 / (side + 3)), choice));
    }
  expect_coverage(1, 0);
}

static void eigh_random_options(void) {
  for (int at = 0; at < COUNT(SIDES); at++)
    for (int variant = 0; variant < VARIANTS; variant++)
      for (int round = 0; round < (SIDES[at] > 33 ? 1 : 4); round++) {
        recipe r = variant_of(variant, SIDES[at], 5 + 21 * ((round + variant) % 4),
                              batches_for(SIDES[at]));
        check_eigh_recipe(
            with_random_options(with_vectors(r, round % 2 ? ALL_VECTORS : at + variant + round)));
      }
  expect_coverage(0.99, 0);
}

static void eigh_with_padding(void) {
  for (int at = 0; at < COUNT(SIDES); at++)
    for (int choice = 0; choice < VECTOR_CHOICES; choice++) {
      recipe r = variant_of(INNER + F32 + (at + choice) % 2, SIDES[at], 20 + choice,
                            batches_for(SIDES[at]));
      r.padding = at % 2 ? 0.1 : 0.5;
      r.lists = choice % 2 ? FIXED : RAGGED;
      r.ridge = ONE_FOR_ALL;
      trial t = trial_make(with_vectors(r, choice));
      t.problem.ridge = (at + choice) % 3 - 1; /* padding's zeros come first, last or between */
      check_eigh(&t);
    }
  expect_coverage(1, 0);
}

static void eigh_large_sides(void) {
  static const int64_t sides[] = {131, 160, 193, 256, 257, 300};
  for (int at = 0; at < COUNT(sides); at++) {
    recipe r = variant_of(F32 + at % 2, sides[at], sides[at] + 9, 2);
    r.vectors = 2000;
    check_eigh_recipe(decomposing(r));
    check_eigh_recipe(
        with_all_options(with_vectors(variant_of(INNER + F64 - at % 2, sides[at], 150, 2), at)));
  }
  recipe r = variant_of(F64, 517, 30, 1);
  r.base = true;
  check_eigh_recipe(decomposing(r));
  r = variant_of(F32, GSYRK_MAX_EIGH_SIDE, 30, 1);
  r.base = true;
  check_eigh_recipe(decomposing(r));
  expect_coverage(1, 0);
}

static void eigh_long_and_empty_lists(void) {
  static const int64_t lengths[] = {9000, 0, 2, 4097, 1, 300, 0}, sides[] = {3, 12, 40, 70};
  for (int at = 0; at < 2 * COUNT(sides); at++) {
    recipe r = with_lengths(decomposing(variant_of(at % FLOAT_TYPES ^ at / 4, sides[at / 2], 1, 1)),
                            lengths, COUNT(lengths));
    check_eigh_recipe(at % 2 ? with_all_options(r) : r);
  }
  recipe long_vectors = decomposing(variant_of(INNER + F32, 6, 8300, 3));
  long_vectors.vectors = 20;
  check_eigh_recipe(long_vectors);
  for (int variant = F32; variant < VARIANTS; variant += INNER) {
    check_eigh_recipe(decomposing(variant_of(variant, 0, 5, 3)));
    check_eigh_recipe(decomposing(variant_of(variant, 5, 0, 3)));
  }
  expect_coverage(1, 0);
}

static void eigh_many_batches(void) {
  check_eigh_recipe(decomposing(variant_of(F32, 3, 4, 66000)));
  if (target_config()->device == GSYRK_CUDA) { /* the CPU has no limits of this kind */
    check_eigh_recipe(decomposing(variant_of(F64, 9, 4, 66000)));
    check_eigh_recipe(with_vectors(variant_of(F32, 17, 4, 66000), LARGEST_VECTOR));
  }
  expect_coverage(1, 0);
}

static void eigh_bits(void) {
  for (int at = 1; at < COUNT(SIDES); at++)
    for (int type = F32; type <= F64; type++) {
      recipe r = variant_of(type + INNER * (at % 2), SIDES[at], 24, 3 + 400 / (SIDES[at] + 5));
      check_bits(with_vectors(r, at + type));
      r.asks = (request){.power = true, .exponent = 0.5 * (at % 5 - 2), .apply_rows = at % 3};
      r.solves = at % 4 == 0;
      check_bits(with_random_options(decomposing(r)));
    }
}

static void eigh_graphs(void) {
  need_gpu();
  for (int at = 2; at < COUNT(SIDES); at++) {
    recipe r = variant_of(F32 + at % 2, SIDES[at], 40, 5);
    if (at % 3 == 0) r = with_all_options(solving(r));
    r.asks = (request){.power = at % 4 == 1, .exponent = 2, .apply_rows = at % 8 == 1};
    trial t = captured_trial(with_vectors(r, at));
    check_eigh(&t);
  }
  expect_coverage(0.3, 0);
}

static void small_eigh(void) {
  static const int64_t sides[] = {3, 8, 13, 32, 47, 100, 140};
  for (int at = 0; at < 2 * COUNT(sides); at++) {
    recipe r =
        variant_of(F32 + at % 2 + INNER * (at / 2 % 2), sides[at / 2], 20, 2 + 40 / sides[at / 2]);
    r.vectors = 9;
    check_eigh_recipe(with_vectors(r, at % 3 ? at : ALL_VECTORS));
    if (at % 4 == 0 || at % 4 == 3) continue;
    r.asks = (request){.power = true, .exponent = 2, .apply_rows = at % 3};
    r.misaligned = true;
    check_eigh_recipe(with_all_options(decomposing(solving(r))));
  }
  expect_coverage(1, 0);
}

const test eigh_tests[] = {TEST(eigh_graphs),
                           TEST(small_eigh),
                           TEST(eigh_known_values),
                           TEST(eigh_every_side),
                           TEST(eigh_every_side_with_fewer_vectors),
                           TEST(eigh_random_options),
                           TEST(eigh_with_padding),
                           TEST(eigh_large_sides),
                           TEST(eigh_long_and_empty_lists),
                           TEST(eigh_many_batches),
                           TEST(eigh_bits),
                           {0}};
