/* Gives each rank its share of the ratings, by user and by item.
 *
 * Each rank reads an equal slice of the stored entries, whatever their order. The ranks exchange
 * them by user; each then sorts its users' ratings, and they exchange those by item. So the file is
 * read once, and a rank holds at most three times its share.
 */
#pragma once

#include "als/ratings.h"
#include "io/model/ratings.h"
#include "run/train/rating_rows.h"

typedef struct gs_shares {
  gs_rating_rows rows[GS_SIDES]; /* this rank's; a row's columns ascend, and none repeats */
  /* Of the whole matrix. */
  int64_t ratings;
  int64_t repeats; /* stored entries that were added to another of the same pair */
  uint64_t hash;
} gs_shares;

/* Reads the shares, and refuses a rating that is not finite. `settings` give the rows' costs. Free
 * the shares even after a failure. */
gsyrk_status gs_shares_read(gs_ratings_input *input, const gs_als_settings *settings,
                            gs_shares *shares, gs_error *error);

void gs_shares_free(gs_shares *shares);

/* Finds the offsets of all users and of all items, as gs_als_partition takes them. It counts a
 * repeated pair each time. The caller frees them, even after a failure. */
gsyrk_status gs_count_ratings(gs_ratings_input *input, int64_t *offsets[GS_SIDES], gs_error *error);
