/* The inputs of gsyrk recommend: a model, its ids, and the items that each user's list leaves out.
 */
#pragma once

#include "io/model/factors.h"
#include "io/problem/sparse_lists.h"

/* The roles of --exclude's members and of the items' popularity, in the model's array set. */
enum { GS_EXCLUDED_OFFSETS = GS_MODEL_ROLES, GS_EXCLUDED_ITEMS, GS_POPULARITY, GS_RANKING_ROLES };

typedef struct gs_ranking_input {
  gs_factors_input model;
  gs_sparse_lists excluded; /* its matrix has no layout without --exclude */
  gs_ids ids[GS_SIDES];
} gs_ranking_input;

/* Opens the model, and `exclude` unless that is null. With `read_ids` it also reads the model's
 * ids, and refuses ratings that have others. Close the input even after a failure. */
gsyrk_status gs_ranking_input_open(const char *model, const char *exclude, bool read_ids,
                                   gs_ranking_input *input, gs_error *error);

/* Opens the model's popularity, for gs_factors_read. */
gsyrk_status gs_ranking_open_popularity(gs_ranking_input *input, gs_error *error);

void gs_ranking_input_close(gs_ranking_input *input);

/* Reads the users + 1 offsets of the excluded items, from user `first` on. */
gsyrk_status gs_ranking_read_offsets(gs_ranking_input *input, int64_t first, int64_t users,
                                     int64_t *offsets, gs_error *error);

/* Reads and checks the excluded items of a block of users, with offsets from 0. */
gsyrk_status gs_ranking_read_excluded(gs_ranking_input *input, const gs_block *block,
                                      int64_t *offsets, int32_t *items, gs_error *error);
