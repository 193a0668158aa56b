/* Solves of every shape, type and option. */
#include <math.h>
#include <stdlib.h>

#include "check_solve.h"
#include "suite.h"

/* The two uses that matter most: ratings with a base, and local regressions without. */
static recipe with_weights(recipe r, bool base) {
  r.weights = POSITIVE;
  r.base = base;
  r.rhs = ONE_EACH;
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
  expect_coverage(0.9, 0);
}

static void solve_without_a_ridge(void) {
  for (int64_t at = 0; at < COUNT(SIDES); at++)
    for (int variant = (int)at % 2; variant < VARIANTS; variant += 2) {
      recipe r = solving(variant_of(variant, SIDES[at], 2 * SIDES[at] + 3, 3));
      r.ridge = NO_TERM;
      r.vectors = SIDES[at] > 17 ? 2000 : 500;
      check_solve_recipe(r);
    }
  expect_coverage(0.6, 0);
}

static void solve_large_sides(void) {
  for (int variant = 0; variant < VARIANTS; variant++) {
    recipe r = solving(variant_of(variant, variant % 2 ? 300 : 257, variant % 3 ? 40 : 330, 2));
    check_solve_recipe(variant % 4 < 2 ? r : with_random_options(r));
  }
  recipe largest = solving(variant_of(2, GSYRK_MAX_SOLVE_SIDE, 0, 0));
  check_solve_recipe(with_lengths(with_weights(largest, true), (int64_t[]){520, 70, 3}, 3));
  check_solve_recipe(solving(variant_of(VARIANTS - 1, GSYRK_MAX_SOLVE_SIDE, 50, 2)));
  expect_coverage(0.7, 0);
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
  expect_coverage(0.99, 0);
}

static void solve_short_lists_among_padding(void) {
  for (int variant = 0; variant < 2 * VARIANTS; variant++) {
    recipe r = solving(variant_of(variant / 2, variant % 2 ? 40 : 100, 150, 8));
    r = with_weights(r, variant % 3 == 0);
    r.padding = 0.97;
    r.nan_vector = true;
    check_solve_recipe(r);
  }
  expect_coverage(0.99, 0);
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
  expect_coverage(0.7, 0);
}

/* G = base + weight * b b', where the base has 1 on its diagonal, COUPLING between each row and its
   partner, and `fill` elsewhere. A sum that starts with the 1 or the coupling can lose every later
   term, if those are just under half its last digit. G times a vector takes O(side), so the exact
   solution is cheap at any side. */
typedef struct swamped_system {
  int64_t side;
  double fill, weight;
  int64_t partners[GSYRK_MAX_SOLVE_SIDE]; /* a row without one is its own */
  double b[GSYRK_MAX_SOLVE_SIDE];
} swamped_system;

static const double COUPLING = 0.75;

static swamped_system uncoupled(gsyrk_type real, int64_t side, double fill, double b) {
  swamped_system s = {.side = side, .fill = round_to(real, fill)};
  for (int64_t row = 0; row < side; row++) {
    s.partners[row] = row;
    s.b[row] = round_to(real, b);
  }
  return s;
}

static void couple(swamped_system *s, int64_t row, int64_t partner) {
  s->partners[row] = partner;
  s->partners[partner] = row;
}

/* Richardson's iteration, which converges since G's eigenvalues lie between 0.2 and 2.1. */
static void solve_exactly(const swamped_system *s, long double *x) {
  long double *residual = allocate(s->side, sizeof *residual);
  for (int step = 0; step < 300; step++) {
    long double sum = 0, along_b = 0;
    for (int64_t row = 0; row < s->side; row++) {
      sum += x[row];
      along_b += s->b[row] * x[row];
    }
    for (int64_t row = 0; row < s->side; row++) {
      long double partner = s->partners[row] == row ? 0 : x[s->partners[row]];
      residual[row] = s->b[row] * (1 - s->weight * along_b) - x[row] - COUPLING * partner -
                      s->fill * (sum - x[row] - partner);
    }
    for (int64_t row = 0; row < s->side; row++) x[row] += 0.75 * residual[row];
  }
  free(residual);
}

/* One list of one entry. Back ends treat the base in another way if each batch has a ridge. */
static trial swamped_trial(const swamped_system *s, gsyrk_type real, term_kind ridge) {
  recipe r = {.source_type = real, .dim = s->side, .batches = 1, .length = 1, .vectors = 1};
  r = with_weights(solving(r), s->fill != 0);
  r.ridge = ridge;
  trial t = trial_make(r);
  t.problem.ridge = t.base ? 0 : 1;
  if (t.ridges) set_value(t.ridges, real, 0, t.problem.ridge);
  set_value(t.weights, real, 0, s->weight);
  set_value(t.rhs, real, 0, 1);
  for (int64_t row = 0; row < s->side; row++) {
    trial_set_source(&t, 0, row, s->b[row]);
    for (int64_t column = 0; t.base && column <= row; column++)
      set_value(t.base, real, row * s->side + column,
                column == row                ? 1
                : column == s->partners[row] ? COUPLING
                                             : s->fill);
  }
  return t;
}

static void check_swamped(const swamped_system *s, gsyrk_type real) {
  long double *x = allocate(s->side, sizeof *x);
  solve_exactly(s, x);
  double coupling = s->partners[0] ? COUPLING : 0, x_norm = 0;
  double b_norm = sqrt(wide_dot(s->b, s->b, s->side));
  for (int64_t row = 0; row < s->side; row++) x_norm = hypot(x_norm, (double)x[row]);
  /* The promised bound, with lower bounds for the norms of G and of its inverse. */
  double norm = 1 + fmax(coupling, s->weight * b_norm * b_norm);
  double slack = (real == GSYRK_F64 ? 1e-14 : 4e-6) * (norm * x_norm + b_norm) / (1 - coupling);
  for (term_kind ridge = ONE_FOR_ALL; ridge <= ONE_EACH; ridge++) {
    trial t = swamped_trial(s, real, ridge);
    outcome result = target_run(&t.problem, t.how);
    check_report(&t, &result);
    double error = 0;
    for (int64_t row = 0; row < s->side; row++)
      error = hypot(error, (double)(get_value(result.solution, real, row) - x[row]));
    expect(error <= slack, &t, "with a fill of %g, x is off by %.3g, with %.3g allowed", s->fill,
           error, slack);
    outcome_free(&result);
    trial_free(&t);
  }
  free(x);
}

static void for_each_swamped_side(void (*check)(gsyrk_type real, int64_t side)) {
  static const int64_t sides[] = {32, 64, 100, 128, 256, 500, GSYRK_MAX_SOLVE_SIDE};
  for (int at = 0; at < COUNT(sides); at++) {
    check(GSYRK_F32, sides[at]);
    check(GSYRK_F64, sides[at]);
  }
}

/* Just under half the last digit of 1. */
static double lost_term(gsyrk_type real) { return real == GSYRK_F64 ? 1.1e-16 : 5.92e-8; }

static void check_swamped_substitutions(gsyrk_type real, int64_t side) {
  /* b swamps the terms, whether they are added one at a time, by 4 or by 32. */
  for (int together = 1; together <= 32; together *= together == 1 ? 4 : 8) {
    swamped_system s = uncoupled(real, side, lost_term(real) / together, 1.001);
    check_swamped(&s, real);
  }
  /* The partner's term does. x is near 1 throughout. */
  swamped_system s = uncoupled(real, side, lost_term(real) / 2, 1 + COUPLING);
  for (int64_t row = 0; row < side / 2; row++) couple(&s, row, side - 1 - row);
  check_swamped(&s, real);
}

/* The coupling's square swamps the fill's in a pivot. Each pair of rows has the longest such sum in
   one order of the pivots and terms, and b makes x depend on that pivot most. */
static void check_swamped_pivots(gsyrk_type real, int64_t side) {
  const int64_t pairs[][2] = {{0, 4}, {1, side - 2}, {side - 5, side - 1}};
  for (int at = 0; at < COUNT(pairs); at++) {
    swamped_system s = uncoupled(real, side, sqrt(lost_term(real) / 2), 0);
    for (int pair = 0; pair < COUNT(pairs); pair++) couple(&s, pairs[pair][0], pairs[pair][1]);
    s.b[pairs[at][0]] = 1;
    s.b[pairs[at][1]] = -1;
    check_swamped(&s, real);
  }
}

/* The first value of the list's vector swamps the others in the smaller system's dot products. */
static void check_swamped_dot_products(gsyrk_type real, int64_t side) {
  swamped_system s = uncoupled(real, side, 0, sqrt(lost_term(real)));
  s.b[0] = s.weight = 1;
  check_swamped(&s, real);
}

static void solve_swamped_substitutions(void) {
  for_each_swamped_side(check_swamped_substitutions);
}
static void solve_swamped_pivots(void) { for_each_swamped_side(check_swamped_pivots); }
static void solve_swamped_dot_products(void) { for_each_swamped_side(check_swamped_dot_products); }

/* Two weights of 1 swamp the others in the mean's divisor, and b moves with the mean. */
static void solve_swamped_weights(void) {
  recipe r = {.source_type = GSYRK_F64, .dim = 1, .batches = 1, .length = 4096, .vectors = 2};
  r.centering = GSYRK_CENTER_MEAN;
  r.weights = POSITIVE;
  trial t = trial_make(solving(r));
  trial_set_source(&t, 0, 0, 1);
  trial_set_source(&t, 1, 0, -1);
  for (int64_t entry = 0; entry < r.length; entry++) {
    trial_set_index(&t, entry, entry % 2);
    set_value(t.weights, GSYRK_F64, entry, entry < 2 ? 1 : 2 * lost_term(GSYRK_F64));
  }
  check_solve(&t);
  expect_coverage(1, 0);
}

static void solve_many_batches(void) {
  for (int variant = 0; variant < VARIANTS; variant++) {
    recipe r = with_weights(solving(variant_of(variant, 4 + 4 * variant, 9, 1500)), variant % 2);
    r.lists = variant % 3;
    check_solve_recipe(r);
  }
  expect_coverage(0.99, 0);
}

static void solve_random_options(void) {
  rng random = {5};
  for (int turn = 0; turn < 500; turn++) {
    int64_t side = turn % 5 ? 1 + random_below(&random, 40) : RANDOM_FROM(&random, SIDES);
    int64_t terms = random_below(&random, 2 + (turn % 3 ? side : 3 * side));
    recipe r = solving(variant_of(turn % VARIANTS, side, terms, 1 + random_below(&random, 7)));
    r.seed += turn;
    check_solve_recipe(with_random_options(r));
  }
  expect_coverage(0.6, 0.1);
}

static void solve_empty_shapes(void) {
  for (int variant = 0; variant < VARIANTS; variant++) {
    const int64_t shapes[][3] = {{0, 5, 3}, {20, 0, 3}, {0, 0, 3}, {5, 5, 0}};
    for (int at = 0; at < COUNT(shapes); at++) {
      recipe r = solving(variant_of(variant, shapes[at][0], shapes[at][1], shapes[at][2]));
      check_solve_recipe(with_weights(r, variant % 2));
    }
  }
  expect_coverage(1, 0);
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
  expect_coverage(0.7, 0);
}

const test solve_tests[] = {TEST(solve_every_side),
                            TEST(solve_without_a_ridge),
                            TEST(solve_large_sides),
                            TEST(solve_every_length),
                            TEST(solve_short_lists_among_padding),
                            TEST(solve_long_sums),
                            TEST(solve_swamped_substitutions),
                            TEST(solve_swamped_pivots),
                            TEST(solve_swamped_dot_products),
                            TEST(solve_swamped_weights),
                            TEST(solve_many_batches),
                            TEST(solve_random_options),
                            TEST(solve_empty_shapes),
                            TEST(solve_bits),
                            TEST(small_solves),
                            {0}};
