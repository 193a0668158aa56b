/* The lists of cold users, of whom a model knows nothing. */
#pragma once

#include "io/model/ranking.h"

/* Whether a user's factors and bias are all 0, as without ratings. The rows have no gaps. */
bool gs_is_cold(const gsyrk_ranking *ranking, int64_t user);

typedef struct gs_popular_item {
  float popularity;
  int32_t item;
} gs_popular_item;

/* Reads the model's popularity, and lists all items: the most popular first, and the lower index in
   a tie. Free the list even after a failure. */
gsyrk_status gs_list_popular_items(gs_ranking_input *input, gs_popular_item **list,
                                   gs_error *error);

/* Replaces each cold user's top list by the first of those items that it does not exclude. All
   arrays are on the host. */
gsyrk_status gs_give_popular_items(const gsyrk_ranking *ranking, const gs_popular_item *list,
                                   int64_t *items, float *scores, gs_error *error);
