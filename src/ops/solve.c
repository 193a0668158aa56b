/* gsyrk solve: writes the solution of each batch's G x = b, and a flag where there is none. */
#include "core/backend.h"
#include "ops/lists.h"
#include "ops/operation.h"
#include "ops/warnings.h"

static const gs_option options[] = {
    {GS_ALSO_OPTION(",logdet,inverse", ", log det G, G^-1")},
    {0},
};

enum { ALSO_LOGDET = GS_ALSO_OWN, ALSO_INVERSE = 2 * GS_ALSO_OWN };

static gsyrk_status read_options(gs_list_job *lists, gs_settings *settings, gs_error *error) {
  (void)settings;
  if (lists->has_rhs) return GSYRK_OK;
  return GS_FAIL(error, GSYRK_INVALID,
                 "solve needs --rhs: a number, or an array shaped like the indices; or for least "
                 "squares --response, with a value for each vector");
}

static gsyrk_status add_outputs(gs_list_job *lists, const gsyrk_problem *p, gs_error *error) {
  (void)error;
  gs_job *job = &lists->job;
  int64_t side = gs_side(p), further_systems = p->responses - 1;
  gs_lists_add_rows(lists, "solution", GS_RESPONSE);
  gs_job_add_dataset(job, (gs_dataset){"info", GSYRK_I32, 1, {0}});
  if (lists->also & ALSO_LOGDET)
    gs_job_add_dataset(job, (gs_dataset){"logdet", p->out_type, 1, {0}});
  if (lists->also & ALSO_INVERSE) {
    gs_job_add_dataset(job, (gs_dataset){"inverse", p->out_type, 3, {0, side, side}});
    further_systems += side;
  }
  job->batch_flops = (double)(side * side) * ((double)side / 3 + (double)further_systems);
  job->large_blocks = true;
  job->extra_device_scratch = gs_lists_solve_scratch(lists, 1);
  job->cpu_thread_scratch = gs_cpu_solve_scratch_bytes(p);
  return GSYRK_OK;
}

static gsyrk_status compute(const gs_list_job *lists, gsyrk_context *context,
                            const gsyrk_problem *problem, const gs_call *call) {
  const gs_job *job = &lists->job;
  gsyrk_solve_results results = {.size = sizeof results,
                                 .solution = gs_job_result(job, call->results, "solution"),
                                 .info = gs_job_result(job, call->results, "info"),
                                 .logdet = gs_job_result(job, call->results, "logdet"),
                                 .inverse = gs_job_result(job, call->results, "inverse")};
  return gsyrk_solve_into(context, problem, &results);
}

static gsyrk_status open_job(gs_settings *settings, gs_job **job, gs_error *error) {
  static const gs_list_variant solve = {GSYRK_MAX_SOLVE_SIDE, .read_options = read_options,
                                        .add_outputs = add_outputs, .compute = compute,
                                        .check = gs_check_solve};
  return gs_lists_open(settings, &solve, job, error);
}

const gs_operation gs_solve_operation = {
    .name = "solve",
    .help = "Solve G x = b with the Gram matrix of each list.",
    .options = {gs_list_options, gs_response_option, options, gs_out_type_option},
    .open = open_job,
    .check_sample = gs_lists_check_sample,
    .warn_of_failures = gs_warn_of_solve,
};
