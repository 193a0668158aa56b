/* gsyrk recommend: writes each user's best items, from a model. A batch is a user. */
#include <inttypes.h>
#include <stdlib.h>

#include "io/array/message.h"
#include "io/model/model.h"
#include "io/output/names.h"
#include "io/problem/describe.h"
#include "ops/cold_start.h"
#include "ops/operation.h"
#include "run/ranks/world.h"
#include "verify/check_top.h"

static const gs_option options[] = {
    {"exclude", GS_READS_INPUT, GS_NAME, "ARRAY",
     .help = "sparse, users by items: the pairs to leave out",
     .heading = "Lists (INPUT is a model; an ARRAY is as in ratings.h5:/ratings)"},
    {"top", GS_SETS_RESULT, GS_INTEGER, "N", .default_text = "10", .min = 1, .max = GSYRK_MAX_TOP,
     .help = "items for each user"},
    {"cold-start", GS_SETS_RESULT, GS_CHOICE, "popular",
     .help = "give the most popular items to users with no ratings"},
    {0},
};

enum {
  USERS = GS_FACTORS + GS_USERS,
  ITEMS = GS_FACTORS + GS_ITEMS,
  USER_BIASES = GS_BIASES + GS_USERS,
  ITEM_BIASES = GS_BIASES + GS_ITEMS
};

enum { COPIED_USERS = 16384 }; /* gsyrk_top copies the factors of up to so many at a time */

/* The items' arrays are operands. The users' are parts, numbered by their roles. */
typedef struct recommend_job {
  gs_job job;
  gs_ranking_input input;
  int64_t top;
  gs_ids copied[GS_SIDES]; /* of the input's ids, those that the output gets */
  bool drops_ids;
  gs_popular_item *popular; /* null without --cold-start */
} recommend_job;

static gs_ranking_input *input_of(gs_job *job) { return &((recommend_job *)job)->input; }

static const recommend_job *recommend_of(const gs_job *job) { return (const recommend_job *)job; }

static gsyrk_status read_offsets(gs_job *job, int64_t first, int64_t batches, int64_t *offsets,
                                 gs_error *error) {
  return gs_ranking_read_offsets(input_of(job), first, batches, offsets, error);
}

static gsyrk_status set_longest(gs_job *job, int64_t longest, gs_error *error) {
  (void)error;
  job->length = longest;
  return GSYRK_OK;
}

static gsyrk_status read_operand(gs_job *job, int operand, int64_t first, int64_t rows,
                                 void *values, int64_t stride, gs_error *error) {
  return gs_factors_read(&input_of(job)->model, job->operands[operand].role, first, rows, values,
                         stride, error);
}

static void lay_out(const gs_job *job, gs_block *block) {
  const int64_t counts[GS_RANKING_ROLES] = {[USERS] =
                                                block->batches * recommend_of(job)->input.model.dim,
                                            [USER_BIASES] = block->batches,
                                            [GS_EXCLUDED_OFFSETS] = block->batches + 1,
                                            [GS_EXCLUDED_ITEMS] = block->entries};
  block->bytes = 0;
  for (int role = 0; role < GS_RANKING_ROLES; role++)
    if (job->parts[role].array)
      gs_block_append(block, role, counts[role] * gs_type_size(job->parts[role].type));
}

/* All but the items' arrays. No operand is indexed, so a call is always for a whole block. */
static gsyrk_ranking ranking_of(const gs_job *job, const gs_call *call) {
  const gs_factors_input *model = &recommend_of(job)->input.model;
  const void *parts[GS_RANKING_ROLES] = {0};
  for (int role = 0; role < GS_RANKING_ROLES; role++)
    if (job->parts[role].array) parts[role] = (const char *)call->inputs + call->block->start[role];
  return (gsyrk_ranking){.size = sizeof(gsyrk_ranking),
                         .top = recommend_of(job)->top,
                         .dim = model->dim,
                         .mean = model->mean,
                         .users = call->batches,
                         .user_factors = parts[USERS],
                         .user_biases = parts[USER_BIASES],
                         .items = model->rows[GS_ITEMS],
                         .offsets = parts[GS_EXCLUDED_OFFSETS],
                         .entries = call->block->entries,
                         .indices = parts[GS_EXCLUDED_ITEMS]};
}

static gsyrk_status read_block(gs_job *job, const gs_block *block, gs_read_purpose purpose,
                               void *inputs, gs_error *error) {
  gs_ranking_input *input = input_of(job);
  char *parts = inputs;
  GS_TRY(gs_factors_read(&input->model, USERS, block->first, block->batches,
                         parts + block->start[USERS], input->model.dim, error));
  if (input->model.has_biases)
    GS_TRY(gs_factors_read(&input->model, USER_BIASES, block->first, block->batches,
                           parts + block->start[USER_BIASES], 1, error));
  gsyrk_ranking ranking = ranking_of(job, &(gs_call){block, inputs, .batches = block->batches});
  for (int64_t user = 0; user < block->batches && purpose == GS_READ_TO_CHECK; user++)
    job->noted_batches += gs_is_cold(&ranking, user);
  if (job->offsets == GS_NO_PART) return GSYRK_OK;
  return gs_ranking_read_excluded(input, block,
                                  (int64_t *)(parts + block->start[GS_EXCLUDED_OFFSETS]),
                                  (int32_t *)(parts + block->start[GS_EXCLUDED_ITEMS]), error);
}

static void note_cold_users(const gs_job *job, gs_input_notes *notes) {
  const recommend_job *recommend = recommend_of(job);
  const char *lists = recommend->popular ? "the most popular items, scored by their popularity"
                      : recommend->input.model.has_biases ? "the items with the largest biases"
                                                          : "items 0, 1, 2, ... with scores of 0";
  gs_note(notes, "%" PRId64 " %s factors of 0, as with no ratings to train on, and %s %s%s",
          job->noted_batches, job->noted_batches == 1 ? "user has" : "users have",
          job->noted_batches == 1 ? "gets" : "get", lists,
          recommend->popular ? "" : "; --cold-start popular gives the most popular items");
}

static void describe(const gs_job *job, gs_input_notes *notes) {
  const gs_ranking_input *input = &recommend_of(job)->input;
  const gs_factors_input *model = &input->model;
  *notes = (gs_input_notes){0};
  GS_APPEND(notes->reading, "%" PRId64 " users and %" PRId64 " items, with %" PRId64 " factors%s",
            model->rows[GS_USERS], model->rows[GS_ITEMS], model->dim,
            model->has_biases ? " and a bias each" : " each");
  gs_note_conversion(&model->set.arrays[ITEMS], "items", GSYRK_F32, notes);
  if (job->offsets == GS_NO_PART)
    gs_note(notes, "without --exclude, the lists include items that a user has already rated; to "
                   "leave those out, add --exclude ratings.h5:/ratings");
  if (job->noted_batches) note_cold_users(job, notes);
  if (recommend_of(job)->drops_ids) gs_note(notes, "a MATLAB file does not get the model's ids");
}

static void close_job(gs_job *job) {
  gs_ranking_input_close(input_of(job));
  free(recommend_of(job)->popular);
  free(job);
}

static const gs_job_methods methods = {.read_offsets = read_offsets,
                                       .set_longest = set_longest,
                                       .read_operand = read_operand,
                                       .lay_out = lay_out,
                                       .read_block = read_block,
                                       .describe = describe,
                                       .close = close_job};

static gsyrk_status compute(const gs_job *job, gsyrk_context *context, const gs_call *call) {
  gsyrk_ranking ranking = ranking_of(job, call);
  ranking.item_factors = call->operands[0].data;
  if (ranking.user_biases) ranking.item_biases = call->operands[1].data;
  return gsyrk_top(context, &ranking, call->results[0], call->results[1]);
}

static gsyrk_status give_popular_items(const gs_job *job, const gs_call *call, gs_error *error) {
  gsyrk_ranking ranking = ranking_of(job, call);
  return gs_give_popular_items(&ranking, recommend_of(job)->popular, call->results[0],
                               call->results[1], error);
}

static gsyrk_status read_sample_items(gs_sample *sample, int role, const float **values,
                                      gs_error *error) {
  int operand = gs_job_operand(sample->job, role);
  return gs_sample_operand(sample, operand, 0, sample->job->operands[operand].rows,
                           (const void **)values, error);
}

static gsyrk_status check_sample(gs_sample *sample, gs_outcome *outcome, gs_error *error) {
  gsyrk_ranking ranking = ranking_of(sample->job, &sample->call);
  int biases = ITEM_BIASES;
  if (recommend_of(sample->job)->popular && gs_is_cold(&ranking, 0)) {
    /* This is the list of a model that has only the items' biases, which are their popularity. */
    static const float no_bias;
    ranking.dim = 0;
    ranking.mean = 0;
    ranking.user_biases = &no_bias;
    biases = GS_POPULARITY;
  }
  GS_TRY(read_sample_items(sample, ITEMS, &ranking.item_factors, error));
  if (ranking.user_biases) GS_TRY(read_sample_items(sample, biases, &ranking.item_biases, error));
  return gs_check_top(&ranking, sample->call.results[0], sample->call.results[1], outcome, error);
}

static void add_operand(gs_job *job, int role, gsyrk_type type) {
  const gs_array *array = &job->inputs->arrays[role];
  if (!gs_array_is_open(array)) return;
  int64_t row_bytes = array->columns * gs_type_size(type);
  job->operands[job->operand_count++] =
      (gs_operand){.name = role == GS_POPULARITY ? GS_POPULARITY_NAME : gs_model_role_name(role),
                   .role = role,
                   .array = &array->info,
                   .type = type,
                   .rows = array->rows,
                   .columns = array->columns,
                   .rows_per_read = gs_array_rows_per_read(array, row_bytes, GS_OPERAND_READ_BYTES),
                   .index_part = GS_NO_PART};
}

static void add_part(gs_job *job, int role, const char *name, gsyrk_type type) {
  const gs_array *array = &job->inputs->arrays[role];
  if (gs_array_is_open(array)) job->parts[role] = (gs_job_part){name, &array->info, type, false};
}

static gsyrk_status write_ids(const void *state, int64_t file, gs_error *error) {
  const gs_ids *ids = state;
  for (gs_als_side side = 0; side < GS_SIDES; side++)
    if (ids[side].text) GS_TRY(gs_ids_write(file, gs_ids_name(side), &ids[side], error));
  return GSYRK_OK;
}

/* With --batches, the output has the ids of its own users. */
static void copy_ids(const gs_settings *settings, recommend_job *recommend) {
  const gs_ids *ids = recommend->input.ids;
  const char *output = gs_setting(settings, "output")->text;
  for (gs_als_side side = 0; side < GS_SIDES; side++)
    if (ids[side].text)
      recommend->job.copied[side] = (gs_copied_input){gs_ids_name(side), gs_ids_hash(&ids[side])};
  if (output && gs_is_matlab_name(output)) {
    recommend->drops_ids = ids[GS_USERS].text || ids[GS_ITEMS].text;
    return;
  }
  const gs_value *batches = gs_setting(settings, "batches");
  gs_interval users = batches->given ? batches->range : GS_ALL_BATCHES;
  recommend->copied[GS_USERS] = gs_ids_slice(&ids[GS_USERS], users.start, users.stop);
  recommend->copied[GS_ITEMS] = ids[GS_ITEMS];
  recommend->job.extras = (gs_extras){write_ids, recommend->copied, GS_SIDES};
}

static void describe_job(recommend_job *recommend) {
  gs_ranking_input *input = &recommend->input;
  gs_job *job = &recommend->job;
  *job = (gs_job){.methods = &methods,
                  .compute = compute,
                  .rearrange = recommend->popular ? give_popular_items : NULL,
                  .inputs = &input->model.set,
                  .arithmetic = GSYRK_F32,
                  .batches = input->model.rows[GS_USERS],
                  .offsets = input->excluded.matrix.layout ? GS_EXCLUDED_OFFSETS : GS_NO_PART,
                  .shapes_matter = true,
                  .regrouping = input->excluded.regrouping,
                  .batch_flops = (double)input->model.rows[GS_ITEMS] * (double)input->model.dim,
                  .large_blocks = true,
                  .extra_device_scratch = COPIED_USERS * input->model.dim * (int64_t)sizeof(float)};
  add_operand(job, ITEMS, GSYRK_F32);
  add_operand(job, ITEM_BIASES, GSYRK_F32);
  add_operand(job, GS_MEAN, GSYRK_F64); /* these two only so that they are hashed */
  add_operand(job, GS_POPULARITY, GSYRK_F32);
  add_part(job, USERS, gs_model_role_name(USERS), GSYRK_F32);
  add_part(job, USER_BIASES, gs_model_role_name(USER_BIASES), GSYRK_F32);
  add_part(job, GS_EXCLUDED_OFFSETS, "exclude's offsets", GSYRK_I64);
  add_part(job, GS_EXCLUDED_ITEMS, "exclude", GSYRK_I32);
  gs_job_add_dataset(job, (gs_dataset){"items", GSYRK_I64, 2, {0, recommend->top}});
  gs_job_add_dataset(job, (gs_dataset){"scores", GSYRK_F32, 2, {0, recommend->top}});
}

static gsyrk_status open_job(gs_settings *settings, gs_job **job, gs_error *error) {
  recommend_job *recommend = calloc(1, sizeof *recommend);
  if (!recommend) return GS_FAIL(error, GSYRK_NO_MEMORY, "out of memory");
  /* Rank 0 alone creates the output, and compares it with the job. */
  gsyrk_status status = gs_ranking_input_open(settings->file, gs_setting(settings, "exclude")->text,
                                              gs_world.rank == 0, &recommend->input, error);
  if (status == GSYRK_OK && gs_setting(settings, "cold-start")->given)
    status = gs_list_popular_items(&recommend->input, &recommend->popular, error);
  if (status != GSYRK_OK) {
    close_job(&recommend->job);
    return status;
  }
  recommend->top = gs_setting(settings, "top")->integer;
  describe_job(recommend);
  copy_ids(settings, recommend);
  *job = &recommend->job;
  return GSYRK_OK;
}

const gs_operation gs_recommend_operation = {
    .name = "recommend",
    .help = "Write each user's best items, from a model.",
    .options = {options},
    .open = open_job,
    .check_sample = check_sample,
};
