/* The half step of ALS, its loss, and the Gram matrix of a side. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "als_trial.h"
#include "suite.h"

enum { LOSSES = 3 };

typedef struct shape {
  int64_t dim;
  int32_t block;
} shape;

static const shape SHAPES[] = {{1, 0},    {3, 0},   {7, 2},     {16, 0},   {20, 8},  {33, 0},
                               {50, 16},  {64, 0},  {64, 32},   {100, 64}, {128, 0}, {128, 64},
                               {131, 48}, {200, 0}, {256, 128}, {17, 16},  {96, 16}};

static als_recipe recipe_at(int at, int64_t rows, int64_t length) {
  shape s = SHAPES[at / LOSSES % COUNT(SHAPES)];
  return (als_recipe){at % LOSSES, s.dim, s.block, rows, .length = length};
}

/* One user, one item with the factor 2, and a rating of 3. */
static void als_known_values(void) {
  static const struct {
    double factor, bias, fit, penalty;
  } wanted[] = {{6. / 13, 0, 3 / 169. - 144 / 169., 36 / 169.},
                {0.2, 0, 0.36, 0.08},
                {0.3, 0.75, 0.0225, 0.09 + 0.5625}};
  for (int loss = 0; loss < LOSSES; loss++) {
    als_trial t = als_trial_make(
        (als_recipe){loss, .dim = 1, .rows = 1, .lengths = (int64_t[]){1}, .others = 1});
    t.als.alpha = t.als.ridge = t.als.bias_ridge = t.als.mean = 1;
    t.other_factors[0] = 2;
    t.ratings[0] = 3;
    t.old_factors[0] = 0;
    if (t.other_gram) t.other_gram[0] = 4;
    if (t.other_biases) t.other_biases[0] = 0.5F;
    outcome result = als_trial_run(&t, 0, 1);
    expect_success(&result);
    double bias = t.als.biases ? t.als.biases[0] : 0;
    expect(fabs(t.als.factors[0] - wanted[loss].factor) + fabs(bias - wanted[loss].bias) +
                   fabs(t.fit[0] - wanted[loss].fit) + fabs(t.penalty[0] - wanted[loss].penalty) <
               2e-6,
           NULL, "loss %d gives the factor %g, the bias %g, the fit %g and the penalty %g", loss,
           t.als.factors[0], bias, t.fit[0], t.penalty[0]);
    als_trial_free(&t);
  }
}

static void als_shapes(void) {
  for (int at = 0; at < LOSSES * COUNT(SHAPES); at++) {
    als_recipe r = recipe_at(at, 37, at % 2 ? 30 : 300);
    r.margin = at % 4 == 1 ? 3 : at % 4 == 2 ? 4 : 0;
    r.first_offset = at % 5;
    r.how.misaligned = at % 7 == 3;
    check_als_recipe(r);
  }
}

static void als_long_lists(void) {
  static const int64_t lengths[] = {2, 0, 0, 70001, 255, 256, 257, 0, 4097, 1, 1024, 0};
  static const shape shapes[] = {{8, 0}, {24, 16}, {64, 32}};
  for (int at = 0; at < 2 * LOSSES; at++)
    check_als_recipe((als_recipe){at % LOSSES, shapes[at / 2].dim, shapes[at / 2].block,
                                  COUNT(lengths), .lengths = lengths, .others = 3000});
}

static void als_many_rows_and_columns(void) {
  for (int loss = 0; loss < LOSSES; loss++) {
    check_als_recipe((als_recipe){loss, 6, 4, .rows = 67000, .length = 3});
    check_als_recipe((als_recipe){loss, 1100, 64 << loss, .rows = 5, .length = 40, .others = 30});
    check_als_recipe((als_recipe){loss, 40, loss * 16, .rows = 9, .length = 0});
  }
  check_als_recipe((als_recipe){GSYRK_LOSS_IALS, 300, .rows = 6, .length = 500});
  check_als_recipe(
      (als_recipe){GSYRK_LOSS_EXPLICIT, GSYRK_MAX_ALS_DIM, 64, .rows = 3, .length = 9});
}

static bool same_bytes(const void *a, const void *b, int64_t count, int64_t size) {
  return !a || memcmp(a, b, count * size) == 0;
}

static void als_bits_do_not_depend_on_other_rows(void) {
  if (target_config()->kernel == GSYRK_KERNEL_CUBLAS) skip_test(); /* it promises only the bounds */
  enum { ROWS = 140 };
  static const int64_t cuts[] = {0, 1, 4, 71, ROWS};
  int64_t lengths[ROWS];
  for (int64_t row = 0; row < ROWS; row++) lengths[row] = row == 9 ? 5000 : row * row * 7 % 90;
  for (int at = 0; at < LOSSES * COUNT(SHAPES); at += 2) {
    als_recipe r = recipe_at(at, ROWS, 0);
    r.lengths = lengths;
    als_trial whole = als_trial_make(r), parts = als_trial_make(r);
    outcome result = als_trial_run(&whole, 0, ROWS);
    expect_success(&result);
    parts.how.threads = 1 + at % 3;
    parts.als.length = whole.als.length ? 0 : 5000;
    for (int cut = 1; cut < COUNT(cuts); cut++) {
      result = als_trial_run(&parts, cuts[cut - 1], cuts[cut] - cuts[cut - 1]);
      expect_success(&result);
    }
    expect(same_bytes(whole.als.factors, parts.als.factors, ROWS * r.dim, sizeof(float)) &&
               same_bytes(whole.als.biases, parts.als.biases, ROWS, sizeof(float)) &&
               same_bytes(whole.fit, parts.fit, ROWS, sizeof(double)) &&
               same_bytes(whole.penalty, parts.penalty, ROWS, sizeof(double)),
           NULL, "loss %d, dim %" PRId64 ", block %d: other bits in parts", r.loss, r.dim, r.block);
    als_trial_free(&whole);
    als_trial_free(&parts);
  }
}

static const int64_t FOUR_LENGTHS[] = {5, 40, 0, 300};

/* Checks that row 1 is NaN, and that the others are right. Frees the trial. */
static void check_all_but_row_1(als_trial *t) {
  const gsyrk_als *p = &t->als;
  expect(isnan(p->factors[p->stride + p->dim - 1]) && isnan(t->fit[1]), NULL,
         "loss %d, dim %" PRId64 ": the row is not NaN", p->loss, p->dim);
  for (int64_t row = 0; row < p->rows; row++)
    if (row != 1) check_als_row(t, row);
  als_trial_free(t);
}

static void als_bad_index_spoils_its_row_alone(void) {
  static const int32_t bad[] = {-1, 150, INT32_MAX, INT32_MIN};
  for (int at = 0; at < LOSSES * COUNT(SHAPES); at += 2) {
    als_recipe r = recipe_at(at, COUNT(FOUR_LENGTHS), 0);
    r.lengths = FOUR_LENGTHS;
    als_trial t = als_trial_make(r);
    t.indices[t.offsets[1] + 33] = bad[at / 2 % COUNT(bad)];
    outcome result = als_trial_run(&t, 0, r.rows);
    expect(result.status == GSYRK_BAD_INDEX && strstr(result.message.text, "batch 1, position 33"),
           NULL, "a bad index gives %d: %s", result.status, result.message.text);
    check_all_but_row_1(&t);
  }
}

static void als_bad_offsets_are_safe(void) {
  static const int64_t bad[] = {-7, 346, INT64_MAX, INT64_MIN, 2};
  for (int at = 0; at < LOSSES * COUNT(SHAPES); at += 4) {
    als_recipe r = recipe_at(at, COUNT(FOUR_LENGTHS), 0);
    r.lengths = FOUR_LENGTHS;
    als_trial t = als_trial_make(r);
    t.offsets[2 + at % 3] = bad[at / 4 % COUNT(bad)];
    outcome result = als_trial_run(&t, 0, r.rows);
    expect(result.status == GSYRK_BAD_INDEX && strstr(result.message.text, "offsets") &&
               result.guards_intact,
           NULL, "bad offsets give %d: %s", result.status, result.message.text);
    als_trial_free(&t);
  }
}

static void als_failed_solve_spoils_its_row_alone(void) {
  for (int at = 0; at < LOSSES * COUNT(SHAPES); at += 2) {
    als_recipe r = recipe_at(at, COUNT(FOUR_LENGTHS), 0);
    if (r.loss == GSYRK_LOSS_IALS) continue;
    r.lengths = FOUR_LENGTHS;
    als_trial t = als_trial_make(r);
    t.ratings[t.offsets[1] + 2] = at % 4 ? NAN : INFINITY;
    outcome result = als_trial_run(&t, 0, r.rows);
    expect_success(&result);
    expect(result.counts.failed_solves > 0, NULL, "the failed solve is not counted");
    check_all_but_row_1(&t);
  }
}

static void als_graphs(void) {
  need_gpu();
  for (int at = 9; at < LOSSES * COUNT(SHAPES); at += 5) {
    als_recipe r = recipe_at(at, 20, 100);
    r.how.captured = true;
    check_als_recipe(r);
  }
}

typedef struct gram_call {
  const float *factors;
  int64_t rows, dim, stride;
  float *gram;
} gram_call;

static gsyrk_status call_gram(gsyrk_context *context, const void *arguments) {
  const gram_call *c = arguments;
  return gsyrk_als_gram(context, c->factors, c->rows, c->dim, c->stride, c->gram);
}

static void check_gram(int64_t rows, int64_t dim, int64_t margin) {
  int64_t stride = dim + margin, wrong = 0;
  float *x = random_rows(&(rng){(uint64_t)rows}, rows, dim, stride, 1);
  gram_call c = {x, rows, dim, margin ? stride : 0,
                 allocate_unwritten(dim * dim * (int64_t)sizeof(float))};
  const call_array arrays[] = {{&c.factors, GSYRK_F32, rows * stride, false},
                               {&c.gram, GSYRK_F32, dim * dim, true}};
  outcome result = target_call(call_gram, &c, arrays, COUNT(arrays), (call_mode){0});
  expect_success(&result);
  for (int64_t i = 0; i < dim; i += 1 + dim / 40)
    for (int64_t j = 0; j < dim; j++) {
      double sum = 0, size = 0;
      for (const float *row = x; row < x + rows * stride; row += stride) {
        sum += (double)row[i] * row[j];
        size += fabsf(row[i] * row[j]);
      }
      wrong += !(fabs(c.gram[i * dim + j] - sum) <= 5e-6 * size);
    }
  expect(wrong == 0 && is_symmetric((char *)c.gram, GSYRK_F32, dim), NULL,
         "%" PRId64 " rows of dim %" PRId64 ": %" PRId64 " values are wrong, or it is asymmetric",
         rows, dim, wrong);
  free(x);
  free(c.gram);
}

static void als_gram_matrix(void) {
  static const int64_t rows[] = {0, 1, 255, 256, 257, 3000};
  for (int at = 0; at < COUNT(SHAPES); at++)
    check_gram(rows[at % COUNT(rows)], SHAPES[at].dim, at % 3);
  check_gram(200001, 5, 3);
  check_gram(40, 1100, 0);
}

static void als_refusals(void) {
  als_trial t = als_trial_make((als_recipe){GSYRK_LOSS_IMPLICIT, 4, .rows = 3, .length = 9});
#define REFUSED(change, cause)                                                                     \
  do {                                                                                             \
    gsyrk_als p = t.als;                                                                           \
    change;                                                                                        \
    expect_refusal(gsyrk_als_step(target_context(), &p), cause);                                   \
  } while (0)
  REFUSED(p.size = 8, "sizeof(gsyrk_als)");
  REFUSED(p.loss = 3, "loss is not");
  REFUSED(p.dim = 0, "dim is 0");
  REFUSED(p.dim = p.stride = GSYRK_MAX_ALS_DIM + 1, "from 1 to 4096");
  REFUSED(p.dim = p.stride = p.block = GSYRK_MAX_SOLVE_SIDE + 1, "from 1 to 1024");
  REFUSED(p.block = -1, "block is -1");
  REFUSED(p.stride = 3, "stride is 3");
  REFUSED(p.ridge = -1, "ridge is -1");
  REFUSED(p.alpha = NAN, "alpha is nan");
  REFUSED(p.rows = -1, "rows is -1");
  REFUSED(p.offsets = NULL, "offsets is null");
  REFUSED(p.ratings = NULL, "ratings is null");
  REFUSED(p.other_gram = NULL, "other_gram is null");
  REFUSED(p.loss = GSYRK_LOSS_EXPLICIT, "biases is null");
#undef REFUSED
  expect_refusal(gsyrk_als_loss(NULL, &t.als, NULL, NULL), "context is null");
  expect_refusal(gsyrk_als_gram(target_context(), t.other_factors, 1, 4, 0, NULL), "gram is null");
  als_trial_free(&t);
}

static void small_als(void) {
  for (int at = 0; at < LOSSES * COUNT(SHAPES); at += 4) {
    als_recipe r = recipe_at(at, 5, 70);
    r.others = 20;
    r.margin = at % 3;
    r.how.misaligned = at % 8;
    check_als_recipe(r);
  }
  check_gram(300, 20, 1);
}

const test als_tests[] = {TEST(als_graphs),
                          TEST(small_als),
                          TEST(als_known_values),
                          TEST(als_shapes),
                          TEST(als_long_lists),
                          TEST(als_many_rows_and_columns),
                          TEST(als_bits_do_not_depend_on_other_rows),
                          TEST(als_bad_index_spoils_its_row_alone),
                          TEST(als_bad_offsets_are_safe),
                          TEST(als_failed_solve_spoils_its_row_alone),
                          TEST(als_gram_matrix),
                          TEST(als_refusals),
                          {0}};
