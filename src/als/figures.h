/* Recall and NDCG of top lists, and the items' popularity. */
#pragma once

#include "als/exact_sum.h"
#include "als/ratings.h"

/* Sums over the users who have an item to find. Divide the first two by their count. */
typedef struct gs_list_figures {
  gs_exact_sum recall, ndcg;
  int64_t users;
} gs_list_figures;

/* Adds the users of `wanted`, whose lists are [users, top]. Under the implicit loss a rating of 0
 * or less is a dislike, and no item to find. Recall is hits over the smaller of `top` and the count
 * of those items.
 *
 * `trained` is null, or the offsets of the ratings that the users were trained on. A user with none
 * is left out, since the model knows nothing of them.
 */
void gs_judge_lists(const gs_als_ratings *wanted, const int64_t *trained, gsyrk_loss loss,
                    const int64_t *lists, int64_t top, gs_list_figures *figures);

/* Writes the share of the users who have rated each of these items, dislikes left out. */
void gs_find_popularity(const gs_als_ratings *by_item, gsyrk_loss loss, int64_t users,
                        double *shares);
