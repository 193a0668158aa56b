/* Top lists. Factors and biases are small whole numbers, so that every score is exact on any
 * device, ties are common, and the lists must equal those of a sort. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "als_trial.h"
#include "suite.h"

typedef enum item_order { RANDOM, ASCENDING, DESCENDING, ALL_EQUAL, SOME_NOT_FINITE } item_order;

typedef struct top_recipe {
  int64_t users, items, dim, top;
  int64_t excluded; /* each user leaves out up to so many, with repeats */
  bool biases;
  item_order order; /* all but the first need biases */
  int64_t margin;
  call_mode how;
  float origin;               /* is added to all factors */
  int user_power, item_power; /* of two, by which they are then multiplied */
} top_recipe;

typedef struct top_trial {
  gsyrk_ranking ranking;
  int64_t *items, *offsets;
  int32_t *indices;
  float *scores;
} top_trial;

static float *whole_numbers(rng *random, int64_t rows, int64_t dim, int64_t stride, double most) {
  float *values = random_rows(random, rows, dim, stride, most);
  for (int64_t at = 0; at < rows * stride; at++) values[at] = roundf(values[at]);
  return values;
}

static float *factors(const top_recipe *r, rng *random, int64_t rows, double most, int power) {
  int64_t stride = r->dim + r->margin;
  float *values = whole_numbers(random, rows, r->dim, stride, most);
  for (int64_t at = 0; at < rows * stride; at++) values[at] = ldexpf(values[at] + r->origin, power);
  return values;
}

static float *item_biases(const top_recipe *r, rng *random) {
  static const float special[] = {NAN, -INFINITY, INFINITY, -INFINITY};
  float *biases = whole_numbers(random, r->items, 1, 1, r->order == ALL_EQUAL ? 0 : 30);
  for (int64_t item = 0; item < r->items; item++) {
    if (r->order == ASCENDING || r->order == DESCENDING)
      biases[item] = (float)(r->order == ASCENDING ? 8 * item : -8 * item);
    if (r->order == SOME_NOT_FINITE && item % 3 == 0) biases[item] = special[item / 3 % 4];
  }
  return biases;
}

static top_trial top_trial_make(const top_recipe *r) {
  rng random = {(uint64_t)((r->users * 1009 + r->items) * 1009 + r->top)};
  int64_t stride = r->dim + r->margin;
  top_trial t = {{sizeof t.ranking, r->top, r->dim, stride, .users = r->users, .items = r->items},
                 allocate_unwritten(r->users * r->top * (int64_t)sizeof *t.items),
                 .scores = allocate_unwritten(r->users * r->top * (int64_t)sizeof *t.scores)};
  gsyrk_ranking *p = &t.ranking;
  p->user_factors = factors(r, &random, r->users, 9, r->user_power);
  p->item_factors = factors(r, &random, r->items, r->order == ALL_EQUAL ? 0 : 9, r->item_power);
  if (r->biases) {
    p->user_biases = whole_numbers(&random, r->users, 1, 1, 30);
    p->item_biases = item_biases(r, &random);
    p->mean = 3;
  }
  if (!r->excluded) return t;
  p->offsets = t.offsets = allocate(r->users + 1, sizeof *t.offsets);
  for (int64_t user = 0; user < r->users; user++)
    t.offsets[user + 1] =
        t.offsets[user] + (user ? random_below(&random, r->excluded) : r->excluded);
  p->entries = t.offsets[r->users];
  p->indices = t.indices = allocate(p->entries, sizeof *t.indices);
  for (int64_t at = 0; at < p->entries; at++)
    t.indices[at] = (int32_t)random_below(&random, r->items);
  return t;
}

static void top_trial_free(top_trial *t) {
  const gsyrk_ranking *p = &t->ranking;
  const void *arrays[] = {p->user_factors, p->item_factors, p->user_biases, p->item_biases,
                          t->offsets,      t->indices,      t->items,       t->scores};
  for (int64_t at = 0; at < COUNT(arrays); at++) free((void *)arrays[at]);
}

static gsyrk_status call_top(gsyrk_context *context, const void *arguments) {
  const top_trial *t = arguments;
  return gsyrk_top(context, &t->ranking, t->items, t->scores);
}

static outcome run(top_trial *t, call_mode how) {
  gsyrk_ranking *p = &t->ranking;
  const call_array arrays[] = {{&t->items, GSYRK_I64, p->users * p->top, true},
                               {&t->scores, GSYRK_F32, p->users * p->top, true},
                               {&p->user_factors, GSYRK_F32, p->users * p->stride, false},
                               {&p->item_factors, GSYRK_F32, p->items * p->stride, false},
                               {&p->user_biases, GSYRK_F32, p->users, false},
                               {&p->item_biases, GSYRK_F32, p->items, false},
                               {&p->offsets, GSYRK_I64, p->users + 1, false},
                               {&p->indices, GSYRK_I32, p->entries, false}};
  return target_call(call_top, t, arrays, COUNT(arrays), how);
}

typedef struct scored {
  float score;
  int32_t item;
} scored;

static int best_first(const void *left, const void *right) {
  const scored *a = left, *b = right;
  return a->score != b->score ? (a->score > b->score ? -1 : 1) : a->item - b->item;
}

static void check_user(const top_trial *t, int64_t user, scored *all) {
  const gsyrk_ranking *p = &t->ranking;
  for (int32_t item = 0; item < p->items; item++) {
    float score = p->item_biases ? p->item_biases[item] + p->user_biases[user] + (float)p->mean : 0;
    for (int64_t k = 0; k < p->dim; k++)
      score += p->user_factors[user * p->stride + k] * p->item_factors[item * p->stride + k];
    all[item] = (scored){score, item};
  }
  for (int64_t at = t->offsets ? t->offsets[user] : 0; t->offsets && at < t->offsets[user + 1];
       at++)
    if (t->indices[at] >= 0 && t->indices[at] < p->items) all[t->indices[at]].score = NAN;
  /* Leaving out what is below the list's last score saves time, and hides no wrong list. */
  const float *scores = t->scores + user * p->top;
  int64_t count = 0, place = 0;
  for (int64_t item = 0; item < p->items; item++)
    if (all[item].score > -INFINITY && all[item].score >= scores[p->top - 1])
      all[count++] = all[item];
  qsort(all, count, sizeof *all, best_first);
  for (; place < p->top; place++) {
    scored wanted = place < count ? all[place] : (scored){-INFINITY, -1};
    if (t->items[user * p->top + place] != wanted.item || scores[place] != wanted.score) break;
  }
  expect(place == p->top, NULL,
         "top %" PRId64 " of %" PRId64 " items, dim %" PRId64 ": user %" PRId64
         " is wrong in place %" PRId64,
         p->top, p->items, p->dim, user, place);
}

static void check_lists(top_trial *t) {
  scored *all = allocate(t->ranking.items, sizeof *all);
  for (int64_t user = 0; user < t->ranking.users; user++) check_user(t, user, all);
  free(all);
  top_trial_free(t);
}

static void check_top(top_recipe r) {
  top_trial t = top_trial_make(&r);
  outcome result = run(&t, r.how);
  expect_success(&result);
  check_lists(&t);
}

static void top_shapes(void) {
  static const int64_t items[] = {1, 2, 15, 63, 64, 65, 300, 1000, 4099, 9000};
  static const int64_t tops[] = {1, 2, 10, 31, 32, 33, 100, 128, 129, 500, 1025};
  static const int64_t dims[] = {1, 3, 16, 50, 64, 130};
  for (int at = 0; at < 66; at++)
    check_top((top_recipe){1 + at * 7 % 20, items[at % COUNT(items)], dims[at % COUNT(dims)],
                           tops[at % COUNT(tops)], .excluded = at % 3 ? 40 : 0,
                           .biases = at % 4 < 2, .margin = at % 7 % 3,
                           .how.misaligned = at % 5 == 2});
}

static void top_of_any_order(void) {
  static const int64_t tops[] = {10, 100, 1000};
  for (int at = 0; at < 4 * COUNT(tops); at++)
    check_top((top_recipe){3, 9001, 2, tops[at % 3], .excluded = at % 2 ? 500 : 0, .biases = true,
                           .order = ASCENDING + at / 3});
}

/* These cross the chunks of users and of items on every device. */
static void top_of_many(void) {
  check_top((top_recipe){33000, 40, 2, 10, .excluded = 9});
  check_top((top_recipe){1100, 20000, 2, 10, .excluded = 50, .biases = true});
  check_top((top_recipe){3, 1100000, 3, 100, .excluded = 100000, .biases = true});
  check_top((top_recipe){2, 70000, 4, GSYRK_MAX_TOP, .excluded = 1000});
  check_top((top_recipe){5, 200, GSYRK_MAX_ALS_DIM, 10, .how.threads = 3});
}

/* A GPU first multiplies in f16, which can neither tell these scores apart nor hold these factors.
 */
static void top_beyond_16_bits(void) {
  static const int powers[][2] = {{0, 0}, {-80, 0}, {0, -80}, {70, -70}, {-70, 70}, {40, 50}};
  for (int at = 0; at < COUNT(powers); at++)
    for (int close = 0; close < 2; close++)
      check_top((top_recipe){4, 3000, 8, 20, .excluded = 30, .origin = close ? 1400 : 0,
                             .user_power = powers[at][0], .item_power = powers[at][1]});
}

static void top_where_too_few_remain(void) {
  check_top((top_recipe){9, 0, 4, 10, .biases = true});
  check_top((top_recipe){9, 12, 4, 10, .excluded = 200});
  check_top((top_recipe){9, 5000, 4, 100, .excluded = 30000});
  check_top((top_recipe){9, 12, 4, 11, .biases = true, .order = SOME_NOT_FINITE});
}

static void top_reports_bad_exclusions(void) {
  static const int32_t bad[] = {-1, 5000, INT32_MAX, INT32_MIN};
  for (int at = 0; at < COUNT(bad); at++) {
    top_trial t = top_trial_make(&(top_recipe){4, 5000, 8, 10, .excluded = 50});
    t.indices[37] = bad[at];
    outcome result = run(&t, (call_mode){0});
    expect(result.status == GSYRK_BAD_INDEX && strstr(result.message.text, "batch 0, position 37"),
           NULL, "a bad index gives %d: %s", result.status, result.message.text);
    check_lists(&t);

    t = top_trial_make(&(top_recipe){4, 5000, 8, 10, .excluded = 50});
    t.offsets[2] = bad[at];
    result = run(&t, (call_mode){0});
    expect(result.status == GSYRK_BAD_INDEX && strstr(result.message.text, "offsets") &&
               result.guards_intact,
           NULL, "bad offsets give %d: %s", result.status, result.message.text);
    top_trial_free(&t);
  }
}

static void top_refusals(void) {
  top_trial t = top_trial_make(&(top_recipe){4, 20, 8, 10, .excluded = 5});
#define REFUSED(change, cause)                                                                     \
  do {                                                                                             \
    gsyrk_ranking p = t.ranking;                                                                   \
    change;                                                                                        \
    expect_refusal(gsyrk_top(target_context(), &p, t.items, t.scores), cause);                     \
  } while (0)
  REFUSED(p.size = 8, "sizeof(gsyrk_ranking)");
  REFUSED(p.top = 0, "top is 0");
  REFUSED(p.top = GSYRK_MAX_TOP + 1, "from 1 to 4096");
  REFUSED(p.items = INT64_C(1) << 31, "items is 2147483648");
  REFUSED(p.mean = INFINITY, "mean is inf");
  REFUSED(p.item_factors = NULL, "item_factors is null");
  REFUSED(p.offsets = NULL, "need offsets");
#undef REFUSED
  expect_refusal(gsyrk_top(target_context(), &t.ranking, t.items, NULL), "scores is null");
  top_trial_free(&t);
}

static void top_graphs(void) {
  need_gpu();
  check_top((top_recipe){50, 3000, 64, 10, 20, true, .how = {.captured = true, .repeats = 1}});
}

static void small_top(void) {
  for (int at = 0; at < 6; at++)
    check_top((top_recipe){3, 7 + at * at * 99, 1 + at * 13, 1 + at * at * 5, .excluded = at * 9L,
                           .biases = at % 2, .margin = at % 3, .how.misaligned = at % 4});
}

const test top_tests[] = {TEST(top_graphs),
                          TEST(small_top),
                          TEST(top_shapes),
                          TEST(top_of_any_order),
                          TEST(top_of_many),
                          TEST(top_beyond_16_bits),
                          TEST(top_where_too_few_remain),
                          TEST(top_reports_bad_exclusions),
                          TEST(top_refusals),
                          {0}};
