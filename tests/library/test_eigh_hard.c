/* The matrices that break eigensolvers, and those that have no eigenvalues. */
#include <inttypes.h>
#include <stdlib.h>

#include "check_eigh.h"
#include "suite.h"

enum { F32 = 2, F64 = 3, INNER = FLOAT_TYPES };

static const int64_t SIDES[] = {2, 3, 4, 8, 15, 21, 32, 42, 64, 70, 128, 150};

/* Where an element of a lower triangle lies. */
typedef struct place {
  int64_t row, column, side;
  double epsilon;        /* the machine's */
  const double *cosines; /* of a turn in 4 * side steps */
} place;

static double tridiagonal(place at, double diagonal, double below) {
  return at.row == at.column ? diagonal : at.row == at.column + 1 ? below : 0;
}

/* From 0 in the first row to 1 in the last. */
static double depth(place at, int64_t row) { return (double)row / (double)(at.side - 1); }

static double zero(place at) { return tridiagonal(at, 0, 0); }
static double identity(place at) { return tridiagonal(at, 1, 0); }
static double diagonal(place at) { return tridiagonal(at, (double)(at.row * 7 % 5) - 2, 0); }
static double ones(place at) { return at.row >= 0; }
static double laplacian(place at) { return tridiagonal(at, 2, -1); }
static double zero_diagonal(place at) { return tridiagonal(at, 0, 1); }
static double nearly_identity(place at) { return tridiagonal(at, 1, 3 * at.epsilon); }
static double exchange(place at) { return at.row + at.column == at.side - 1; }
static double hilbert(place at) { return 1 / (double)(at.row + at.column + 1); }
static double arrow(place at) { return at.column == 0 ? 1 : identity(at); }

static double wilkinson(place at) {
  return tridiagonal(at, fabs((double)at.row - (double)(at.side - 1) / 2), 1);
}

static double glued_wilkinson(place at) {
  return tridiagonal(at, (double)llabs(at.row % 21 - 10), at.row % 21 ? 1 : sqrt(at.epsilon));
}

static double clement(place at) {
  return tridiagonal(at, 0, sqrt((double)(at.row * (at.side - at.row))));
}

static double graded(place at) {
  return cos((double)(at.row * at.column)) *
         pow(at.epsilon, 2 * (depth(at, at.row) + depth(at, at.column)));
}

static double graded_upwards(place at) {
  return graded((place){at.side - 1 - at.row, at.side - 1 - at.column, at.side, at.epsilon, NULL});
}

static double graded_tridiagonal(place at) {
  double size = pow(at.epsilon, 3 * fabs(2 * depth(at, at.row) - 1));
  return tridiagonal(at, size, size);
}

/* The squares of these elements underflow. */
static double tiny_off_diagonal(place at) {
  return at.row == at.column ? (double)(at.row % 2) : pow(at.epsilon, 3.3);
}

/* Two, or a few, eigenvalues in a basis of cosines, each repeated or spread by a few roundings. */
static double with_spectrum(place at, int distinct, double spread) {
  double sum = 0;
  for (int k = 0, turn = 4 * (int)at.side; k < at.side; k++)
    sum += (k % distinct - 1 + spread * k) * (k ? 2 : 1) *
           at.cosines[k * (2 * (int)at.row + 1) % turn] *
           at.cosines[k * (2 * (int)at.column + 1) % turn];
  return sum / (double)at.side;
}

static double repeated(place at) { return with_spectrum(at, 3, 0); }
static double clustered(place at) { return with_spectrum(at, 2, 4 * at.epsilon); }
static double loosely_clustered(place at) { return with_spectrum(at, 4, sqrt(at.epsilon)); }

/* A trial whose G is its base: the list is empty. */
static trial of_matrix(int type, int64_t side, int64_t choice, double (*element)(place),
                       double scale) {
  recipe r = with_vectors(variant_of(type, side, 1, 1), choice);
  r.base = true;
  r.padding = r.vectors = 1;
  trial t = trial_make(r);
  place at = {.side = side, .epsilon = type == F64 ? 0x1p-52 : 0x1p-23};
  double *cosines = allocate(4 * side, sizeof *cosines);
  for (int64_t k = 0; k < 4 * side; k++) cosines[k] = cos(acos(0) * (double)k / (double)side);
  at.cosines = cosines;
  for (at.row = 0; at.row < side; at.row++)
    for (at.column = 0; at.column <= at.row; at.column++)
      set_value(t.base, float_types[type], at.row * side + at.column, scale * element(at));
  free(cosines);
  return t;
}

static void check_matrices(double (*const *elements)(place), int64_t count) {
  for (int64_t kind = 0; kind < count; kind++)
    for (int at = 0; at < 2 * COUNT(SIDES); at++)
      for (int choice = 0; choice < SOME_VECTORS; choice++) {
        /* At the larger sides, each matrix takes all vectors and one other choice. */
        if (SIDES[at / 2] > 42 && choice && choice != 1 + (at + kind) % 3) continue;
        trial t = of_matrix(F32 + at % 2, SIDES[at / 2], choice, elements[kind], 1);
        t.made_from.seed = kind; /* so that a failure names it */
        check_eigh(&t);
      }
  expect_coverage(1, 0);
}

#define CHECK_MATRICES(...)                                                                        \
  double (*const elements[])(place) = {__VA_ARGS__};                                               \
  check_matrices(elements, COUNT(elements))

static void eigh_zero_and_diagonal(void) {
  CHECK_MATRICES(zero, identity, diagonal, tiny_off_diagonal);
}
static void eigh_repeated_values(void) { CHECK_MATRICES(ones, exchange, arrow, repeated); }
static void eigh_clustered_values(void) {
  CHECK_MATRICES(nearly_identity, clustered, loosely_clustered);
}
static void eigh_tridiagonal(void) {
  CHECK_MATRICES(laplacian, zero_diagonal, wilkinson, glued_wilkinson, clement);
}
static void eigh_graded(void) {
  CHECK_MATRICES(hilbert, graded, graded_upwards, graded_tridiagonal);
}

static void eigh_rank_deficient(void) {
  for (int at = 0; at < 2 * COUNT(SIDES); at++) {
    recipe r =
        with_vectors(variant_of(F32 + at % 2 + INNER * (at / 2 % 2), SIDES[at / 2], 1 + at % 5, 3),
                     at % 3 ? ALL_VECTORS : at);
    check_eigh_recipe(r);
    r.one_index = true;
    r.centering = at % 3 ? GSYRK_CENTER_NONE : GSYRK_CENTER_MEAN;
    check_eigh_recipe(r);
  }
  expect_coverage(1, 0);
}

/* Points far from the origin that span no, one or two directions, exactly or but for some noise. */
static void eigh_points_on_a_line_or_plane(void) {
  static const double directions[][2][3] = {
      {{1, 0, 0}, {0, 1, 0}}, {{1, 1, 1}, {1, -1, 0}}, {{0.6, 0, 0.8}, {0.1, 0.7, -0.3}}};
  for (int kind = 0; kind < 72; kind++) {
    int span = kind % 3;
    const double(*along)[3] = directions[kind / 3 % 3];
    recipe r = with_vectors(variant_of(F32 + kind / 9 % 2, 3, 12, 40),
                            kind / 36 ? SMALLEST_VECTOR : ALL_VECTORS);
    r.centering = GSYRK_CENTER_MEAN;
    r.divisor = GSYRK_DIVIDE_N;
    trial t = trial_make(r);
    rng random = {kind};
    for (int64_t point = 0; point < t.problem.vectors; point++) {
      double first = span > 0 ? (double)random_below(&random, 9) : 0,
             second = span > 1 ? (double)random_below(&random, 9) : 0;
      for (int at = 0; at < 3; at++)
        trial_set_source(&t, point, at,
                         500 + first * along[0][at] + second * along[1][at] +
                             (kind / 18 % 2 ? random_between(&random, 0, 1e-4) : 0));
    }
    check_eigh(&t);
  }
  expect_coverage(1, 0);
}

static void scale_source(trial *t, double factor) {
  const gsyrk_problem *p = &t->problem;
  for (int64_t at = 0; at < p->vectors * p->source_stride; at++)
    set_value(t->source, p->source_type, at, factor * get_value(t->source, p->source_type, at));
}

static void eigh_extreme_scales(void) {
  static const double scales[][4] = {{1e-25, 1e25, 1e-33, 1e35}, {1e-200, 1e200, 1e-290, 1e300}};
  for (int at = 0; at < COUNT(SIDES); at++)
    for (int kind = 0; kind < 8; kind++) {
      double scale = scales[kind % 2][kind / 2];
      trial t = kind < 4 ? trial_make(with_vectors(variant_of(F32 + kind % 2, SIDES[at], 30, 2),
                                                   at % 2 ? at + kind : ALL_VECTORS))
                         : of_matrix(F32 + kind % 2, SIDES[at], at + kind, wilkinson, scale);
      scale_source(&t, sqrt(scale));
      check_eigh(&t);
    }
  expect_coverage(1, 0);
}

static void eigh_overflows(void) {
  for (int at = 0; at < COUNT(SIDES); at++) {
    int type = F32 + at % 2;
    /* G is finite, and its largest eigenvalue is not. */
    trial t = of_matrix(type, SIDES[at], at, ones, type == F64 ? 1.5e308 : 3e38);
    expect(check_eigh(&t).nonfinite_solves == 1, NULL, "an infinite eigenvalue was not counted");
    recipe r = with_vectors(variant_of(type, SIDES[at], 30, 2), at);
    r.out_type = GSYRK_F16;
    t = trial_make(r);
    scale_source(&t, 200);
    expect(check_eigh(&t).overflows > 0, NULL, "no eigenvalue overflowed f16");
  }
  expect_coverage(0.6, 0.3);
}

/* Batch 1 has NaN or Inf, batch 3 a bad index and, in the outer form, batch 4 no mean. */
static void eigh_bad_batches_touch_no_others(void) {
  for (int at = 0; at < 2 * COUNT(SIDES); at++) {
    bool inner = at % 3 == 2;
    recipe r =
        variant_of(at % FLOAT_TYPES + INNER * inner, SIDES[at / 2], 6, SIDES[at / 2] > 42 ? 6 : 35);
    r.asks = (request){.power = at % 2 && at < 16, .exponent = 1};
    r.nan_vector = true;
    r.weights = POSITIVE;
    r.centering = GSYRK_CENTER_MEAN;
    trial t = trial_make(with_vectors(at / 2 % 2 ? solving(r) : r, at));
    for (int64_t value = 0; at % 4 == 3 && value < r.dim; value++)
      trial_set_source(&t, 0, value, value ? 1 : INFINITY);
    trial_set_index(&t, r.length + 1, 0);
    trial_set_index(&t, 3 * r.length, INT32_MAX);
    for (int64_t entry = 0; !inner && entry < r.length; entry++)
      set_value(t.weights, gs_real_type(&t.problem), 4 * r.length + entry, entry % 2 ? 1 : -1);
    gsyrk_counts counts = check_eigh(&t);
    expect(counts.failed_solves == 3 - inner && counts.nonfinite_solves == 1, NULL,
           "%" PRId64 " batches failed, and %" PRId64 " were not finite", counts.failed_solves,
           counts.nonfinite_solves);
  }
  expect_coverage(0.8, 0.08);
}

const test eigh_hard_tests[] = {TEST(eigh_zero_and_diagonal),
                                TEST(eigh_repeated_values),
                                TEST(eigh_clustered_values),
                                TEST(eigh_tridiagonal),
                                TEST(eigh_graded),
                                TEST(eigh_rank_deficient),
                                TEST(eigh_points_on_a_line_or_plane),
                                TEST(eigh_extreme_scales),
                                TEST(eigh_overflows),
                                TEST(eigh_bad_batches_touch_no_others),
                                {0}};
