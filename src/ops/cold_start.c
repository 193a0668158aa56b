#include "ops/cold_start.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "io/array/message.h"

bool gs_is_cold(const gsyrk_ranking *r, int64_t user) {
  for (int64_t at = 0; at < r->dim; at++)
    if (r->user_factors[user * r->dim + at] != 0) return false;
  return !r->user_biases || r->user_biases[user] == 0;
}

static int by_popularity(const void *first, const void *second) {
  const gs_popular_item *a = first, *b = second;
  if (a->popularity != b->popularity) return a->popularity < b->popularity ? 1 : -1;
  return a->item - b->item;
}

gsyrk_status gs_list_popular_items(gs_ranking_input *input, gs_popular_item **list,
                                   gs_error *error) {
  GS_TRY(gs_ranking_open_popularity(input, error));
  int64_t items = input->model.rows[GS_ITEMS];
  gs_popular_item *all = *list = calloc((size_t)items + 1, sizeof *all);
  float *values = calloc((size_t)items + 1, sizeof *values);
  gsyrk_status status =
      all && values ? gs_factors_read(&input->model, GS_POPULARITY, 0, items, values, 1, error)
                    : GS_FAIL(error, GSYRK_NO_MEMORY, "out of memory");
  for (int32_t item = 0; item < items && status == GSYRK_OK; item++) {
    all[item] = (gs_popular_item){values[item], item};
    if (!isfinite(values[item]))
      status = GS_REFUSE(error, input->model.set.arrays[GS_POPULARITY].name.label,
                         "is not finite for item %" PRId32, item);
  }
  free(values);
  if (status == GSYRK_OK) qsort(all, (size_t)items, sizeof *all, by_popularity);
  return status;
}

static void mark_excluded(const gsyrk_ranking *r, int64_t user, bool mark, bool *excluded) {
  if (!r->offsets) return;
  for (int64_t at = r->offsets[user]; at < r->offsets[user + 1]; at++)
    excluded[r->indices[at]] = mark;
}

gsyrk_status gs_give_popular_items(const gsyrk_ranking *r, const gs_popular_item *list,
                                   int64_t *items, float *scores, gs_error *error) {
  bool *excluded = calloc((size_t)r->items + 1, sizeof *excluded);
  if (!excluded) return GS_FAIL(error, GSYRK_NO_MEMORY, "out of memory");
  for (int64_t user = 0; user < r->users; user++) {
    if (!gs_is_cold(r, user)) continue;
    mark_excluded(r, user, true, excluded);
    const gs_popular_item *next = list, *end = list + r->items;
    for (int64_t place = user * r->top; place < (user + 1) * r->top; place++) {
      while (next < end && excluded[next->item]) next++;
      gs_popular_item given = next < end ? *next++ : (gs_popular_item){-INFINITY, -1};
      items[place] = given.item;
      scores[place] = given.popularity;
    }
    mark_excluded(r, user, false, excluded);
  }
  free(excluded);
  return GSYRK_OK;
}
