/* A rank's share of the ratings: checking it, splitting off those that are held out, and finding
 * the facts of the whole data set. */
#pragma once

#include "als/team.h"

typedef struct gs_als_share {
  gs_als_ratings training[GS_SIDES];
  gs_als_ratings held_out; /* by user; its offsets are null without a holdout */
  void *owned[3];          /* the memory of those three, where it is not the caller's */
} gs_als_share;

/* Collective. `facts` must have its rows. Free the share even after a failure. */
gsyrk_status gs_als_share_open(const gs_als_settings *settings, const gs_als_team *team,
                               const gs_als_ratings given[GS_SIDES], int threads,
                               gs_als_share *share, gs_als_facts *facts, gs_error *error);

void gs_als_share_free(gs_als_share *share);
