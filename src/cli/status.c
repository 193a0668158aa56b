/* gsyrk status: how far a job has got. It takes no lock, so it never disturbs the job. */
#include <inttypes.h>

#include "cli/console.h"
#include "cli/handlers.h"
#include "cli/record.h"
#include "cli/totals.h"
#include "io/output/lock.h"
#include "run/ranks/messages.h"
#include "run/ranks/world.h"

/* The finished name is tried twice, because a running job may rename its file in between. */
static gsyrk_status open_output(const char *given, const gs_names *names, const char **path,
                                gs_reader **reader, gs_error *error) {
  const char *const paths[] = {names->finished, names->partial, names->finished};
  for (size_t p = gs_is_partial_name(given); p < sizeof paths / sizeof *paths; p++) {
    *path = paths[p];
    if (!gs_exists(*path)) continue;
    gsyrk_status status = gs_reader_open(*path, reader, error);
    if (status == GSYRK_OK || gs_exists(*path)) return status;
  }
  return GSYRK_OK;
}

static gsyrk_status show(gs_reader *reader, const gs_names *names, const char *path, bool running,
                         gs_error *error) {
  const gs_contents *file = gs_reader_contents(reader);
  gs_ledger_totals totals;
  GS_TRY(gs_reader_surviving_totals(reader, &totals, error));
  int64_t batches = file->firsts[file->blocks];
  bool finished = path == names->finished && totals.blocks == file->blocks &&
                  !totals.pending_batches && !totals.truncated;
  const char *state = running ? "running" : "stopped";
  gs_print_answer("%s: %s, %" PRId64 " of %" PRId64 " batches (%d%%)\n%s\n", gs_shown(path).text,
                  finished ? "finished" : state, totals.batches, batches,
                  batches ? (int)(100.0 * (double)totals.batches / (double)batches) : 100,
                  gs_datasets_text(file->datasets, file->dataset_count).text);
  gs_report_fields(json_pack("{sb sI}", "finished", finished, "batches", (json_int_t)batches));
  gs_report_ledger(&totals, &file->record);
  if (totals.truncated)
    gs_say(GS_WARNING, "%s has been truncated; the job keeps each block whose checksum holds",
           gs_shown(path).text);
  else if (totals.pending_batches && !running)
    gs_say(GS_NOTE,
           "%" PRId64 " of these batches are from a run that failed or was killed; the job keeps "
           "those whose checksums hold",
           totals.pending_batches);
  if (finished) return GSYRK_OK;
  GS_TRY(gs_show_how_to_continue(&file->record, names->finished, running, error));
  return GS_STOPPED;
}

gsyrk_status gs_status_command(gs_settings *settings, gs_error *error) {
  gs_names names;
  GS_TRY(gs_names_make(settings->file, &names, error));
  bool running = gs_lock_is_held(&names);
  const char *path = NULL;
  gs_reader *reader = NULL;
  gsyrk_status status = open_output(settings->file, &names, &path, &reader, error);
  if (status == GS_IS_MODEL) return gs_model_status(settings->file, &names, running, error);
  GS_TRY(status);
  if (!reader && !running) return gs_no_output(settings->file, error);
  gs_report_fields(json_pack("{sb}", "running", running));
  if (!reader) {
    gs_print_answer("%s: running, and still reading its input\n", gs_shown(names.finished).text);
    gs_report_fields(json_pack("{sb sn si}", "finished", false, "batches", "done", 0));
    return GS_STOPPED;
  }
  status = show(reader, &names, path, running, error);
  gs_reader_close(reader);
  return status;
}
