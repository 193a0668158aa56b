/* Reads, hashes and describes the inputs of training. */
#include "run/train/inputs.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "io/array/message.h"
#include "run/ranks/messages.h"
#include "run/ranks/world.h"
#include "run/train/load.h"

static const char *const row_words[GS_SIDES] = {"users", "items"};

static bool has_init(const gs_training_inputs *inputs) { return inputs->init.set.input; }

static gsyrk_status open_files(gs_training_inputs *inputs, const char *ratings, gs_error *error) {
  GS_TRY(gs_ratings_open(&inputs->ratings, ratings, error));
  return has_init(inputs) ? gs_factors_open(&inputs->init, error) : GSYRK_OK;
}

gsyrk_status gs_training_inputs_open(const char *input, const char *ratings, const char *init,
                                     gs_training_inputs *inputs, gs_error *error) {
  memset(inputs, 0, sizeof *inputs);
  inputs->ratings.set.input = input;
  inputs->init.set.input = init;
  return gs_agree(open_files(inputs, ratings, error), error);
}

gsyrk_status gs_training_inputs_check_output(const gs_training_inputs *inputs, const char *path,
                                             gs_error *error) {
  GS_TRY(gs_file_set_check_output(&inputs->ratings.set.files, path, error));
  return gs_file_set_check_output(&inputs->init.set.files, path, error);
}

static void record_input(gs_training_inputs *inputs, const char *key, const gs_array_name *name,
                         json_t *shape, uint64_t hash) {
  json_object_set_new(inputs->record, key,
                      json_pack("{ss ss so so}", "file", name->shown_file.text, "dataset",
                                name->shown_path.text, "shape", shape, "hash",
                                json_sprintf("%016" PRIx64, hash)));
}

static gsyrk_status read_ids(gs_training_inputs *inputs, gs_als_side side, gs_error *error) {
  gs_array_name name = gs_ratings_ids_name(&inputs->ratings.matrix, side);
  gs_ids *ids = &inputs->ids[side];
  GS_TRY(gs_ids_read(&name, inputs->ratings.counts[side], ids, error));
  if (ids->text)
    record_input(inputs, gs_ids_name(side), &name, json_pack("[I]", (json_int_t)ids->count),
                 gs_ids_hash(ids));
  return GSYRK_OK;
}

static gsyrk_status match_rows(gs_training_inputs *inputs, gs_als_side side, gs_error *error) {
  int64_t rows = inputs->ratings.counts[side], matched = 0;
  int64_t *places = inputs->start[side].places = calloc((size_t)rows + 1, sizeof *places);
  if (!places) return GS_OUT_OF_MEMORY(error);
  for (int64_t row = 0; row < rows; row++) places[row] = row < inputs->init.rows[side] ? row : -1;
  gs_ids known = {0};
  gsyrk_status status = GSYRK_OK;
  if (inputs->ids[side].text) status = gs_factors_read_ids(&inputs->init, side, &known, error);
  bool by_id = status == GSYRK_OK && known.text;
  if (by_id) status = gs_ids_match(&inputs->ids[side], &known, places, error);
  gs_ids_free(&known);
  GS_TRY(status);
  for (int64_t row = 0; row < rows; row++) matched += places[row] >= 0;
  gs_say(matched ? GS_READING : GS_WARNING,
         "--init has %" PRId64 " of the %" PRId64 " %s, matched by %s", matched, rows,
         row_words[side], by_id ? "id" : "position");
  return GSYRK_OK;
}

static gsyrk_status read_given(gs_factors_input *init, int role, float **values, uint64_t *hash,
                               gs_error *error) {
  const gs_array *array = &init->set.arrays[role];
  int64_t count = array->rows * array->columns;
  *values = calloc((size_t)count + 1, sizeof **values);
  if (!*values) return GS_OUT_OF_MEMORY(error);
  GS_TRY(gs_factors_read(init, role, 0, array->rows, *values, array->columns, error));
  for (int64_t at = 0; at < count; at++)
    if (!isfinite((*values)[at]))
      return GS_REFUSE(error, array->name.label,
                       "row %" PRId64 " is not finite in f32, so training cannot start from it",
                       at / array->columns);
  *hash = XXH3_64bits_withSeed(*values, (size_t)count * sizeof **values, *hash);
  return GSYRK_OK;
}

static gsyrk_status read_start(gs_training_inputs *inputs, const gs_als_settings *settings,
                               gs_error *error) {
  gs_factors_input *init = &inputs->init;
  uint64_t hash = 0;
  for (gs_als_side side = 0; side < GS_SIDES; side++) {
    gs_given_start *start = &inputs->start[side];
    GS_TRY(match_rows(inputs, side, error));
    hash = XXH3_64bits_withSeed(start->places,
                                (size_t)inputs->ratings.counts[side] * sizeof(int64_t), hash);
    GS_TRY(read_given(init, GS_FACTORS + side, &start->values[0], &hash, error));
    if (init->has_biases && settings->loss == GSYRK_LOSS_EXPLICIT)
      GS_TRY(read_given(init, GS_BIASES + side, &start->values[1], &hash, error));
  }
  gs_array_name name = gs_array_name_of(init->set.input, "");
  record_input(inputs, "init", &name,
               json_pack("[III]", (json_int_t)init->rows[GS_USERS],
                         (json_int_t)init->rows[GS_ITEMS], (json_int_t)init->dim),
               hash);
  return GSYRK_OK;
}

static gsyrk_status read_on_root(gs_training_inputs *inputs, const gs_als_settings *settings,
                                 gs_error *error) {
  inputs->record = json_object();
  for (gs_als_side side = 0; side < GS_SIDES; side++) GS_TRY(read_ids(inputs, side, error));
  return has_init(inputs) ? read_start(inputs, settings, error) : GSYRK_OK;
}

static void describe(const gs_training_inputs *inputs, const gs_als_settings *settings) {
  const gs_ratings_input *ratings = &inputs->ratings;
  const char *label = ratings->matrix.name.label;
  gs_say(GS_READING, "%s is %s, with %" PRId64 " ratings by %" PRId64 " users of %" PRId64 " items",
         label, gs_sparse_layout_name(ratings->matrix.layout), inputs->shares.ratings,
         ratings->counts[GS_USERS], ratings->counts[GS_ITEMS]);
  if (ratings->matrix.layout_is_assumed)
    gs_say(GS_NOTE, "%s does not say that it is CSR; if it is CSC, add .T to --ratings", label);
  if (ratings->extent_is_inferred)
    gs_say(GS_NOTE, "%s states no shape, so it ends with its largest index", label);
  bool adds_up_scores = settings->loss == GSYRK_LOSS_EXPLICIT;
  if (inputs->shares.repeats)
    gs_say(adds_up_scores ? GS_WARNING : GS_NOTE,
           "%" PRId64 " entries of %s repeat a pair, and are summed as SciPy sums them%s",
           inputs->shares.repeats, label, adds_up_scores ? ", so two 5s become a 10" : "");
  if (ratings->summed_repeats && adds_up_scores)
    gs_say(GS_WARNING,
           "gsyrk-import summed %" PRId64 " repeats of a pair, so two 5s became a 10; for --loss "
           "explicit, import again with --repeats last or mean",
           ratings->summed_repeats);
}

/* The set may be closed again. */
static void close_set(gs_array_set *set) {
  gs_array_set_close(set);
  *set = (gs_array_set){.input = set->input};
}

static void close_files(gs_training_inputs *inputs) {
  close_set(&inputs->ratings.set);
  close_set(&inputs->init.set);
}

gsyrk_status gs_training_inputs_read(gs_training_inputs *inputs, const gs_als_settings *settings,
                                     gs_error *error) {
  gs_ratings_input *ratings = &inputs->ratings;
  GS_TRY(gs_agree(gs_world.rank == 0 ? read_on_root(inputs, settings, error) : GSYRK_OK, error));
  GS_TRY(gs_shares_read(ratings, settings, &inputs->shares, error));
  if (gs_world.rank == 0)
    record_input(inputs, "ratings", &ratings->matrix.name,
                 json_pack("[II]", (json_int_t)ratings->counts[GS_USERS],
                           (json_int_t)ratings->counts[GS_ITEMS]),
                 inputs->shares.hash);
  describe(inputs, settings);
  close_files(inputs);
  return GSYRK_OK;
}

typedef struct start_source {
  const gs_training_inputs *inputs;
  gs_als_trainer *trainer;
} start_source;

static gsyrk_status supply_start(void *state, gs_als_array array, gs_als_range rows, float *values,
                                 gs_error *error) {
  const start_source *source = state;
  const gs_given_start *start = &source->inputs->start[array.side];
  const float *given = start->values[array.biases];
  int64_t columns = array.biases ? 1 : source->inputs->init.dim;
  GS_TRY(gs_als_read(source->trainer, array, rows, values, error));
  for (int64_t row = rows.begin; given && row < rows.end; row++, values += columns)
    if (start->places[row] >= 0)
      memcpy(values, given + start->places[row] * columns, (size_t)columns * sizeof *values);
  return GSYRK_OK;
}

gsyrk_status gs_training_inputs_start(const gs_training_inputs *inputs, gs_als_trainer *trainer,
                                      gs_error *error) {
  if (!has_init(inputs)) return GSYRK_OK;
  return gs_load_copy(trainer, GS_LATEST, supply_start, &(start_source){inputs, trainer}, error);
}

void gs_training_inputs_close(gs_training_inputs *inputs) {
  close_files(inputs);
  gs_shares_free(&inputs->shares);
  for (gs_als_side side = 0; side < GS_SIDES; side++) {
    gs_ids_free(&inputs->ids[side]);
    free(inputs->start[side].values[0]);
    free(inputs->start[side].values[1]);
    free(inputs->start[side].places);
  }
  json_decref(inputs->record);
}
