/* gsyrk status for a model: how many epochs it has, and how to continue it. */
#include <inttypes.h>

#include "cli/console.h"
#include "cli/handlers.h"
#include "cli/model_report.h"
#include "cli/record.h"
#include "run/ranks/messages.h"
#include "run/ranks/world.h"
#include "run/train/checkpoint.h"

/* The finished name is tried twice, because a running job may finish in between. */
static gsyrk_status open_models(const char *given, const gs_names *names, gs_model_reader *files,
                                gs_error *error) {
  const gs_model_file order[] = {GS_FINISHED_MODEL, GS_PARTIAL_MODEL, GS_FINISHED_MODEL};
  for (size_t at = gs_is_partial_name(given); at < sizeof order / sizeof *order; at++) {
    const char *path = gs_model_path(names, order[at]);
    if (files[GS_PARTIAL_MODEL].path) break;
    if (!gs_exists(path)) continue;
    gs_model_reader_close(&files[order[at]]);
    gsyrk_status status = gs_model_reader_open(path, &files[order[at]], error);
    if (status != GSYRK_OK && gs_exists(path)) return status;
  }
  return files[GS_FINISHED_MODEL].path || files[GS_PARTIAL_MODEL].path ? GSYRK_OK
                                                                       : gs_no_output(given, error);
}

static void show(const gs_model_reader *file, int64_t wanted, const char *condition,
                 bool finished) {
  const gs_model *model = &file->model;
  gs_training_state state = gs_state_of(model);
  state.wanted = wanted;
  gs_print_answer("%s: %s, %" PRId64 " of %" PRId64 " epochs\n", gs_shown(file->path).text,
                  condition, model->epochs, wanted);
  if (file->dim) gs_print_answer("%s\n", gs_factors_text(file->rows, file->dim).text);
  if (model->epoch >= 1 && model->epoch <= model->epochs)
    gs_print_answer("epoch %" PRId64 ": %s\n", model->epoch,
                    gs_figures_text(model, model->epoch).text);
  gs_report_model(model, &state, finished);
}

static gsyrk_status report(const gs_model_reader *files, const gs_names *names, bool running,
                           gs_error *error) {
  const gs_model_reader *finished = &files[GS_FINISHED_MODEL], *partial = &files[GS_PARTIAL_MODEL];
  /* A job that is killed as it finishes may leave its last checkpoint behind. */
  bool has_partial = partial->path &&
                     !(gs_partial_adds_nothing(&finished->model, &partial->model) &&
                       gs_model_is_trained(&finished->model, gs_state_of(&partial->model).wanted));
  const gs_model *job = has_partial ? &partial->model : &finished->model;
  /* While a larger --epochs has no checkpoint yet, its epochs are those of the finished model. */
  const gs_model_reader *shown =
      has_partial && partial->model.epochs >= finished->model.epochs ? partial : finished;
  bool is_finished = !has_partial && !shown->truncated;
  const char *state = running ? "running" : "stopped";
  gs_report_fields(json_pack("{sb}", "running", running));
  show(shown, gs_state_of(job).wanted, is_finished ? "finished" : state, is_finished);
  if (is_finished) return GSYRK_OK;
  if (shown->truncated)
    gs_say(GS_WARNING, "%s has been truncated, so its epochs must be trained again",
           gs_shown(shown->path).text);
  if (job->state) GS_TRY(gs_show_how_to_continue(&job->record, names->finished, running, error));
  return GS_STOPPED;
}

gsyrk_status gs_model_status(const char *given, const gs_names *names, bool running,
                             gs_error *error) {
  gs_model_reader files[GS_MODEL_FILES] = {0};
  gsyrk_status status = open_models(given, names, files, error);
  if (status == GSYRK_OK) status = report(files, names, running, error);
  for (gs_model_file file = 0; file < GS_MODEL_FILES; file++) gs_model_reader_close(&files[file]);
  return status;
}
