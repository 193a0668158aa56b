/* gsyrk gram: writes each batch's G, and with --rhs its b too. */
#include "core/backend.h"
#include "ops/lists.h"
#include "ops/operation.h"
#include "ops/warnings.h"

static const gs_option options[] = {
    {"packed", GS_SETS_RESULT, GS_FLAG, .value_to = GS_FIELD(gs_gram_input_options, problem.packed),
     .help = "one triangle, in the order of numpy.tril_indices"},
    {GS_ALSO_OPTION("", "")},
    {0},
};

static gsyrk_status add_outputs(gs_list_job *lists, const gsyrk_problem *p, gs_error *error) {
  (void)error;
  gs_job *job = &lists->job;
  int64_t side = gs_side(p);
  gs_job_add_dataset(job, p->packed ? (gs_dataset){"gram", p->out_type, 2, {0, gs_triangle(side)}}
                                    : (gs_dataset){"gram", p->out_type, 3, {0, side, side}});
  if (lists->has_rhs) gs_job_add_dataset(job, (gs_dataset){"rhs", p->out_type, 2, {0, p->dim}});
  job->cpu_thread_scratch = gs_cpu_gram_scratch_bytes(p);
  return GSYRK_OK;
}

static gsyrk_status compute(const gs_list_job *lists, gsyrk_context *context,
                            const gsyrk_problem *problem, const gs_call *call) {
  return gsyrk_gram(context, problem, gs_job_result(&lists->job, call->results, "gram"),
                    gs_job_result(&lists->job, call->results, "rhs"));
}

static gsyrk_status open_job(gs_settings *settings, gs_job **job, gs_error *error) {
  static const gs_list_variant gram = {GSYRK_MAX_GRAM_SIDE, .add_outputs = add_outputs,
                                       .compute = compute, .check = gs_check_gram};
  return gs_lists_open(settings, &gram, job, error);
}

const gs_operation gs_gram_operation = {
    .name = "gram",
    .help = "Write the Gram matrix of each list of vectors.",
    .options = {gs_list_options, options, gs_out_type_option},
    .open = open_job,
    .check_sample = gs_lists_check_sample,
    .warn_of_failures = gs_warn_of_gram,
};
