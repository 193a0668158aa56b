/* Solves on both sides of every limit at which a back end may change its method: by the side, by a
   list's length, and by the kind of base, ridge and weights. */
#include "check_solve.h"
#include "suite.h"

/* The options that decide which smaller system a list has, if any. */
typedef enum method_kind {
  SHARED_RIDGE,
  OWN_RIDGES,
  BASE,
  BASE_AND_OWN_RIDGES,
  BASE_AND_TRACE,
  ZERO_WEIGHTS,
  ZERO_WEIGHTS_AND_BASE,
  NEGATIVE_WEIGHTS,
  KINDS
} method_kind;

/* `turn` picks the kind. Its type, centre, divisor and padding change at other rates, so that
   consecutive turns combine each of them with every kind. */
static recipe of_kind(int turn, gsyrk_form form, int64_t side, int64_t terms, int64_t batches) {
  method_kind kind = turn % KINDS;
  int type = (turn + turn / KINDS) % FLOAT_TYPES;
  recipe r = solving(variant_of(type + (form == GSYRK_INNER) * FLOAT_TYPES, side, terms, batches));
  r.seed += turn;
  r.vectors = 50 + 2 * gs_max(side, terms);
  r.base = kind >= BASE && kind != ZERO_WEIGHTS;
  r.weights = kind >= ZERO_WEIGHTS || turn % 3 ? POSITIVE : ABSENT;
  r.rhs = turn % 7 ? ONE_EACH : ONE_FOR_ALL;
  if (kind == OWN_RIDGES || kind == BASE_AND_OWN_RIDGES || (kind > ZERO_WEIGHTS && turn % 3 == 0))
    r.ridge = ONE_EACH;
  r.ridge_trace = kind == BASE_AND_TRACE || (kind == OWN_RIDGES && turn % 3 == 0) ? 0.01 : 0;
  r.centering = turn % 5 < 3 ? turn % 5 : GSYRK_CENTER_NONE;
  r.origin = r.centering ? 5 : 0;
  r.divisor = turn % 11 < 3 ? turn % 11 : GSYRK_DIVIDE_NONE;
  r.padding = turn % 7 == 3 ? 0.25 : 0;
  return r;
}

/* The ridge grows with the side, so that G stays clearly definite in f32. The negative weights are
   too light to change that, and only some of the lists have one. */
static trial trial_of_kind(int turn, recipe r) {
  trial t = trial_make(r);
  gsyrk_type real = gs_real_type(&t.problem);
  method_kind kind = turn % KINDS;
  double ridge = t.problem.ridge += (double)(gs_side(&t.problem) + r.dim) / 100;
  for (int64_t batch = 0; t.ridges && batch < r.batches; batch++)
    set_value(t.ridges, real, batch, ridge * (double)(1 + batch % 5));
  rng random = {turn};
  for (int64_t entry = 0; t.weights && kind >= ZERO_WEIGHTS && entry < t.problem.entries; entry++)
    if (random_one_in(&random, kind == NEGATIVE_WEIGHTS ? 20 : 3))
      set_value(t.weights, real, entry, kind == NEGATIVE_WEIGHTS ? -0.1 / (double)r.dim : 0);
  return t;
}

static void check_kind(int turn, recipe r) {
  trial t = trial_of_kind(turn, r);
  check_solve(&t);
}

static void solve_methods_at_every_side(void) {
  static const int64_t larger[] = {95, 96, 97, 127, 128, 129, 191, 192, 193, 255, 256, 257};
  for (int at = 0; at < 70 + COUNT(larger); at++) {
    int64_t side = at < 70 ? at + 1 : larger[at - 70];
    const int64_t lengths[] = {side / 4 + 1, side + 3, side / 2, side - 1, 1, side};
    for (int turn = 3 * at; turn < 3 * at + (side <= 70 ? 3 : 1); turn++) {
      check_kind(turn, with_lengths(of_kind(turn, GSYRK_OUTER, side, 0, 0), lengths,
                                    side <= 70 ? COUNT(lengths) : 3));
      check_kind(turn, of_kind(turn, GSYRK_INNER, side, 1 + lengths[turn % 4], 2));
    }
  }
  expect_coverage(0.95, 0);
}

/* More batches than any SIMD vector or warp has room for, and not a multiple of that. */
static void solve_methods_at_small_sides(void) {
  for (int turn = 0; turn < 20 * KINDS; turn++) {
    int64_t side = 1 + turn / KINDS, terms = turn % 9 ? 1 + turn * 7 % 40 : 70 + 3 * turn;
    recipe r = of_kind(turn, turn % 3 ? GSYRK_OUTER : GSYRK_INNER, side, terms, 37);
    r.lists = turn / 3 % 3;
    check_kind(turn, r);
  }
  expect_coverage(0.95, 0);
}

static const int64_t LENGTHS[] = {15, 16, 17, 31, 32, 33, 48, 63, 64, 65, 127, 128, 129};

static void solve_methods_with_ragged_lists(void) {
  static const int64_t sides[] = {40, 64, 100, 128, 160};
  for (int turn = 0; turn < COUNT(sides) * KINDS; turn++) {
    int64_t side = sides[turn / KINDS], count = 5;
    int64_t lengths[5 + COUNT(LENGTHS)] = {side / 2, 0, 3 * side, side - 1, 2};
    for (int at = 0; at < COUNT(LENGTHS) && LENGTHS[at] < side; at++)
      if (side <= 64 || (at + turn) % 2) lengths[count++] = LENGTHS[at];
    check_kind(turn, with_lengths(of_kind(turn, GSYRK_OUTER, side, 0, 0), lengths, count));
  }
  expect_coverage(0.95, 0);
}

static void solve_methods_with_fixed_lists(void) {
  for (int turn = 0; turn < 3 * COUNT(LENGTHS); turn++) {
    int64_t length = LENGTHS[turn / 3];
    const int64_t sides[] = {length + 1, 2 * length, gs_min(4 * length + 3, 200)};
    check_kind(turn, of_kind(turn, GSYRK_OUTER, sides[turn % 3], length, 2));
  }
  /* The lists are longer than the side, and only their padding makes them short. */
  for (int turn = 0; turn < KINDS; turn++) {
    recipe r = of_kind(turn, GSYRK_OUTER, 48 + 16 * turn, 200, 3);
    r.padding = 0.85;
    check_kind(turn, r);
  }
  expect_coverage(0.95, 0);
}

/* The reference takes most of a second for a side of 1,024, so those lists are few. */
static void solve_methods_at_large_sides(void) {
  static const struct {
    int64_t side, lengths[3];
  } cases[] = {{256, {16, 129, 255}}, {1024, {33, 256, 1023}}, {512, {32, 128, 511}},
               {513, {17, 64, 129}},  {257, {33, 48, 256}},    {511, {64, 256, 700}},
               {384, {16, 65, 192}},  {256, {8, 128, 5000}},   {300, {32, 150, 299}},
               {257, {1, 128, 129}},  {256, {31, 64, 96}},     {1000, {48, 129, 500}}};
  for (int turn = 0; turn < COUNT(cases); turn++)
    check_kind(turn, with_lengths(of_kind(turn, GSYRK_OUTER, cases[turn].side, 0, 0),
                                  cases[turn].lengths, 3));
  expect_coverage(0.95, 0);
}

static void solve_methods_with_short_inner_vectors(void) {
  static const int64_t shapes[][2] = {{17, 1},   {24, 3},   {33, 16},   {33, 32},  {48, 17},
                                      {64, 8},   {64, 33},  {65, 64},   {100, 48}, {128, 32},
                                      {129, 64}, {200, 4},  {256, 129}, {257, 16}, {300, 256},
                                      {512, 33}, {513, 128}};
  for (int turn = 0; turn < 3 * COUNT(shapes); turn++) {
    int64_t side = shapes[turn / 3][0];
    if (side > 200 && turn % 3 != turn / 3 % 3) continue;
    recipe r = of_kind(turn, GSYRK_INNER, side, shapes[turn / 3][1], side > 200 ? 2 : 7);
    r.lists = turn % 3 == 1 ? RAGGED : FIXED;
    r.positive = turn % 4 == 2;
    check_kind(turn, r);
  }
  expect_coverage(0.9, 0);
}

static void check_bits_of_kind(int turn, recipe r) {
  trial t = trial_of_kind(turn, r);
  check_trial_bits(&t);
}

static void solve_methods_bits(void) {
  static const int64_t sides[] = {2, 7, 12, 16, 24, 33, 64, 128, 200, 257, 512};
  for (int turn = 0; turn < COUNT(sides) * KINDS; turn += turn < 8 * KINDS ? 1 : 3) {
    int64_t side = sides[turn / KINDS], lengths[40];
    const int64_t some[] = {side - 1, 3, side / 2, 4200, 33, 0, side / 4, 16, 2 * side, 65};
    int64_t batches = side <= 24 ? COUNT(lengths) : side <= 200 ? COUNT(some) : 5;
    for (int at = 0; at < batches; at++)
      lengths[at] = at < COUNT(some) && (at != 3 || turn % 4 == 1) ? some[at] : at * 7 % 23;
    recipe r = with_lengths(of_kind(turn, GSYRK_OUTER, side, 0, 0), lengths, batches);
    r.lists = RAGGED;
    check_bits_of_kind(turn, r);
    if (turn % KINDS > BASE) continue;
    r = of_kind(turn, GSYRK_INNER, side, 1 + side / 3, batches);
    r.lists = turn % 2 ? RAGGED : FIXED;
    check_bits_of_kind(turn, r);
  }
}

static void small_solves_by_each_method(void) {
  static const int64_t sides[] = {5, 16, 40, 70, 130, 260};
  for (int turn = 0; turn < 2 * KINDS; turn++) {
    int64_t side = sides[turn % COUNT(sides)];
    const int64_t lengths[] = {side / 4, side - 1, 33, 2 * side};
    check_kind(turn, with_lengths(of_kind(turn, GSYRK_OUTER, side, 0, 0), lengths,
                                  side > 200 ? 2 : COUNT(lengths)));
    if (turn < COUNT(sides)) check_kind(turn, of_kind(turn, GSYRK_INNER, side, 1 + side / 4, 2));
  }
  expect_coverage(0.95, 0);
}

const test solve_method_tests[] = {TEST(solve_methods_at_every_side),
                                   TEST(solve_methods_at_small_sides),
                                   TEST(solve_methods_with_ragged_lists),
                                   TEST(solve_methods_with_fixed_lists),
                                   TEST(solve_methods_at_large_sides),
                                   TEST(solve_methods_with_short_inner_vectors),
                                   TEST(solve_methods_bits),
                                   TEST(small_solves_by_each_method),
                                   {0}};
