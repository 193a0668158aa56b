/* Solves of every shape, type and option. */
#include "check_solve.h"
#include "suite.h"

/* The two uses that matter most: ratings with a base, and local regressions without. */
static recipe with_weights(recipe r, bool base) {
  r.weights = POSITIVE;
  r.base = base;
  r.rhs = ONE_EACH;
  return r;
}

static recipe with_lengths(recipe r, const int64_t *lengths, int64_t batches) {
  r.lists = r.seed % 3 ? RAGGED : RAGGED_UNSTATED;
  r.lengths = lengths;
  r.batches = batches;
  r.length = 0;
  for (int64_t at = 0; at < batches; at++) r.length = gs_max(r.length, lengths[at]);
  return r;
}

static const int64_t SIDES[] = {1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12,  13,  14,  15,
                                16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 96, 100, 127, 128, 129};

static void solve_every_side(void) {
  for (int64_t at = 0; at < COUNT(SIDES); at++)
    for (int variant = 0; variant < VARIANTS; variant++) {
      int64_t side = SIDES[at], terms = (at + variant) % 2 ? 32 : 2 * side + 5;
      recipe r = solving(variant_of(variant, side, terms, 2 + 70 / side));
      r.vectors = 600;
      check_solve_recipe(r);
    }
  expect_demands(0.9, 0);
}

static void solve_without_a_ridge(void) {
  for (int64_t at = 0; at < COUNT(SIDES); at++)
    for (int variant = (int)at % 2; variant < VARIANTS; variant += 2) {
      recipe r = solving(variant_of(variant, SIDES[at], 2 * SIDES[at] + 3, 3));
      r.ridge = NO_TERM;
      r.vectors = SIDES[at] > 17 ? 2000 : 500;
      check_solve_recipe(r);
    }
  expect_demands(0.6, 0);
}

static void solve_large_sides(void) {
  for (int variant = 0; variant < VARIANTS; variant++) {
    recipe r = solving(variant_of(variant, variant % 2 ? 300 : 257, variant % 3 ? 40 : 330, 2));
    check_solve_recipe(variant % 4 < 2 ? r : with_random_options(r));
  }
  recipe largest = solving(variant_of(2, GSYRK_MAX_SOLVE_SIDE, 0, 0));
  check_solve_recipe(with_lengths(with_weights(largest, true), (int64_t[]){520, 70, 3}, 3));
  check_solve_recipe(solving(variant_of(VARIANTS - 1, GSYRK_MAX_SOLVE_SIDE, 50, 2)));
  expect_demands(0.7, 0);
}

static void solve_every_length(void) {
  static const int64_t sides[] = {3, 8, 16, 32, 33, 64, 100, 128};
  for (int64_t at = 0; at < COUNT(sides); at++)
    for (int kind = 0; kind < 4; kind++) {
      int64_t side = sides[at];
      const int64_t lengths[] = {0,  1,  2,        3,        4,    5,        7,  8,  9,
                                 15, 16, 17,       31,       32,   33,       48, 64, 65,
                                 1,  0,  side / 2, side - 1, side, side + 1, 300};
      recipe r =
          with_weights(solving(variant_of((at + kind) % FLOAT_TYPES, side, kind, 0)), kind % 2);
      r.padding = kind < 2 ? 0 : 0.2;
      check_solve_recipe(with_lengths(r, lengths, COUNT(lengths)));
    }
  expect_demands(0.99, 0);
}

static void solve_short_lists_among_padding(void) {
  for (int variant = 0; variant < 2 * VARIANTS; variant++) {
    recipe r = solving(variant_of(variant / 2, variant % 2 ? 40 : 100, 150, 8));
    r = with_weights(r, variant % 3 == 0);
    r.padding = 0.97;
    r.nan_vector = true;
    check_solve_recipe(r);
  }
  expect_demands(0.99, 0);
}

static void solve_long_sums(void) {
  static const int64_t sides[] = {3, 20, 64, 33, 8, 130}, lengths[] = {8193, 2, 20000, 0, 4097, 40};
  for (int at = 0; at < COUNT(sides); at++) {
    recipe r = solving(variant_of(at % FLOAT_TYPES, sides[at], 8193, 2));
    if (at < 4) r = with_lengths(r, lengths, COUNT(lengths));
    check_solve_recipe(at % 2 ? with_all_options(r) : r);
    r = solving(
        variant_of(FLOAT_TYPES + at % FLOAT_TYPES, sides[at] / 3, at % 2 ? 8193 : 20000, 2));
    r.vectors = 25;
    check_solve_recipe(at % 3 ? r : with_all_options(r));
  }
  expect_demands(0.7, 0);
}

static void solve_many_batches(void) {
  for (int variant = 0; variant < VARIANTS; variant++) {
    recipe r = with_weights(solving(variant_of(variant, 4 + 4 * variant, 9, 1500)), variant % 2);
    r.lists = variant % 3;
    check_solve_recipe(r);
  }
  expect_demands(0.99, 0);
}

static void solve_random_options(void) {
  dice random = {5};
  for (int turn = 0; turn < 500; turn++) {
    int64_t side = turn % 5 ? 1 + roll_below(&random, 40) : ROLL_FROM(&random, SIDES);
    int64_t terms = roll_below(&random, 2 + (turn % 3 ? side : 3 * side));
    recipe r = solving(variant_of(turn % VARIANTS, side, terms, 1 + roll_below(&random, 7)));
    r.seed += turn;
    check_solve_recipe(with_random_options(r));
  }
  expect_demands(0.6, 0.1);
}

static void solve_empty_shapes(void) {
  for (int variant = 0; variant < VARIANTS; variant++) {
    const int64_t shapes[][3] = {{0, 5, 3}, {20, 0, 3}, {0, 0, 3}, {5, 5, 0}};
    for (int at = 0; at < COUNT(shapes); at++) {
      recipe r = solving(variant_of(variant, shapes[at][0], shapes[at][1], shapes[at][2]));
      check_solve_recipe(with_weights(r, variant % 2));
    }
  }
  expect_demands(1, 0);
}

static void solve_bits(void) {
  static const int64_t sides[] = {3, 16, 33, 64, 100, 130};
  static const int64_t lengths[] = {9000, 2, 0, 1, 33, 300, 8, 64, 20, 5, 16};
  for (int at = 0; at < COUNT(sides); at++) {
    for (int variant = at % 2; variant < VARIANTS; variant += 2) {
      recipe r = solving(variant_of(variant, sides[at], 12, 4 + 200 / sides[at]));
      check_bits(variant / 2 % 2 ? with_weights(r, at % 3) : with_random_options(r));
    }
    recipe r = with_weights(solving(variant_of((at + 2) % FLOAT_TYPES, sides[at], 0, 0)), at % 2);
    r.seed = 1 + 3 * at; /* the length is stated */
    check_bits(with_lengths(r, lengths, COUNT(lengths)));
  }
}

static void small_solves(void) {
  static const int64_t sides[] = {3, 13, 32, 64, 100, 140}, lengths[] = {2, 0, 70, 1, 9, 30};
  for (int at = 0; at < COUNT(sides); at++)
    for (int variant = at % 2; variant < VARIANTS; variant += 2) {
      recipe r = solving(variant_of(variant, sides[at], 20, 3));
      r.vectors = 9;
      if (variant < FLOAT_TYPES) r = with_lengths(r, lengths, COUNT(lengths));
      check_solve_recipe(with_weights(r, variant / 2 == at / 2 % 2));
      if (variant / 2 % 2 == at % 2) check_solve_recipe(with_random_options(r));
    }
  check_solve_recipe(with_all_options(solving(variant_of(2, 24, 8300, 2))));
  expect_demands(0.7, 0);
}

const test solve_tests[] = {TEST(solve_every_side),
                            TEST(solve_without_a_ridge),
                            TEST(solve_large_sides),
                            TEST(solve_every_length),
                            TEST(solve_short_lists_among_padding),
                            TEST(solve_long_sums),
                            TEST(solve_many_batches),
                            TEST(solve_random_options),
                            TEST(solve_empty_shapes),
                            TEST(solve_bits),
                            TEST(small_solves),
                            {0}};
