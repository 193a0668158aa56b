/* Opens a model with the ratings of --exclude, and checks that they number users and items alike.
 */
#include "io/model/ranking.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "io/array/indices.h"
#include "io/array/message.h"
#include "io/array/offsets.h"
#include "io/model/model.h"
#include "io/model/ratings.h"

_Static_assert((int)GS_RANKING_ROLES < (int)GS_MAX_PARTS, "gs_ratings_find needs the last role");

static gsyrk_status check_shape(const gs_ranking_input *input, gs_error *error) {
  const gs_sparse_lists *excluded = &input->excluded;
  const int64_t *rows = input->model.rows;
  int64_t items = excluded->vectors < 0 ? rows[GS_ITEMS] : excluded->vectors;
  if (excluded->lists == rows[GS_USERS] && items == rows[GS_ITEMS]) return GSYRK_OK;
  bool turned = excluded->lists == rows[GS_ITEMS] && items == rows[GS_USERS];
  return GS_REFUSE(error, excluded->matrix.name.label,
                   "has %" PRId64 " users and %" PRId64 " items, but the model has %" PRId64
                   " and %" PRId64 "; %s",
                   excluded->lists, items, rows[GS_USERS], rows[GS_ITEMS],
                   !turned                            ? "name the ratings that it was trained on"
                   : excluded->matrix.name.transposed ? "leave out the .T"
                                                      : "to transpose it, put .T at its end");
}

static gsyrk_status check_ids(const gs_ranking_input *input, gs_als_side side, gs_error *error) {
  gs_array_name name = gs_ratings_ids_name(&input->excluded.matrix, side);
  const gs_ids *known = &input->ids[side];
  gs_ids ids = {0};
  gsyrk_status status = known->text ? gs_ids_read(&name, known->count, &ids, error) : GSYRK_OK;
  if (status == GSYRK_OK && ids.text && gs_ids_hash(&ids) != gs_ids_hash(known))
    status =
        GS_REFUSE(error, name.label, "%s",
                  "differs from the model's ids, so --exclude would leave out the wrong items; "
                  "name the ratings that the model was trained on");
  gs_ids_free(&ids);
  return status;
}

static gsyrk_status open_excluded(gs_ranking_input *input, const char *argument, gs_error *error) {
  gs_array_set *set = &input->model.set;
  gs_sparse_lists *excluded = &input->excluded;
  *excluded = (gs_sparse_lists){.offsets = GS_EXCLUDED_OFFSETS, .indices = GS_EXCLUDED_ITEMS};
  GS_TRY(gs_ratings_find(set, "exclude", argument, &excluded->matrix, error));
  GS_TRY(gs_sparse_lists_open(set, excluded, error));
  GS_TRY(check_shape(input, error));
  for (gs_als_side side = 0; side < GS_SIDES; side++) GS_TRY(check_ids(input, side, error));
  for (int role = GS_EXCLUDED_OFFSETS; role <= GS_EXCLUDED_ITEMS; role++)
    GS_TRY(gs_array_set_prepare(set, role, set->arrays[role].rows == 0, error));
  return gs_sparse_lists_prepare(set, excluded, 0, error);
}

gsyrk_status gs_ranking_input_open(const char *model, const char *exclude, bool read_ids,
                                   gs_ranking_input *input, gs_error *error) {
  memset(input, 0, sizeof *input);
  input->model.set.input = model;
  GS_TRY(gs_factors_open(&input->model, error));
  for (gs_als_side side = 0; side < GS_SIDES && read_ids; side++)
    GS_TRY(gs_factors_read_ids(&input->model, side, &input->ids[side], error));
  return exclude ? open_excluded(input, exclude, error) : GSYRK_OK;
}

gsyrk_status gs_ranking_open_popularity(gs_ranking_input *input, gs_error *error) {
  gs_array_set *set = &input->model.set;
  gs_array_name name = gs_array_name_of(set->input, GS_POPULARITY_NAME);
  if (!gs_array_set_has(set, &name))
    return GS_REFUSE(error, name.shown_file.text,
                     "has no %s, which --cold-start popular needs; add one number for each item, "
                     "or let gsyrk als train a further epoch",
                     name.shown_path.text);
  int64_t items = input->model.rows[GS_ITEMS];
  GS_TRY(gs_factors_open_vector(&input->model, GS_POPULARITY, GS_POPULARITY_NAME, items, error));
  return gs_array_set_prepare(set, GS_POPULARITY, items == 0, error);
}

void gs_ranking_input_close(gs_ranking_input *input) {
  gs_array_set_close(&input->model.set);
  for (gs_als_side side = 0; side < GS_SIDES; side++) gs_ids_free(&input->ids[side]);
}

gsyrk_status gs_ranking_read_offsets(gs_ranking_input *input, int64_t first, int64_t users,
                                     int64_t *offsets, gs_error *error) {
  gs_array_set *set = &input->model.set;
  gsyrk_status status =
      gs_array_read_offsets(&set->arrays[GS_EXCLUDED_OFFSETS], &set->arrays[GS_EXCLUDED_ITEMS],
                            first, users, offsets, error);
  return gs_array_set_end_read(set, status, error);
}

static gsyrk_status read_items(const gs_ranking_input *input, int64_t first, int64_t count,
                               int32_t *items, gs_error *error) {
  const gs_array *array = &input->model.set.arrays[GS_EXCLUDED_ITEMS];
  gs_index_rule rule = {.count = input->model.rows[GS_ITEMS], .pad = NAN, .type = GSYRK_I32};
  gs_index_counts counts = {0};
  gs_bad_value bad;
  GS_TRY(gs_array_read_indices(array, &rule, first, count, items, &counts, &bad, error));
  if (bad.at >= 0)
    return GS_REFUSE(error, array->name.label,
                     "position %" PRId64 ": index %s is not one of the model's %" PRId64 " items",
                     first + bad.at, gs_number_text(bad.value, array->encoding.stored).text,
                     rule.count);
  if (counts.padding == 0) return GSYRK_OK;
  return GS_REFUSE(error, array->name.label, "%s", "has missing values; save it again");
}

gsyrk_status gs_ranking_read_excluded(gs_ranking_input *input, const gs_block *block,
                                      int64_t *offsets, int32_t *items, gs_error *error) {
  GS_TRY(gs_ranking_read_offsets(input, block->first, block->batches, offsets, error));
  int64_t first = offsets[0];
  if (offsets[block->batches] - first != block->entries)
    return GS_FAIL(error, GSYRK_FAILED,
                   "the offsets changed while the job ran, near batch %" PRId64, block->first);
  for (int64_t at = 0; at <= block->batches; at++) offsets[at] -= first;
  return gs_array_set_end_read(&input->model.set,
                               read_items(input, first, block->entries, items, error), error);
}
