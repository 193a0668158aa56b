/* gsyrk solve: writes the solution of each batch's G x = b, and a flag where there is none. */
#include <inttypes.h>
#include <jansson.h>
#include <string.h>

#include "core/backend.h"
#include "ops/lists.h"
#include "ops/operation.h"
#include "run/ranks/messages.h"
#include "verify/checks.h"

static void add_outputs(gs_job *job, const gsyrk_problem *p) {
  int64_t side = gs_side(p);
  gs_job_add_dataset(job, (gs_dataset){"solution", p->out_type, 2, {0, side}});
  gs_job_add_dataset(job, (gs_dataset){"info", GSYRK_I32, 1, {0}});
  job->batch_flops = (double)(side * side * side) / 3;
  job->large_blocks = true;
  job->extra_device_scratch = GS_DEVICE_SCRATCH_BYTES + side * side * gs_type_size(gs_real_type(p));
  if (gs_lists_have_base(job)) job->extra_device_scratch += gs_transformed_source_bytes(p);
  job->cpu_thread_scratch = gs_cpu_solve_scratch_bytes(p);
}

static gsyrk_status compute(const gs_job *job, gsyrk_context *context, const gs_call *call) {
  gsyrk_problem problem = gs_lists_problem(job, call);
  return gsyrk_solve(context, &problem, call->results[0], call->results[1]);
}

static gsyrk_status open_job(gs_settings *settings, gs_job **job, gs_error *error) {
  static const gs_list_variant solve = {GSYRK_MAX_SOLVE_SIDE, add_outputs, compute};
  if (!gs_setting(settings, "rhs")->given)
    return GS_FAIL(error, GSYRK_INVALID,
                   "solve needs --rhs: a number, or an array shaped like the indices");
  return gs_lists_open(settings, &solve, job, error);
}

static gsyrk_status check_sample(gs_sample *sample, gs_outcome *outcome, gs_error *error) {
  gsyrk_problem problem = gs_lists_problem(sample->job, &sample->call);
  return gs_check_solve(sample, &problem, outcome, error);
}

#define FLAGGED "/info is not 0 there, and the solution is NaN"

static const char *batches_are(int64_t count) { return count == 1 ? "batch is" : "batches are"; }

/* What to do about matrices that are not positive definite. */
static gs_error ridge_advice(const gs_record *record) {
  static const char *const names[] = {"ridge", "ridge-trace"};
  gs_error advice = {""};
  json_t *options = json_loads(record->options, 0, NULL);
  bool f32 = record->arithmetic && strcmp(record->arithmetic, "f32") == 0;
  for (size_t n = 0; f32 && n < sizeof names / sizeof *names; n++) {
    double value = json_number_value(json_object_get(options, names[n]));
    if (value != 0 && (float)value == 0)
      gs_error_set(&advice, "%s--%s %g rounds to 0 in f32; ", advice.text, names[n], value);
  }
  json_decref(options);
  gs_error_set(&advice, "%s%s", advice.text,
               advice.text[0] ? "give a larger value, or --out-type f64 for f64 arithmetic"
                              : "see --ridge");
  return advice;
}

static void warn_of_failures(const gs_ledger_totals *totals, const gs_record *record) {
  const gs_warnings *found = &totals->warnings;
  if (found->nonfinite)
    gs_say(GS_WARNING,
           "%" PRId64 " %s not finite: " FLAGGED ". An input holds NaN or Inf, or the arithmetic "
           "overflowed",
           found->nonfinite, batches_are(found->nonfinite));
  int64_t rest = found->failed - found->nonfinite - found->undefined_means;
  if (rest <= 0) return;
  if (totals->format == 1)
    gs_say(GS_WARNING,
           "%" PRId64 " %s not positive definite, or not finite: " FLAGGED ". A file of format 1 "
           "does not record which: look for NaN or Inf in the inputs, and else %s",
           rest, batches_are(rest), ridge_advice(record).text);
  else
    gs_say(GS_WARNING, "%" PRId64 " %s not positive definite: " FLAGGED "; %s", rest,
           batches_are(rest), ridge_advice(record).text);
}

const gs_operation gs_solve_operation = {
    .name = "solve",
    .help = "Solve G x = b with the Gram matrix of each list.",
    .options = {gs_list_options, gs_out_type_option},
    .open = open_job,
    .check_sample = check_sample,
    .warn_of_failures = warn_of_failures,
};
