/* Uses every function, field and constant that release 0.2 added, in C that is also C++.
   Neither this file nor the header beside it may change. */
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include <gsyrk.h>

static_assert(GSYRK_DIVIDE_SUM == 3 && GSYRK_DIVIDE_SUM_MINUS_1 == 4, "divisors");
static_assert(GSYRK_LOSS_IMPLICIT == 0 && GSYRK_LOSS_IALS == 1 && GSYRK_LOSS_EXPLICIT == 2,
              "losses");
static_assert(GSYRK_NO_EIGENVALUES == 1 && GSYRK_NO_POWER == 2 && GSYRK_NO_SOLUTION == 4, "flags");
static_assert(GSYRK_MAX_EIGH_SIDE >= 1024 && GSYRK_MAX_RESPONSES >= 4096, "limits of lists");
static_assert(GSYRK_MAX_ALS_DIM >= 4096, "the limit of factors");
static_assert(GSYRK_MAX_TOP >= 4096, "the limit of top lists");

static int failures;

static void expect(int holds, const char *claim) {
  if (holds) return;
  fprintf(stderr, "not so: %s (the last error is \"%s\")\n", claim, gsyrk_last_error());
  failures++;
}

static int near(double value, double wanted) { return fabs(value - wanted) < 1e-5; }

#define EXPECT(claim) expect(claim, #claim)
#define BLANK(type, name)                                                                          \
  type name;                                                                                       \
  memset(&(name), 0, sizeof(name));                                                                \
  (name).size = sizeof(name)

/* The first list's G is diag(3, 1), the second's is singular, and the third's is not finite. */
static gsyrk_problem lists(int64_t batches) {
  static const double source[] = {2, 0, 0, 2, NAN, 0}, weights[] = {3, 1, 1, 1, 1, 1};
  static const double responses[] = {6, 2, 4, -8, 0, 0};
  static const int32_t indices[] = {0, 1, 0, 0, 2, 1};
  BLANK(gsyrk_problem, p);
  p.source = source, p.source_type = GSYRK_F64, p.vectors = 3, p.dim = 2;
  p.indices = indices, p.batches = batches, p.length = 2;
  p.weights = weights, p.divisor = GSYRK_DIVIDE_SUM;
  p.response = responses, p.responses = 2;
  return p;
}

static void fits_responses(gsyrk_context *context) {
  gsyrk_problem p = lists(1);
  double x[4] = {0}, logdet = 0, inverse[4] = {0};
  int32_t info = -1;
  BLANK(gsyrk_solve_results, results);
  results.solution = x, results.info = &info, results.logdet = &logdet, results.inverse = inverse;
  EXPECT(gsyrk_solve_into(context, &p, &results) == GSYRK_OK && info == 0);
  EXPECT(near(x[0], 3) && near(x[1], 2) && near(x[2], 1) && near(x[3], -4));
  EXPECT(near(logdet, 1.098612) && near(inverse[0], 1 / 3.) && near(inverse[3], 1));
}

/* G is diag(4, 4 / 3), and b is (2, 2) plus the prior. */
static void solves_with_a_prior(gsyrk_context *context) {
  const double prior[] = {6, 2};
  gsyrk_problem p = lists(1);
  p.divisor = GSYRK_DIVIDE_SUM_MINUS_1;
  p.response = NULL, p.responses = 0, p.rhs_value = 1, p.prior = prior;
  double x[2] = {0}, mean[2] = {0};
  int32_t info = -1;
  EXPECT(gsyrk_solve(context, &p, x, &info) == GSYRK_OK && near(x[0], 2) && near(x[1], 3));

  int64_t count = 0;
  p.prior = NULL;
  EXPECT(gsyrk_mean(context, &p, mean, &count) == GSYRK_OK);
  EXPECT(near(mean[0], 1.5) && near(mean[1], 0.5) && count == 2);
}

static void decomposes(gsyrk_context *context) {
  const double rows[12] = {3, 1, 6, -2};
  gsyrk_problem p = lists(3);
  double values[6] = {0}, vectors[6] = {0}, power[12] = {0}, x[12] = {0};
  int32_t info[3] = {-1, -1, -1};
  BLANK(gsyrk_eigh_results, results);
  results.values = values, results.info = info, results.solution = x;
  results.vectors = vectors, results.first_vector = 1, results.vector_count = 1;
  results.power = power, results.exponent = -1, results.apply = rows, results.apply_rows = 2;
  EXPECT(gsyrk_eigh(context, &p, &results) == GSYRK_OK);
  EXPECT(near(values[0], 1) && near(values[1], 3) && near(vectors[0], 1) && near(vectors[1], 0));
  EXPECT(near(power[0], 1) && near(power[1], 1) && near(power[2], 2) && near(power[3], -2));
  EXPECT(near(x[0], 3) && near(x[3], -4) && near(values[3], 4) && isnan(power[4]) && isnan(x[4]));
  EXPECT(info[0] == 0 && info[1] == GSYRK_NO_POWER + GSYRK_NO_SOLUTION);
  EXPECT(info[2] == GSYRK_NO_EIGENVALUES && isnan(values[4]));
  BLANK(gsyrk_counts, counts);
  EXPECT(gsyrk_synchronize(context, &counts) == GSYRK_OK);
  EXPECT(counts.failed_solves == 2 && counts.nonfinite_solves == 1);
}

static const float items[] = {1, 0, NAN, 0, 2, NAN, 3, 0, NAN}, item_biases[] = {0.5F, 0, 0};

/* One user has rated the first of two items. */
static void takes_steps(gsyrk_context *context) {
  const int64_t offsets[] = {0, 1};
  const int32_t rated = 0;
  float gram[4] = {0}, user[3] = {0}, bias = 0, rating = 1.5F;
  double fit = 0, penalty = 0;
  EXPECT(gsyrk_als_gram(context, items, 2, 2, 3, gram) == GSYRK_OK);
  EXPECT(gram[0] == 1 && gram[1] == 0 && gram[3] == 4);
  BLANK(gsyrk_als, als);
  als.dim = 2, als.stride = 3, als.rows = 1, als.factors = user;
  als.offsets = offsets, als.entries = 1, als.length = 1, als.indices = &rated;
  als.ratings = &rating, als.others = 2, als.other_factors = items, als.other_gram = gram;

  als.loss = GSYRK_LOSS_IMPLICIT, als.alpha = 2, als.ridge = 1;
  EXPECT(gsyrk_als_step(context, &als) == GSYRK_OK && near(user[0], 0.75) && near(user[1], 0));
  EXPECT(gsyrk_als_loss(context, &als, &fit, &penalty) == GSYRK_OK);
  EXPECT(near(fit, -0.375) && near(penalty, 0.5625));

  als.loss = GSYRK_LOSS_IALS, als.alpha = 1, als.block = 1;
  EXPECT(gsyrk_als_step(context, &als) == GSYRK_OK && near(user[0], 0.2));

  user[0] = 0, rating = 7.5F;
  als.loss = GSYRK_LOSS_EXPLICIT, als.mean = 3, als.bias_ridge = 1;
  als.biases = &bias, als.other_biases = item_biases;
  EXPECT(gsyrk_als_step(context, &als) == GSYRK_OK && near(bias, 2) && near(user[0], 1));
  EXPECT(gsyrk_als_loss(context, &als, &fit, &penalty) == GSYRK_OK);
  EXPECT(near(fit, 1) && near(penalty, 5));
}

static void ranks(gsyrk_context *context) {
  const float user[] = {1, 1, NAN}, bias = 10;
  const int64_t offsets[] = {0, 1};
  const int32_t left_out = 2;
  int64_t best[3] = {0};
  float scores[3] = {0};
  BLANK(gsyrk_ranking, r);
  r.top = 3, r.dim = 2, r.stride = 3, r.mean = 100;
  r.users = 1, r.user_factors = user, r.user_biases = &bias;
  r.items = 3, r.item_factors = items, r.item_biases = item_biases;
  r.offsets = offsets, r.entries = 1, r.indices = &left_out;
  EXPECT(gsyrk_top(context, &r, best, scores) == GSYRK_OK);
  EXPECT(best[0] == 1 && best[1] == 0 && best[2] == -1);
  EXPECT(scores[0] == 112 && scores[1] == 111.5 && scores[2] == -INFINITY);
}

int main(void) {
  EXPECT(strverscmp(gsyrk_version(), "0.2.0") >= 0);
  gsyrk_context *context;
  BLANK(gsyrk_config, config);
  config.solve_scratch = -1;
  EXPECT(gsyrk_create(&config, &context) == GSYRK_INVALID);
  config.solve_scratch = 1 << 28;
  EXPECT(gsyrk_create(&config, &context) == GSYRK_OK);
  fits_responses(context);
  solves_with_a_prior(context);
  decomposes(context);
  takes_steps(context);
  ranks(context);
  gsyrk_destroy(context);
  return failures != 0;
}
