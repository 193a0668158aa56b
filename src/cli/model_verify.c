/* gsyrk verify for a model: its checksums, and with --sample the equations of some items. */
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/handlers.h"
#include "cli/parse.h"
#include "cli/record.h"
#include "run/ranks/messages.h"
#include "run/train/checkpoint.h"
#include "run/train/inputs.h"
#include "verify/check_items.h"

typedef struct verification {
  gs_checkpoints files; /* only its names and its lock */
  gs_model_file file;
  gs_model_reader reader; /* on every rank */
  gs_item_findings items;
  json_t *damaged; /* on rank 0, like `named` */
  gs_error named;
} verification;

static gsyrk_status open_model(verification *check, const char *path, bool exclusive,
                               gs_error *error) {
  gs_job_output *output = &check->files.output;
  GS_TRY(gs_job_output_name(output, path, error));
  if (exclusive) GS_TRY(gs_job_output_lock(output, error));
  check->file = (gs_model_file)gs_allreduce_max(
      gs_world.rank == 0 && (gs_is_partial_name(path) || !gs_exists(output->names.finished)));
  path = gs_model_path(&output->names, check->file);
  GS_TRY(gs_agree(gs_model_reader_open(path, &check->reader, error), error));
  /* A running job may have replaced its checkpoint between two ranks' opens. */
  int64_t epochs = check->reader.model.epochs;
  if (gs_allreduce_max(epochs) == -gs_allreduce_max(-epochs)) return GSYRK_OK;
  return GS_FAIL(error, GSYRK_FAILED, "%s was replaced as it was opened; run verify again",
                 gs_shown(path).text);
}

static void note_damage(void *state, const char *dataset) {
  verification *check = state;
  json_array_append_new(
      check->damaged, json_pack("{so ss}", "dataset", gs_json_text(dataset), "cause", "checksum"));
  gs_error_set(&check->named, "%s\n  /%s: wrong checksum", check->named.text,
               gs_shown(dataset).text);
}

/* Relative paths are tried from the folder where the job was started, and then from that of
 * `moved` or, without one, of the model. This changes the working folder. */
static gsyrk_status open_ratings(const verification *check, const char *moved,
                                 gs_training_inputs *inputs, gs_error *error) {
  const gs_record *record = &check->reader.model.record;
  gs_settings recorded;
  GS_TRY(gs_parse(record->argument_count, record->arguments, &recorded, error));
  const char *input = moved ? moved : recorded.file;
  char beside[PATH_MAX];
  snprintf(beside, sizeof beside, "%s", moved ? moved : check->reader.path);
  bool found = (chdir(record->directory) == 0 && gs_exists(input)) || chdir(dirname(beside)) == 0;
  GS_TRY(gs_agree(
      found ? GSYRK_OK : GS_FAIL(error, GSYRK_INVALID, "%s is gone", gs_shown(input).text), error));
  return gs_training_inputs_open(input, gs_setting(&recorded, "ratings")->text, NULL, inputs,
                                 error);
}

static gsyrk_status check_ratings(const verification *check, const gs_training_inputs *inputs,
                                  gs_error *error) {
  json_t *stored = json_loads(check->reader.model.record.inputs, 0, NULL);
  const char *change = gs_input_change(json_object_get(stored, "ratings"),
                                       json_object_get(inputs->record, "ratings"));
  json_decref(stored);
  if (!change) return GSYRK_OK;
  return GS_FAIL(error, GSYRK_FAILED, "the inputs have changed since %s was made: --ratings %s",
                 gs_shown(check->reader.path).text, change);
}

static gsyrk_status check_samples(verification *check, const gs_settings *settings,
                                  gs_error *error) {
  const gs_value *moved = gs_setting(settings, "input");
  char *input = moved->given ? gs_absolute_path(moved->text) : NULL;
  gs_als_settings trained = gs_settings_of(&check->reader.model);
  gs_training_inputs *inputs = gs_allocate_all(1, sizeof *inputs, error);
  int here = open(".", O_PATH | O_CLOEXEC);
  gsyrk_status status = inputs ? open_ratings(check, input, inputs, error) : GSYRK_NO_MEMORY;
  if (status == GSYRK_OK) status = gs_training_inputs_read(inputs, &trained, error);
  if (fchdir(here) == 0) close(here); /* --repair prints a command for that folder */
  if (status == GSYRK_INVALID)
    gs_error_set(error, "--sample needs the job's inputs%s: %s",
                 moved->given ? "" : " (name a moved one with --input)", error->text);
  if (status == GSYRK_OK)
    status = gs_agree(gs_world.rank == 0 ? check_ratings(check, inputs, error) : GSYRK_OK, error);
  if (status == GSYRK_OK)
    status = gs_check_items(&check->reader, &inputs->shares,
                            gs_setting(settings, "sample")->integer, &check->items, error);
  if (inputs) gs_training_inputs_close(inputs);
  free(inputs);
  free(input);
  return status;
}

/* Every epoch depends on all of the one before, so the job goes back to its other file, or to its
 * start. */
static gsyrk_status repair(verification *check, gs_error *error) {
  const gs_names *names = &check->files.output.names;
  gs_model model = check->reader.model;
  gs_training_state state = gs_state_of(&model);
  char *text = gs_state_text(&(gs_training_state){.wanted = state.wanted, .block = state.block});
  model.state = text;
  model.epochs = model.epoch = 0;
  gsyrk_status status =
      gs_agree(text ? GSYRK_OK : GS_FAIL(error, GSYRK_NO_MEMORY, "out of memory"), error);
  bool is_finished = check->file == GS_FINISHED_MODEL, root = gs_world.rank == 0;
  if (status == GSYRK_OK && !gs_allreduce_max(root && is_finished && gs_exists(names->partial)))
    status = gs_checkpoint_write(&check->files, GS_PARTIAL_MODEL, &model, NULL, NULL, error);
  free(text);
  GS_TRY(status);
  GS_TRY(gs_agree(root && is_finished ? gs_remove(names->finished, error) : GSYRK_OK, error));
  char *command = gs_continuing_command(&model.record, names->finished);
  gs_error_set(error,
               "%s was damaged:%s\nIts factors are removed, and this trains them again:\n  %s",
               gs_shown(check->reader.path).text, check->named.text,
               command ? command : "the job's command");
  free(command);
  return GSYRK_FAILED;
}

static gsyrk_status report(verification *check, bool sound, gs_error *error) {
  const gs_model *model = &check->reader.model;
  const gs_item_findings *items = &check->items;
  gs_text path = gs_shown(check->reader.path);
  if (items->first_wrong >= 0) {
    json_array_append_new(check->damaged,
                          json_pack("{ss ss sI}", "dataset", "items", "cause", "sample", "item",
                                    (json_int_t)items->first_wrong));
    gs_error_set(&check->named,
                 "\n  item %" PRId64 " is the first sample that differs from its "
                 "recomputed value",
                 items->first_wrong);
  }
  gs_report_fields(json_pack("{sI sI sI sI sO}", "epochs", (json_int_t)gs_state_of(model).wanted,
                             "done", (json_int_t)model->epochs, "sampled",
                             (json_int_t)items->sampled, "inconclusive",
                             (json_int_t)items->inconclusive, "damaged", check->damaged));
  if (items->inconclusive)
    gs_say(GS_WARNING,
           "%" PRId64 " of the %" PRId64 " samples could not be judged: their sums leave the range "
           "of f32, or the ridge has shrunk the factors to almost 0",
           items->inconclusive, items->sampled);
  if (!sound)
    return GS_FAIL(error, GSYRK_FAILED,
                   "%s is damaged:%s\nTo train it again, run verify with --repair, then the job's "
                   "command",
                   path.text, check->named.text);
  gs_print_summary("%s is sound: it has %" PRId64 " epochs and matches its checksums, and %" PRId64
                   " items were recomputed and agree%s",
                   path.text, model->epochs, items->sampled - items->inconclusive,
                   items->sampled ? "" : " (see --sample)");
  return GSYRK_OK;
}

static gsyrk_status verify(verification *check, const gs_settings *settings, gs_error *error) {
  const gs_model_reader *reader = &check->reader;
  if (!reader->model.state)
    return GS_FAIL(error, GSYRK_INVALID,
                   "%s was not written by gsyrk als, so it has no checksums and names no ratings",
                   gs_shown(reader->path).text);
  bool sound =
      !gs_allreduce_max(gs_world.rank == 0 && gs_model_find_damage(reader, note_damage, check));
  if (sound && reader->model.epochs > 0 && gs_setting(settings, "sample")->integer)
    GS_TRY(check_samples(check, settings, error));
  sound = sound && check->items.first_wrong < 0;
  gsyrk_status status = report(check, sound, error);
  return !sound && gs_setting(settings, "repair")->given ? repair(check, error) : status;
}

gsyrk_status gs_model_verify(const char *path, const gs_settings *settings, gs_error *error) {
  verification check = {.items.first_wrong = -1, .damaged = json_array()};
  gsyrk_status status = open_model(&check, path, gs_setting(settings, "repair")->given, error);
  if (status == GSYRK_OK) status = verify(&check, settings, error);
  gs_model_reader_close(&check.reader);
  gs_checkpoints_close(&check.files);
  json_decref(check.damaged);
  return status;
}
