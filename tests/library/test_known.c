/* Results worked out by hand. These also hold the reference itself to account. */
#include <inttypes.h>
#include <math.h>

#include "suite.h"

/* The source is [[1, 2], [3, 4], [5, 6]]. */
static trial three_vectors(recipe r, const int64_t *indices) {
  r.vectors = 3;
  r.dim = 2;
  trial t = trial_make(r);
  for (int at = 0; at < 6; at++) trial_set_source(&t, at / 2, at % 2, at + 1);
  for (int64_t entry = 0; entry < t.problem.entries; entry++)
    trial_set_index(&t, entry, indices[entry]);
  return t;
}

static void expect_values(const trial *t, const void *got, const double *wanted, int64_t count) {
  for (int64_t at = 0; wanted && at < count; at++) {
    double value = get_value(got, t->problem.out_type, at);
    expect(value == wanted[at], t, "value %" PRId64 " is %.17g, not %g", at, value, wanted[at]);
  }
}

static void check_exactly(trial *t, const double *gram, const double *rhs) {
  outcome result = target_run(&t->problem, t->how);
  check_outcome(t, &result);
  expect_values(t, result.gram, gram, t->problem.batches * gs_matrix_values(&t->problem));
  expect_values(t, result.rhs, rhs, t->problem.batches * t->problem.dim);
  outcome_free(&result);
  trial_free(t);
}

static void known_padding_beside_a_nan_vector(void) {
  for (int type = 0; type < FLOAT_TYPES; type++)
    for (int spoilt = 0; spoilt < 2; spoilt++) {
      trial t = three_vectors((recipe){.source_type = float_types[type], .batches = 1, .length = 3},
                              (int64_t[]){0, 2, -1});
      if (spoilt) trial_set_source(&t, 1, 0, NAN);
      check_exactly(&t, (double[]){26, 32, 32, 40}, NULL);
    }
}

static void known_empty_list_between_two(void) {
  for (int type = 0; type < FLOAT_TYPES; type++) {
    recipe r = {.source_type = float_types[type],
                .batches = 3,
                .lists = RAGGED_UNSTATED,
                .lengths = (int64_t[]){2, 0, 1}};
    trial t = three_vectors(r, (int64_t[]){0, 1, 2});
    check_exactly(&t, (double[]){10, 14, 14, 20, 0, 0, 0, 0, 25, 30, 30, 36}, NULL);
  }
}

static void known_inner_form_keeps_the_place_of_padding(void) {
  for (int type = 0; type < FLOAT_TYPES; type++) {
    recipe r = {.form = GSYRK_INNER,
                .source_type = float_types[type],
                .batches = 1,
                .length = 3,
                .index_base = 1,
                .packed = true,
                .ridge_trace = 0.5};
    trial t = three_vectors(r, (int64_t[]){1, -1, 3});
    t.problem.ridge = 2; /* and half the trace is 33 */
    check_exactly(&t, (double[]){40, 0, 0, 17, 0, 96}, NULL);
  }
}

/* The mean with weights 3 and 1 is [2, 3], which leaves [-1, -1] and [3, 3]. */
static void known_weighted_covariance(void) {
  for (int type = 0; type < FLOAT_TYPES; type++) {
    recipe r = {.source_type = float_types[type],
                .batches = 1,
                .length = 2,
                .weights = POSITIVE,
                .centering = GSYRK_CENTER_MEAN,
                .divisor = GSYRK_DIVIDE_N,
                .base = true,
                .rhs = ONE_FOR_ALL};
    trial t = three_vectors(r, (int64_t[]){0, 2});
    gsyrk_type real = gs_real_type(&t.problem);
    for (int at = 0; at < 2; at++) set_value(t.weights, real, at, 3 - 2 * at);
    for (int at = 0; at < 4; at++) set_value(t.base, real, at, 10 * at);
    t.problem.rhs_value = 4;
    check_exactly(&t, (double[]){6, 26, 26, 36}, (double[]){8, 8});
  }
}

static void check_constant_source(int64_t dim, int64_t length, double value, double wanted) {
  enum { BATCHES = 2, LARGEST = 64 };
  static double gram[BATCHES * LARGEST * LARGEST];
  for (int64_t at = 0; at < COUNT(gram); at++) gram[at] = wanted;
  trial t = trial_make((recipe){
      .source_type = GSYRK_F16, .vectors = 4, .dim = dim, .batches = BATCHES, .length = length});
  for (int64_t at = 0; at < 4 * dim; at++) trial_set_source(&t, at / dim, at % dim, value);
  check_exactly(&t, gram, NULL);
}

static void known_f16_is_summed_in_f32(void) {
  static const int64_t dims[] = {3, 8, 20, 64};
  for (int64_t at = 0; at < COUNT(dims); at++) {
    check_constant_source(dims[at], 5, 1, 5);
    check_constant_source(dims[at], 4, 200, 160000);
    check_constant_source(dims[at], 4099, 1, 4099);
  }
}

const test known_tests[] = {TEST(known_padding_beside_a_nan_vector),
                            TEST(known_empty_list_between_two),
                            TEST(known_inner_form_keeps_the_place_of_padding),
                            TEST(known_weighted_covariance),
                            TEST(known_f16_is_summed_in_f32),
                            {0}};
