/* gsyrk verify: opens the recorded job, runs the checks of src/verify, and reports the damage. */
#include "verify/verify.h"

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
#include "run/resume/conventions.h"

enum { MAX_NAMED_RANGES = 16 };

static const struct {
  const char *key, *text;
} causes[] = {[GS_DIFFERS] = {"sample", "a sample differs from its recomputed value"},
              [GS_CORRUPT] = {"checksum", "wrong checksum"},
              [GS_UNMARKED] = {"mark", "no valid mark in the ledger"}};

/* Opens the job from the command line in the file's record. Relative paths are tried from the
 * folder where the job was started, and then from that of `input` or, without one, of the output.
 * This changes the working folder. */
static gsyrk_status open_recorded_job(const gs_verification *check, const char *input,
                                      gs_settings *settings, gs_job **job, gs_error *error) {
  const gs_record *record = &check->contents->record;
  GS_TRY(gs_parse(record->argument_count, record->arguments, settings, error));
  const gs_operation *operation = gs_operation_named(settings->command);
  if (!operation || !operation->open)
    return GS_FAIL(error, GSYRK_INVALID, "the record names no job");
  if (input) settings->file = input;
  if (gs_setting(settings, "conventions")->present)
    gs_settings_fill_in(settings, "conventions")->integer = gs_recorded_conventions(record);
  bool found = chdir(record->directory) == 0 && gs_exists(settings->file);
  gsyrk_status status = found ? operation->open(settings, job, error) : GSYRK_INVALID;
  if (status == GSYRK_OK) return status;
  char beside[PATH_MAX];
  snprintf(beside, sizeof beside, "%s", input ? input : check->output.path);
  bool beside_too = chdir(dirname(beside)) == 0 && gs_exists(settings->file);
  return found && !beside_too ? status : operation->open(settings, job, error);
}

static gsyrk_status check_samples(gs_verification *check, const gs_settings *settings,
                                  gs_error *error) {
  const gs_value *moved = gs_setting(settings, "input");
  int64_t count = gs_setting(settings, "sample")->integer;
  char *input = moved->given ? gs_absolute_path(moved->text) : NULL;
  gs_settings recorded;
  gs_job *job = NULL;
  int here = open(".", O_PATH | O_CLOEXEC);
  gsyrk_status status = gs_agree(open_recorded_job(check, input, &recorded, &job, error), error);
  if (status == GSYRK_OK) gs_warn_of_skipped_conventions(job);
  if (status == GSYRK_OK)
    status = gs_verify_samples(check, job, gs_batches_of(&recorded),
                               gs_operation_named(recorded.command)->check_sample, count, error);
  if (job) job->methods->close(job);
  free(input);
  if (fchdir(here) == 0) close(here); /* --repair prints a command for that folder */
  if (status == GS_OTHER_JOB)
    return GS_FAIL(error, GSYRK_FAILED, "the inputs have changed since %s was made: %s",
                   gs_shown(check->output.path).text, error->text);
  if (status == GSYRK_INVALID)
    return GS_FAIL(error, status, "--sample needs the job's inputs%s: %s",
                   moved->given ? "" : " (name a moved one with --input)", error->text);
  return status;
}

/* Lists the ranges of damaged batches in `named` and in the JSON report, and returns their count.
 */
static int64_t list_damage(const gs_verification *check, gs_error *named) {
  const gs_contents *file = check->contents;
  json_t *damaged = json_array();
  int64_t ranges = 0;
  for (int64_t b = 0, end = 0; b < file->blocks; b = end) {
    gs_block_state state = check->states[b];
    while (end < file->blocks && check->states[end] == state) end++;
    if (state == GS_SOUND) continue;
    json_int_t start = file->firsts[b];
    json_int_t stop = file->firsts[end];
    json_array_append_new(
        damaged, json_pack("{sI sI ss}", "start", start, "stop", stop, "cause", causes[state].key));
    if (ranges++ < MAX_NAMED_RANGES)
      gs_error_set(named, "%s\n  batches %lld to %lld: %s", named->text, start, stop - 1,
                   causes[state].text);
  }
  if (ranges > MAX_NAMED_RANGES)
    gs_error_set(named, "%s\n  and %" PRId64 " more, which --json lists", named->text,
                 ranges - MAX_NAMED_RANGES);
  if (check->first_wrong >= 0)
    gs_error_set(named, "%s\n  the first sample that differs is batch %" PRId64, named->text,
                 check->first_wrong);
  gs_report_fields(json_pack("{so}", "damaged", damaged));
  return ranges;
}

static gsyrk_status report_and_repair(gs_verification *check, bool repair, gs_error *error) {
  const gs_contents *file = check->contents;
  gs_text path = gs_shown(check->output.path);
  json_int_t batches = file->firsts[file->blocks];
  json_int_t done = check->output.totals.batches;
  gs_report_fields(json_pack("{sI sI sI sI}", "batches", batches, "done", done, "sampled",
                             (json_int_t)check->sampled, "inconclusive",
                             (json_int_t)check->inconclusive));
  if (check->inconclusive)
    gs_say(GS_WARNING,
           "%" PRId64 " of the %" PRId64 " samples could not be judged: their sums leave the range "
           "of the job's arithmetic, or rounding decides the result",
           check->inconclusive, check->sampled);
  bool truncated = check->output.totals.truncated;
  gs_error named = {""};
  if (truncated) gs_error_set(&named, "\n  the file has been truncated");
  if (list_damage(check, &named) == 0 && !truncated) {
    gs_print_summary("%s is sound: %lld of %lld batches are done and match their checksums, and "
                     "%" PRId64 " were recomputed and agree%s",
                     path.text, done, batches, check->sampled - check->inconclusive,
                     check->sampled ? "" : " (see --sample)");
    return GSYRK_OK;
  }
  if (!repair)
    return GS_FAIL(error, GSYRK_FAILED,
                   "%s is damaged:%s\nTo recompute only these, run verify with --repair, then the "
                   "job's command",
                   path.text, named.text);
  GS_TRY(gs_verify_repair(check, error));
  char *command = gs_continuing_command(&file->record, check->output.names.finished);
  gs_error_set(error,
               "%s was damaged:%s\nIt is partial again, and this recomputes only these:\n  %s",
               path.text, named.text, command ? command : "the job's command");
  free(command);
  return GSYRK_FAILED;
}

gsyrk_status gs_verify_command(gs_settings *settings, gs_error *error) {
  int64_t samples = gs_setting(settings, "sample")->integer;
  bool repair = gs_setting(settings, "repair")->given;
  /* Sampling changes the working folder. */
  char *absolute = samples ? gs_absolute_path(settings->file) : NULL;
  gs_verification check;
  gsyrk_status status =
      gs_verification_open(absolute ? absolute : settings->file, repair, &check, error);
  if (status == GSYRK_OK) status = gs_verify_checksums(&check, error);
  if (status == GSYRK_OK && samples) status = check_samples(&check, settings, error);
  if (status == GSYRK_OK) status = report_and_repair(&check, repair, error);
  gs_verification_close(&check);
  if (status == GS_IS_MODEL)
    status = gs_model_verify(absolute ? absolute : settings->file, settings, error);
  if (status == GS_STOPPED) gs_print_summary("stopped before everything was verified");
  free(absolute);
  return status;
}
