/* The steps of a job: lock the output, plan the blocks, hash the inputs, load the operands, compute
 * the blocks that the output lacks, and give it its final name. */
#include "run/resume/runner.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "io/output/create.h"
#include "io/text.h"
#include "run/pass/partition.h"
#include "run/ranks/clock.h"
#include "run/ranks/messages.h"
#include "run/resume/conventions.h"
#include "run/resume/file_blocks.h"
#include "run/resume/input_changes.h"
#include "run/resume/job_output.h"
#include "run/resume/job_record.h"
#include "run/resume/output_check.h"

typedef struct runner {
  gs_job *job;
  const gs_run_options *options;
  gs_run_report *report;
  gs_resources *resources;
  gs_job_output output;
  gs_plan plan;
  gs_input_hashes hashes;
  gs_budget budget;
  gs_operands operands;
  double step_began;
} runner;

/* Adds the time since the previous step ended to this one's, and returns it. */
static double end_step(runner *run, gs_run_step step) {
  double seconds = gs_now() - run->step_began;
  run->report->steps[step] += seconds;
  run->step_began += seconds;
  return seconds;
}

static gsyrk_status check_names(runner *run, gs_error *error) {
  if (gs_world.rank != 0) return GSYRK_OK;
  gs_names *names = &run->output.names;
  const char *const paths[] = {names->finished, names->partial, names->draft, names->lock};
  for (size_t p = 0; p < sizeof paths / sizeof *paths; p++)
    GS_TRY(gs_file_set_check_output(&run->job->inputs->files, paths[p], error));
  return GSYRK_OK;
}

/* Compares the current file, if there is one, with all that is known of the job so far. */
static gsyrk_status compare_with_file(runner *run, gs_error *error) {
  gsyrk_status status = GSYRK_OK;
  if (run->output.reader)
    status = gs_record_compare(gs_reader_contents(run->output.reader), &run->options->record,
                               run->job, &run->hashes, error);
  if (status != GSYRK_OK)
    gs_error_set(error, "%s belongs to another job: %s", gs_shown(run->output.path).text,
                 error->text);
  return gs_agree(status, error);
}

static gsyrk_status plan_blocks(runner *run, gs_error *error) {
  gs_job_output *output = &run->output;
  gs_plan *plan = &run->plan;
  if (output->path) {
    GS_TRY(
        gs_plan_from_file(plan, output->reader ? gs_reader_contents(output->reader) : NULL, error));
    return gs_job_output_read_ledger(output, plan->done, plan->blocks, error);
  }
  gsyrk_status status = GSYRK_OK;
  if (gs_world.rank == 0)
    status = gs_output_check_space(&output->names, gs_plan_output_bytes(plan), error);
  GS_TRY(gs_agree(status, error));
  return gs_plan_cut(plan, error);
}

static bool all_blocks_are_marked(const runner *run) {
  return run->output.totals.blocks == run->plan.blocks;
}

static bool is_finished(const runner *run) {
  const gs_job_output *output = &run->output;
  return output->path == output->names.finished &&
         gs_job_output_is_complete(output, run->plan.blocks);
}

static void describe_inputs(const gs_job *job) {
  gs_input_notes notes;
  job->methods->describe(job, &notes);
  gs_say(GS_READING, "%s", notes.reading);
  for (int n = 0; n < notes.count; n++) gs_say(GS_NOTE, "%s", notes.lines[n]);
}

static gsyrk_status load_operands(runner *run, gs_error *error) {
  gs_placement *placement = &run->resources->placement;
  GS_TRY(gs_placement_decide(placement, error));
  end_step(run, GS_STEP_PLACE);
  if (is_finished(run)) {
    GS_TRY(gs_operands_hash(run->job, &run->operands, error));
  } else {
    GS_TRY(gs_budget_make(&run->plan, placement, &run->budget, error));
    GS_TRY(gs_operands_load(run->job, run->resources, run->budget.staged, &run->operands, error));
  }
  gs_input_hashes_set_operands(&run->hashes, &run->operands);
  end_step(run, GS_STEP_BROADCAST);
  return GSYRK_OK;
}

/* Plans the blocks, hashes the inputs and loads the operands, without changing any file. The
 * current file is compared with the job after each step, so that another job's is refused early. */
static gsyrk_status prepare(runner *run, gs_error *error) {
  gs_input_hashes_free(&run->hashes);
  gs_operands_free(&run->operands);
  GS_TRY(compare_with_file(run, error));
  GS_TRY(plan_blocks(run, error));
  end_step(run, GS_STEP_PLAN);
  GS_TRY(gs_hash_parts(&run->plan, run->output.path, &run->hashes, error));
  run->report->seconds.read += end_step(run, GS_STEP_CHECK);
  GS_TRY(compare_with_file(run, error));
  if (gs_world.rank == 0) describe_inputs(run->job);
  GS_TRY(load_operands(run, error));
  run->report->seconds.read += run->operands.read_seconds;
  run->report->seconds.broadcast += run->operands.broadcast_seconds;
  GS_TRY(gs_recheck_inputs(&run->plan, run->output.path, &run->hashes, &(bool){false}, error));
  return compare_with_file(run, error);
}

/* Tries OUTPUT, then OUTPUT.partial, and else prepares a new file. */
static gsyrk_status find_output_to_continue(runner *run, gs_error *error) {
  gs_job_output *output = &run->output;
  const char *const paths[] = {output->names.finished, output->names.partial};
  for (size_t p = 0; p < sizeof paths / sizeof *paths; p++) {
    gsyrk_status status = gs_job_output_open(output, paths[p], error);
    if (!output->path) continue;
    if (status == GSYRK_OK) status = prepare(run, error);
    if (status != GS_OTHER_JOB && status != GS_IS_MODEL) return status;
    if (!run->options->force)
      return GS_FAIL(error, GSYRK_INVALID, "%s. Choose another output, or replace it with --force",
                     error->text);
  }
  if (run->options->continues_only)
    return GS_FAIL(error, GSYRK_INVALID, "there is no output of this job to continue");
  GS_TRY(gs_job_output_open(output, NULL, error));
  return prepare(run, error);
}

static gsyrk_status create_file(runner *run, gs_contents contents, gs_error *error) {
  if (gs_world.rank != 0) return GSYRK_OK;
  char *inputs = gs_record_inputs(run->job, &run->hashes);
  if (!inputs) return GS_FAIL(error, GSYRK_NO_MEMORY, "out of memory");
  contents.record.inputs = inputs;
  contents.extras = run->job->extras;
  run->output.identity = gs_contents_checksum(&contents);
  gsyrk_status status = gs_output_create(&run->output.names, &contents, error);
  free(inputs);
  return status;
}

/* Leaves this job's file at OUTPUT.partial, and nothing at OUTPUT. */
static gsyrk_status make_partial(runner *run, const gs_contents *contents, gs_error *error) {
  gs_job_output *output = &run->output;
  bool root = gs_world.rank == 0;
  if (!output->path) {
    output->path = output->names.partial;
    return gs_agree(create_file(run, *contents, error), error);
  }
  gs_say(GS_NOTE, "continuing %s, which has %" PRId64 " of %" PRId64 " batches",
         gs_shown(output->path).text, output->totals.batches, gs_plan_batches(&run->plan));
  const char *other =
      output->path == output->names.partial ? output->names.finished : output->names.partial;
  GS_TRY(gs_agree(root && run->options->force ? gs_remove(other, error) : GSYRK_OK, error));
  GS_TRY(gs_job_output_rename(output, output->names.partial, error));
  return gs_check_before_continuing(output, &run->plan, run->options->time_limit, error);
}

static gsyrk_status run_pass(void *state, gs_writer *writer, gs_error *error) {
  runner *run = state;
  gs_file_source inputs = {&run->plan, &run->hashes};
  gs_file_sink output = {writer, &run->resources->placement};
  gs_pass pass = {.resources = run->resources,
                  .plan = &run->plan,
                  .budget = &run->budget,
                  .operands = run->operands.arrays,
                  .steals = gs_world.ranks > 1 && !run->job->regrouping,
                  .source = gs_source_from_files(&inputs),
                  .sink = gs_sink_to_file(&output),
                  .time_limit = run->options->time_limit};
  GS_TRY(gs_partition_mine(&run->plan, run->plan.done, &pass.blocks, error));
  gs_plan_expect(&run->plan, pass.blocks);
  end_step(run, GS_STEP_OPEN);
  gsyrk_status status = gs_pipeline_run(&pass, &run->report->seconds, error);
  end_step(run, GS_STEP_COMPUTE);
  run->report->computed += gs_writer_marked(writer);
  return status;
}

static gsyrk_status write_output(runner *run, gs_error *error) {
  gs_job_output *output = &run->output;
  if (is_finished(run)) {
    gs_say(GS_NOTE, "the results in %s were not read again; `gsyrk verify` checks them for damage",
           gs_shown(output->path).text);
    return GSYRK_OK;
  }
  gs_contents contents = {.record = run->options->record,
                          .dataset_count = run->job->dataset_count,
                          .blocks = run->plan.blocks,
                          .firsts = run->plan.firsts};
  memcpy(contents.datasets, run->job->datasets, sizeof contents.datasets);
  GS_TRY(make_partial(run, &contents, error));
  gsyrk_status status = GSYRK_OK;
  for (bool resume = true; resume;) { /* a touch of an input file interrupts the pass */
    status = gs_job_output_write(output, &contents, run_pass, run, error);
    if (status != GSYRK_OK && status != GS_STOPPED) return status;
    /* The ledger in the file decides whether the job is done, and not what the ranks remember. */
    GS_TRY(gs_job_output_read_ledger(output, run->plan.done, run->plan.blocks, error));
    if (!all_blocks_are_marked(run) && gs_allreduce_max(gs_now() >= run->options->time_limit))
      return GS_STOPPED;
    GS_TRY(gs_recheck_inputs(&run->plan, output->path, &run->hashes, &resume, error));
  }
  if (all_blocks_are_marked(run)) {
    GS_TRY(gs_check_before_finishing(output, &run->plan, error));
    return gs_job_output_rename(output, output->names.finished, error);
  }
  if (status == GS_STOPPED) return GS_STOPPED;
  return GS_FAIL(error, GSYRK_FAILED,
                 "%s lacks blocks that were written; do all ranks see the same file system?",
                 gs_shown(output->path).text);
}

static gsyrk_status run_steps(runner *run, gs_error *error) {
  GS_TRY(gs_job_output_name(&run->output, run->options->output, error));
  GS_TRY(gs_agree(check_names(run, error), error));
  end_step(run, GS_STEP_START);
  GS_TRY(gs_plan_begin(run->job, run->options->batches, &run->plan, error));
  GS_TRY(gs_job_output_lock(&run->output, error));
  GS_TRY(find_output_to_continue(run, error));
  gs_warn_of_skipped_conventions(run->job);
  gs_note_possible_na(run->job);
  gsyrk_status status = write_output(run, error);
  if (status == GSYRK_OK || status == GS_STOPPED)
    gs_note_possible_na(run->job); /* in streamed parts */
  /* GSYRK_INVALID would promise that nothing was written, so every failure becomes GSYRK_FAILED. */
  return status == GSYRK_OK || status == GS_STOPPED ? status : GSYRK_FAILED;
}

static void complete_report(const runner *run, gs_run_report *report) {
  report->batches = gs_plan_batches(&run->plan);
  report->totals = run->output.totals;
  report->broadcast = run->operands.broadcast ? run->operands.broadcast : "none";
  report->staged = run->budget.staged;
  report->seconds.total = gs_now();
  gs_allreduce(&report->seconds, sizeof report->seconds / sizeof(double), MPI_DOUBLE, MPI_MAX);
  gs_allreduce(&report->computed, 1, MPI_INT64_T, MPI_SUM);
  report->bytes_written =
      report->computed * gs_result_bytes(run->job->datasets, run->job->dataset_count);
}

gsyrk_status gs_run(gs_resources *resources, gs_job *job, const gs_run_options *options,
                    gs_run_report *report, gs_error *error) {
  *report = (gs_run_report){0};
  runner run = {.resources = resources, .job = job, .options = options, .report = report};
  gsyrk_status status = run_steps(&run, error);
  gs_operands_free(&run.operands);
  end_step(&run, GS_STEP_FINISH);
  complete_report(&run, report);
  gs_job_output_close(&run.output);
  gs_input_hashes_free(&run.hashes);
  gs_plan_free(&run.plan);
  return status;
}
