#include "als/settings.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/require.h"

static gsyrk_status check_weight(const char *name, double value, gs_error *error) {
  GS_REQUIRE(isnan(value) || (value >= 0 && value <= FLT_MAX),
             "%s is %g; it must be finite in f32, and not negative", name, value);
  return GSYRK_OK;
}

gsyrk_status gs_als_settings_check(const gs_als_settings *s, gs_error *error) {
  GS_REQUIRE(s->dim >= 1 && s->dim <= GSYRK_MAX_ALS_DIM,
             "dim is %" PRId64 "; it must be from 1 to %d", s->dim, GSYRK_MAX_ALS_DIM);
  bool exact = s->solver == GS_SOLVER_EXACT;
  GS_REQUIRE(!exact || s->dim <= GSYRK_MAX_SOLVE_SIDE,
             "dim is %" PRId64 ", and the solver exact goes up to %d; use block or auto", s->dim,
             GSYRK_MAX_SOLVE_SIDE);
  GS_REQUIRE(s->block >= 0 && s->block <= GSYRK_MAX_SOLVE_SIDE,
             "block is %" PRId64 "; it must be from 1 to %d", s->block, GSYRK_MAX_SOLVE_SIDE);
  GS_REQUIRE(!exact || !s->block || s->block >= s->dim,
             "block does not go with the solver exact, which solves for all columns at once");
  GS_TRY(check_weight("alpha", s->alpha, error));
  GS_TRY(check_weight("ridge", s->ridge, error));
  GS_TRY(check_weight("the bias ridge", s->bias_ridge, error));
  GS_REQUIRE(s->holdout >= 0 && s->holdout < 1, "holdout is %g; it must be at least 0, and below 1",
             s->holdout);
  GS_REQUIRE(s->patience >= 0, "patience is %" PRId64 "; it must not be negative", s->patience);
  GS_REQUIRE(!s->patience || s->holdout > 0, "patience needs a holdout, by which to judge epochs");
  return GSYRK_OK;
}

/* The implicit loss's ridge for a confidence of 1. It removes the parts of the matrix whose
   singular values are below it. The first limit is fitted to recall on real and made-up ratings.
   The second keeps the ridge well below the largest singular value, which it estimates from the
   rows' counts. */
static double ridge_for_unit_confidence(const gs_als_facts *facts) {
  double ratings = (double)facts->ratings;
  double largest =
      sqrt(facts->squared_counts[GS_USERS] * facts->squared_counts[GS_ITEMS]) / ratings;
  return fmin(1.7 * pow(ratings, 0.2), largest / 4);
}

static double mean_count(const gs_als_facts *facts, gs_als_side side) {
  return (double)facts->ratings / (double)facts->rated_rows[side];
}

static double default_ridge(const gs_als_settings *s, const gs_als_facts *facts) {
  double of_user = mean_count(facts, GS_USERS), of_item = mean_count(facts, GS_ITEMS);
  /* Half of the ridge that would remove noise as strong as the ratings' whole spread. */
  if (s->loss == GSYRK_LOSS_EXPLICIT)
    return 0.5 * facts->deviation * (1 / sqrt(of_user) + 1 / sqrt(of_item));
  if (s->loss == GSYRK_LOSS_IMPLICIT)
    return ridge_for_unit_confidence(facts) * s->alpha * facts->mean_magnitude;
  /* Divided by alpha, this loss is like the implicit one with a confidence of 1 + 1 / alpha. */
  return 0.65 * ridge_for_unit_confidence(facts) * (1 + s->alpha) /
         sqrt((of_user + s->alpha * (double)facts->rows[GS_ITEMS]) *
              (of_item + s->alpha * (double)facts->rows[GS_USERS]));
}

/* Two digits, so that the value that is reported is the one that was used. Ratings with no spread
   would give 0, with which no system could be solved. */
static double rounded_ridge(double ridge) {
  if (!(ridge > 0)) return 1;
  char text[32];
  snprintf(text, sizeof text, "%.1e", fmin(ridge, 1e38));
  return strtod(text, NULL);
}

void gs_als_fill_defaults(gs_als_settings *s, const gs_als_facts *facts) {
  if (isnan(s->alpha)) s->alpha = s->loss == GSYRK_LOSS_IALS ? 0.1 : 1;
  if (isnan(s->ridge)) s->ridge = rounded_ridge(default_ridge(s, facts));
  if (isnan(s->bias_ridge)) s->bias_ridge = 2;
  *(s->loss == GSYRK_LOSS_EXPLICIT ? &s->alpha : &s->bias_ridge) = 0;
}

/* The finaliser of SplitMix64 (Steele, Lea and Flood, 2014). */
static uint64_t mix(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

typedef enum purpose { HOLDING_OUT = 1, STARTING } purpose;

/* From 0 up to 1. Both numbers are below 2^32. */
static double uniform(uint64_t seed, purpose use, int64_t row, int64_t column) {
  const uint64_t step = 0x9e3779b97f4a7c15;
  uint64_t pair = (uint64_t)row << 32 | (uint64_t)column;
  return (double)(mix(mix(seed + use * step) + pair * step) >> 11) * 0x1p-53;
}

bool gs_als_is_held_out(const gs_als_settings *settings, int64_t user, int64_t item) {
  return uniform(settings->seed, HOLDING_OUT, user, item) < settings->holdout;
}

/* The mean square of a factor at the start. With much less, the ridge would shrink the first
   epochs' factors, and with much more, plain ALS would take long to even out the two sides. So the
   diagonal of the items' Gram matrix is about that of a trained model's least important columns,
   but at least a quarter of a user's ridge. */
static double start_variance(const gs_als_settings *s, const gs_als_facts *facts) {
  if (s->loss == GSYRK_LOSS_EXPLICIT) return facts->deviation / (double)s->dim;
  double diagonal = sqrt(mean_count(facts, GS_USERS)) + sqrt(mean_count(facts, GS_ITEMS));
  double ridge = s->loss == GSYRK_LOSS_IALS ? s->ridge * (double)facts->rows[GS_ITEMS] : s->ridge;
  return fmax(diagonal, ridge / 4) / (double)facts->rated_rows[GS_ITEMS];
}

void gs_als_random_start(const gs_als_settings *settings, const gs_als_facts *facts, int64_t item,
                         float *factors) {
  double width = sqrt(12 * start_variance(settings, facts));
  for (int64_t at = 0; at < settings->dim; at++)
    factors[at] = (float)(width * (uniform(settings->seed, STARTING, item, at) - 0.5));
}
