/* What a training run is asked for, the defaults that follow from its data, and its random choices.
 * Nothing here depends on the ranks. */
#pragma once

#include <stdbool.h>

#include "core/error.h"

typedef enum gs_als_side { GS_USERS, GS_ITEMS, GS_SIDES } gs_als_side;

/* `exact` is plain ALS. The other two also accelerate it from epoch to epoch, and `auto` solves for
   all columns at once where that is faster. */
typedef enum gs_als_solver { GS_SOLVER_AUTO, GS_SOLVER_EXACT, GS_SOLVER_BLOCK } gs_als_solver;

typedef struct gs_als_settings {
  gsyrk_loss loss;
  gs_als_solver solver;
  int64_t dim;
  /* As in gsyrk_als. 0 is the default for the solver and the device; so that a run goes on as it
     began, and can be verified, record the value that the trainer has chosen. */
  int64_t block;
  double alpha, ridge, bias_ridge; /* NaN is the default for the data */
  double holdout;                  /* the share of the ratings that is held out, below 1 */
  int64_t patience;                /* 0 for none; it needs a holdout */
  uint64_t seed;
} gs_als_settings;

/* Of the whole data set. All but `held_out` describe the ratings that are trained on. */
typedef struct gs_als_facts {
  int64_t rows[GS_SIDES], rated_rows[GS_SIDES];
  int64_t ratings, held_out;
  double mean, deviation, mean_magnitude;
  double squared_counts[GS_SIDES]; /* the sum over the rows of the square of their ratings' count */
} gs_als_facts;

/* Refuses settings that are wrong for any data. Messages name the settings without dashes. */
gsyrk_status gs_als_settings_check(const gs_als_settings *settings, gs_error *error);

/* Replaces the alpha and the ridges that are NaN. Those that the loss does not name become 0. */
void gs_als_fill_defaults(gs_als_settings *settings, const gs_als_facts *facts);

/* Whether the rating of this pair is held out. */
bool gs_als_is_held_out(const gs_als_settings *settings, int64_t user, int64_t item);

/* Writes the `dim` factors that an item with ratings starts from. Users start from 0. */
void gs_als_random_start(const gs_als_settings *settings, const gs_als_facts *facts, int64_t item,
                         float *factors);

/* At the end of an epoch, each item's factors from this column on minimise the loss, given its
   other factors, its bias and the users. `block` must not be 0. */
static inline int64_t gs_als_last_block(const gs_als_settings *settings) {
  return (settings->dim - 1) / settings->block * settings->block;
}
