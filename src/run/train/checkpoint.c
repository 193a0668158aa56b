/* Finds the model that a job continues, and writes its checkpoints. */
#include "run/train/checkpoint.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "io/model/writer.h"
#include "io/output/create.h"
#include "io/output/system.h"
#include "run/ranks/messages.h"
#include "run/ranks/world.h"
#include "run/train/load.h"

static bool is_root(void) { return gs_world.rank == 0; }

/* `error` says why the file is not this job's. */
static gsyrk_status set_aside(gs_checkpoints *checkpoints, gs_model_file file, gs_error *error) {
  gs_model_reader_close(&checkpoints->files[file]);
  checkpoints->replaced[file] = true;
  if (checkpoints->force) return GSYRK_OK;
  return GS_FAIL(error, GSYRK_INVALID, "%s. Choose another output, or replace it with --force",
                 error->text);
}

static gsyrk_status open_files(gs_checkpoints *checkpoints, gs_error *error) {
  for (gs_model_file file = 0; file < GS_MODEL_FILES; file++) {
    const char *path = gs_model_path(&checkpoints->output.names, file);
    if (!gs_exists(path)) continue;
    GS_TRY(gs_output_check_idle(path, error));
    gsyrk_status status = gs_model_reader_open(path, &checkpoints->files[file], error);
    GS_TRY(status == GSYRK_INVALID ? set_aside(checkpoints, file, error) : status);
  }
  return GSYRK_OK;
}

gsyrk_status gs_checkpoints_open(gs_checkpoints *checkpoints, gs_error *error) {
  GS_TRY(gs_job_output_lock(&checkpoints->output, error));
  return gs_agree(is_root() ? open_files(checkpoints, error) : GSYRK_OK, error);
}

bool gs_finished_is_trained(const gs_checkpoints *checkpoints, int64_t wanted) {
  const gs_model_reader *finished = &checkpoints->files[GS_FINISHED_MODEL];
  return finished->path && !finished->truncated && gs_model_is_trained(&finished->model, wanted);
}

static gsyrk_status compare_files(gs_checkpoints *checkpoints, json_t *options, json_t *inputs,
                                  int64_t wanted, gs_error *error) {
  for (gs_model_file file = 0; file < GS_MODEL_FILES; file++) {
    const gs_model_reader *reader = &checkpoints->files[file];
    /* With nothing to train, the partial model is left alone. */
    if (!reader->path || (file == GS_PARTIAL_MODEL && gs_finished_is_trained(checkpoints, wanted)))
      continue;
    gsyrk_status status = gs_model_compare(&reader->model, options, inputs, error);
    if (status == GSYRK_OK && reader->model.epochs > wanted)
      status =
          GS_FAIL(error, GS_OTHER_JOB, "it has %" PRId64 " epochs, more than --epochs %" PRId64,
                  reader->model.epochs, wanted);
    if (status == GS_OTHER_JOB) {
      gs_error_set(error, "%s belongs to another job: %s", gs_shown(reader->path).text,
                   error->text);
      status = set_aside(checkpoints, file, error);
    }
    GS_TRY(status);
  }
  return GSYRK_OK;
}

gsyrk_status gs_checkpoints_compare(gs_checkpoints *checkpoints, json_t *options, json_t *inputs,
                                    int64_t wanted, gs_error *error) {
  return gs_agree(is_root() ? compare_files(checkpoints, options, inputs, wanted, error) : GSYRK_OK,
                  error);
}

static gs_model_file choose_file(gs_checkpoints *checkpoints, int64_t wanted, bool check) {
  if (gs_finished_is_trained(checkpoints, wanted)) return GS_FINISHED_MODEL;
  const gs_model_reader *files = checkpoints->files;
  gs_model_file first = files[GS_PARTIAL_MODEL].model.epochs > files[GS_FINISHED_MODEL].model.epochs
                            ? GS_PARTIAL_MODEL
                            : GS_FINISHED_MODEL;
  for (int tries = 0; tries < GS_MODEL_FILES; tries++) {
    gs_model_file file = (first + tries) % GS_MODEL_FILES;
    if (files[file].model.epochs == 0) continue;
    if (!check || gs_model_find_damage(&files[file], NULL, NULL) == 0) return file;
    gs_say(GS_WARNING, "%s does not match its checksums, so its epochs are trained again",
           gs_shown(files[file].path).text);
  }
  return GS_MODEL_FILES;
}

gs_model_file gs_checkpoints_choose(gs_checkpoints *checkpoints, int64_t wanted, bool check) {
  return (gs_model_file)gs_allreduce_max(is_root() ? choose_file(checkpoints, wanted, check) : 0);
}

static gs_als_copy result_of(const gs_als_trainer *trainer) {
  return gs_result_copy(&gs_als_setup_of(trainer)->settings);
}

typedef struct file_source {
  const gs_model_reader *reader;
  gs_als_copy result;
} file_source;

static gsyrk_status supply_from_file(void *state, gs_als_array array, gs_als_range rows,
                                     float *values, gs_error *error) {
  const file_source *source = state;
  return gs_model_read_array(source->reader, source->result, array, rows, values, error);
}

gsyrk_status gs_checkpoints_restore(gs_checkpoints *checkpoints, gs_model_file file,
                                    gs_als_trainer *trainer, gs_error *error) {
  file_source source = {&checkpoints->files[file], result_of(trainer)};
  for (gs_als_copy copy = 0; copy < GS_COPIES; copy++)
    GS_TRY(gs_load_copy(trainer, copy, supply_from_file, &source, error));
  return GSYRK_OK;
}

static void close_files(gs_checkpoints *checkpoints) {
  for (gs_model_file file = 0; file < GS_MODEL_FILES; file++)
    gs_model_reader_close(&checkpoints->files[file]);
}

static gsyrk_status check_space(const gs_checkpoints *checkpoints, int64_t bytes, gs_error *error) {
  const gs_names *names = &checkpoints->output.names;
  int64_t room = gs_free_bytes(names);
  struct stat file;
  if (stat(names->partial, &file) == 0) room += file.st_size;
  if (checkpoints->replaced[GS_FINISHED_MODEL] && stat(names->finished, &file) == 0)
    room += file.st_size;
  if (2 * bytes <= room) return gs_output_check_size_limit(names->finished, bytes, error);
  gs_error_set(error,
               "%s: it and a checkpoint need %" PRId64 " bytes, and the disk has %" PRId64 " free",
               strerror(ENOSPC), 2 * bytes, room);
  return gs_cannot("create", names->finished, error);
}

static gsyrk_status make_way(gs_checkpoints *checkpoints, int64_t bytes, gs_error *error) {
  close_files(checkpoints);
  GS_TRY(check_space(checkpoints, bytes, error));
  for (gs_model_file file = 0; file < GS_MODEL_FILES; file++)
    if (checkpoints->replaced[file])
      GS_TRY(gs_remove(gs_model_path(&checkpoints->output.names, file), error));
  return GSYRK_OK;
}

gsyrk_status gs_checkpoints_begin(gs_checkpoints *checkpoints, int64_t bytes, bool *has_partial,
                                  gs_error *error) {
  GS_TRY(gs_agree(is_root() ? make_way(checkpoints, bytes, error) : GSYRK_OK, error));
  *has_partial = gs_allreduce_max(is_root() && gs_exists(checkpoints->output.names.partial));
  return GSYRK_OK;
}

static gsyrk_status supply_from_trainer(void *trainer, gs_als_array array, gs_als_range rows,
                                        float *values, gs_error *error) {
  return gs_als_read(trainer, array, rows, values, error);
}

static gsyrk_status write_file(const gs_names *names, gs_model_file file, const gs_model *model,
                               const gs_ids *ids, gs_als_trainer *trainer, gs_error *error) {
  gs_model_factors factors = {trainer ? gs_als_setup_of(trainer) : NULL, supply_from_trainer,
                              trainer};
  GS_TRY(gs_model_write(names, gs_model_path(names, file), model, ids, &factors, error));
  return file == GS_FINISHED_MODEL ? gs_remove(names->partial, error) : GSYRK_OK;
}

gsyrk_status gs_checkpoint_write(gs_checkpoints *checkpoints, gs_model_file file,
                                 const gs_model *model, const gs_ids ids[GS_SIDES],
                                 gs_als_trainer *trainer, gs_error *error) {
  const gs_names *names = &checkpoints->output.names;
  return gs_agree(is_root() ? write_file(names, file, model, ids, trainer, error) : GSYRK_OK,
                  error);
}

void gs_checkpoints_close(gs_checkpoints *checkpoints) {
  close_files(checkpoints);
  gs_job_output_close(&checkpoints->output);
}

bool gs_partial_adds_nothing(const gs_model *finished, const gs_model *partial) {
  return finished->state && partial->state && partial->epochs <= finished->epochs &&
         strcmp(finished->record.options, partial->record.options) == 0 &&
         strcmp(finished->record.inputs, partial->record.inputs) == 0;
}
