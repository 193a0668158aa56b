/* The command of every operation: it opens the job, runs it, and reports. */
#include <inttypes.h>
#include <math.h>

#include "cli/console.h"
#include "cli/dry_run.h"
#include "cli/handlers.h"
#include "cli/parse.h"
#include "cli/record.h"
#include "cli/totals.h"
#include "core/types.h"
#include "kernels/problem.h"
#include "run/ranks/resources.h"
#include "run/resume/conventions.h"
#include "run/resume/runner.h"

static void report_as_json(const gs_run_report *report, bool on_gpu, bool finished) {
  const gs_timings *seconds = &report->seconds;
  gs_report_fields(json_pack("{sb sI sI si si ss ss sb sI s{sf sf sf sf sf}}", "finished", finished,
                             "batches", (json_int_t)report->batches, "computed",
                             (json_int_t)report->computed, "ranks", gs_world.ranks, "nodes",
                             gs_world.nodes, "device", on_gpu ? "cuda" : "cpu", "broadcast",
                             report->broadcast, "staged", report->staged, "bytes_written",
                             (json_int_t)report->bytes_written, "seconds", "read", seconds->read,
                             "broadcast", seconds->broadcast, "compute", seconds->compute, "write",
                             seconds->write, "total", seconds->total));
  const double *steps = report->steps;
  gs_report_fields(json_pack("{s{sf sf sf sf sf sf sf sf}}", "steps", "start", steps[GS_STEP_START],
                             "plan", steps[GS_STEP_PLAN], "check", steps[GS_STEP_CHECK], "place",
                             steps[GS_STEP_PLACE], "broadcast", steps[GS_STEP_BROADCAST], "open",
                             steps[GS_STEP_OPEN], "compute", steps[GS_STEP_COMPUTE], "finish",
                             steps[GS_STEP_FINISH]));
}

/* Names the stage that took longest. Computing and writing overlap, and the others do not. */
static const char *bottleneck(const gs_timings *seconds) {
  double stages = seconds->read + seconds->broadcast + fmax(seconds->compute, seconds->write);
  const struct {
    double seconds;
    const char *name;
  } causes[] = {{seconds->total - stages, "start-up"},
                {seconds->read, "reading"},
                {seconds->broadcast, "the broadcast"},
                {seconds->compute, "computing"},
                {seconds->write, "writing"}};
  size_t longest = 0;
  for (size_t c = 1; c < sizeof causes / sizeof *causes; c++)
    if (causes[c].seconds > causes[longest].seconds) longest = c;
  return causes[longest].name;
}

static void print_summary(const gs_job *job, const char *output, const gs_run_report *report,
                          bool finished) {
  const gs_timings *seconds = &report->seconds;
  if (report->computed > 0) {
    gs_print_summary("%" PRId64 " batches, %s, in %.2f s (%s/s) on %d rank%s; broadcast: %s",
                     report->computed, gs_bytes_text((double)report->bytes_written).text,
                     seconds->total,
                     gs_bytes_text((double)report->bytes_written / seconds->total).text,
                     gs_world.ranks, gs_world.ranks == 1 ? "" : "s", report->broadcast);
    gs_print_summary("bound by %s: read %.2f s, broadcast %.2f s, compute %.2f s, write %.2f s",
                     bottleneck(seconds), seconds->read, seconds->broadcast, seconds->compute,
                     seconds->write);
  }
  if (finished)
    gs_print_summary("%s is finished%s: %s", gs_shown(output).text,
                     report->computed == 0 && report->batches > 0 ? ", with nothing to compute"
                                                                  : "",
                     gs_datasets_text(job->datasets, job->dataset_count).text);
  else if (report->totals.batches > 0)
    gs_print_summary("stopped with %" PRId64 " of %" PRId64
                     " batches done; the same command continues",
                     report->totals.batches, report->batches);
  else
    gs_print_summary("stopped before any batch was computed; the same command continues");
}

/* Cuts --batches off at the end of the input, and drops it if it covers all, so that ranges of the
 * same batches make the same job. */
static void normalise_batches(gs_settings *settings, const gs_job *job) {
  if (!gs_setting(settings, "batches")->given) return;
  gs_value *batches = gs_settings_fill_in(settings, "batches");
  batches->range.stop = gs_min(batches->range.stop, job->batches);
  batches->present = batches->range.start != 0 || batches->range.stop != job->batches;
}

static gsyrk_status run_and_report(const gs_settings *settings, gs_job *job,
                                   const gs_run_options *options, gs_error *error) {
  gs_device_request request = gs_device_request_of(settings);
  gs_resources resources;
  gs_resources_open(&request, &resources);
  gs_run_report report;
  gsyrk_status status = gs_run(&resources, job, options, &report, error);
  gs_resources_close(&resources);
  if (status != GSYRK_OK && status != GS_STOPPED) return status;
  report_as_json(&report, resources.placement.config.device == GSYRK_CUDA, status == GSYRK_OK);
  gs_report_ledger(&report.totals, &options->record);
  print_summary(job, options->output, &report, status == GSYRK_OK);
  return status;
}

static gsyrk_status run_job(gs_settings *settings, gs_job *job, bool continues_only,
                            gs_error *error) {
  const gs_value *time_limit = gs_setting(settings, "time-limit");
  gs_run_options options = {.output = gs_setting(settings, "output")->text,
                            .batches = gs_batches_of(settings),
                            .time_limit = time_limit->given ? time_limit->number : INFINITY,
                            .force = gs_setting(settings, "force")->given,
                            .continues_only = continues_only};
  if (!options.output)
    return GS_FAIL(error, GSYRK_INVALID, "%s needs -o OUTPUT", settings->command);
  normalise_batches(settings, job);
  gsyrk_status status = gs_agree(gs_record_make(settings, &options.record, error), error);
  options.record.arithmetic = gs_type_name(job->arithmetic);
  if (status == GSYRK_OK) status = run_and_report(settings, job, &options, error);
  gs_record_free(&options.record);
  return status;
}

/* Continues an output that was begun under earlier conventions, if those read the inputs in another
 * way. GSYRK_INVALID means that nothing was done, and that the job is to run under the latest. */
static gsyrk_status continue_earlier_reading(const gs_operation *operation, gs_settings settings,
                                             gs_error *error) {
  const char *output = gs_setting(&settings, "output")->text;
  const gs_value *chosen = gs_setting(&settings, "conventions");
  if (!output || !chosen->present || chosen->given || gs_setting(&settings, "dry-run")->given)
    return GSYRK_INVALID;
  int64_t version = gs_output_conventions(output);
  if (version == GS_LATEST_CONVENTIONS) return GSYRK_INVALID;
  gs_settings_fill_in(&settings, "conventions")->integer = version;
  gs_job *job = NULL;
  gsyrk_status status = gs_agree(operation->open(&settings, &job, error), error);
  if (status == GSYRK_OK)
    status = gs_allreduce_max(job->inputs->files.conventions.skipped[0] != 0)
                 ? run_job(&settings, job, true, error)
                 : GSYRK_INVALID;
  if (job && !gs_workers_were_abandoned()) job->methods->close(job);
  return status;
}

gsyrk_status gs_job_command(gs_settings *settings, gs_error *error) {
  const gs_operation *operation = gs_operation_named(settings->command);
  gsyrk_status status = continue_earlier_reading(operation, *settings, error);
  if (status != GSYRK_INVALID) return status;
  const gs_value *ranks = gs_setting(settings, "ranks");
  gs_job *job = NULL;
  status = gs_agree(operation->open(settings, &job, error), error);
  if (status == GSYRK_OK && gs_setting(settings, "dry-run")->given)
    status = gs_dry_run(job, gs_batches_of(settings),
                        ranks->given ? ranks->integer : gs_world.ranks, error);
  else if (status == GSYRK_OK)
    status = run_job(settings, job, false, error);
  if (job && !gs_workers_were_abandoned()) job->methods->close(job);
  return status;
}
