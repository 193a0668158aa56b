/* The model that an epoch starts from. Except with the solver `exact`, it differs from the latest
 * in three ways, which together save about half the epochs:
 *
 * - Balance. The users are multiplied and the items divided by the number that makes the two sides'
 *   penalties equal. That changes no score and lowers the loss, and ALS itself gets there slowly.
 * - Rotation. Now and then both sides are turned to the principal axes of the items. That changes
 * no score and no penalty, and makes the blocks of columns nearly independent of each other.
 * - Momentum. The items go further in the direction of their last change. This alone may raise the
 *   loss, and an epoch that ends above the one before is done again without it.
 *
 * All come before the epoch's solves, so that a finished epoch's items are those of plain solves.
 */
#pragma once

#include "als/state.h"

typedef struct gs_als_start {
  float balance, momentum;
  bool rotates; /* by t->rotation */
} gs_als_start;

/* Whether it is the latest model as it stands. */
static inline bool gs_als_is_plain_start(gs_als_start start) {
  return start.balance == 1 && start.momentum == 0 && !start.rotates;
}

/* All three are collective. */
gsyrk_status gs_als_choose_start(gs_als_trainer *t, gs_als_start *start);

/* Writes the start to t->work: all the items, and at least this rank's users. */
gsyrk_status gs_als_write_start(gs_als_trainer *t, gs_als_start start);

/* After an epoch from this start, and before its model becomes the latest: writes the earlier
   items, and sets the next epoch's momentum. */
gsyrk_status gs_als_keep_momentum(gs_als_trainer *t, gs_als_start start);
