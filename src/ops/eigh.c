/* gsyrk eigh: writes the eigenvalues of each batch's G, and its eigenvectors, a power or a
 * solution. */
#include <inttypes.h>

#include "core/backend.h"
#include "core/eigenvectors.h"
#include "io/output/names.h"
#include "ops/lists.h"
#include "ops/operation.h"
#include "ops/warnings.h"

enum { SCRATCH_MATRICES = 4 }; /* that a GPU may need however little room it is given */

static bool is_vector_choice(const char *text) {
  return gs_vector_choice_parse(text, &(gs_vector_choice){0});
}

static const gs_option options[] = {
    {"vectors", GS_SETS_RESULT, GS_TEXT, GS_VECTOR_CHOICES, .accepts = is_vector_choice,
     .help = "which eigenvectors [all; none with --power]"},
    {"order", GS_SETS_RESULT, GS_CHOICE, "row|column",
     .help = "/vectors is [L, s, R], or [L, R, s] [row; column for .mat]"},
    {"power", GS_SETS_RESULT, GS_NUMBER, "P", .help = "also write /power, G to this power"},
    {"apply", GS_READS_INPUT, GS_NAME, "ARRAY",
     .array_to = GS_FIELD(gs_gram_input_options, arrays[GS_APPLY]),
     .help = "X, [L, q, s] or [L, s]: /power is X times that power"},
    {GS_ALSO_OPTION("", "")},
    {0},
};

typedef struct eigh_job {
  gs_list_job lists;
  gs_vector_choice vectors;
  bool has_power, in_column_order;
  gsyrk_eigh_results wanted; /* with no pointer set */
} eigh_job;

/* The record does not name the output, so it must state an order that follows from that name. */
static void fill_in_order(gs_settings *settings) {
  const char *output = gs_setting(settings, "output")->text;
  gs_value *order = gs_settings_fill_in(settings, "order");
  if (order->given) return;
  bool for_matlab = output && gs_is_matlab_name(output);
  order->given = for_matlab; /* which puts it among the recorded arguments */
  order->integer = for_matlab ? GSYRK_COLUMN_MAJOR : GSYRK_ROW_MAJOR;
  order->text = for_matlab ? "column" : "row";
}

static gsyrk_status read_options(gs_list_job *lists, gs_settings *settings, gs_error *error) {
  eigh_job *eigh = (eigh_job *)lists;
  eigh->has_power = gs_setting(settings, "power")->given;
  eigh->wanted.exponent = gs_setting(settings, "power")->number;
  if (gs_setting(settings, "apply")->given && !eigh->has_power)
    return GS_FAIL(error, GSYRK_INVALID,
                   "--apply needs --power P: it writes X times G to the power P");
  gs_value *vectors = gs_settings_fill_in(settings, "vectors");
  if (!vectors->given) vectors->text = eigh->has_power ? "none" : "all";
  gs_vector_choice_parse(vectors->text, &eigh->vectors);
  fill_in_order(settings);
  eigh->in_column_order = gs_setting(settings, "order")->integer == GSYRK_COLUMN_MAJOR;
  return GSYRK_OK;
}

static gsyrk_status rearrange(const gs_job *job, const gs_call *call, gs_error *error) {
  const eigh_job *eigh = (const eigh_job *)job;
  const gsyrk_problem *p = gs_gram_input_problem(eigh->lists.input);
  if (gs_vectors_to_column_order(gs_job_result(job, call->results, "vectors"), p->out_type,
                                 call->batches, gs_side(p), eigh->wanted.vector_count))
    return GSYRK_OK;
  return GS_FAIL(error, GSYRK_NO_MEMORY, "out of memory");
}

static gsyrk_status add_vectors(eigh_job *eigh, const gsyrk_problem *p, gs_error *error) {
  int64_t side = gs_side(p);
  if (!gs_vector_choice_apply(eigh->vectors, side, &eigh->wanted))
    return GS_FAIL(error, GSYRK_INVALID,
                   "--vectors asks for %" PRId64
                   " eigenvectors, but the matrices have side %" PRId64
                   "; give a smaller R, or all",
                   eigh->vectors.count, side);
  if (eigh->vectors.which == GS_NO_VECTORS) return GSYRK_OK;
  int64_t count = eigh->wanted.vector_count;
  gs_job *job = &eigh->lists.job;
  gs_job_add_dataset(job, eigh->in_column_order
                              ? (gs_dataset){"vectors", p->out_type, 3, {0, count, side}}
                              : (gs_dataset){"vectors", p->out_type, 3, {0, side, count}});
  if (eigh->in_column_order) job->rearrange = rearrange;
  return GSYRK_OK;
}

static gsyrk_status add_outputs(gs_list_job *lists, const gsyrk_problem *p, gs_error *error) {
  eigh_job *eigh = (eigh_job *)lists;
  gs_job *job = &lists->job;
  int64_t side = gs_side(p);
  eigh->wanted.apply_rows = gs_gram_input_sets(lists->input, GS_APPLY).count;
  gs_job_add_dataset(job, (gs_dataset){"values", p->out_type, 2, {0, side}});
  GS_TRY(add_vectors(eigh, p, error));
  gs_job_add_dataset(job, (gs_dataset){"info", GSYRK_I32, 1, {0}});
  if (job->parts[GS_APPLY].array)
    gs_lists_add_rows(lists, "power", GS_APPLY);
  else if (eigh->has_power)
    gs_job_add_dataset(job, (gs_dataset){"power", p->out_type, 3, {0, side, side}});
  if (lists->has_rhs) gs_lists_add_rows(lists, "solution", GS_RESPONSE);
  job->batch_flops = (double)(side * side * (side + p->responses + eigh->wanted.apply_rows));
  job->large_blocks = true;
  job->extra_device_scratch =
      gs_lists_solve_scratch(lists, SCRATCH_MATRICES) + gs_eigh_extra_bytes(gs_side(p));
  job->cpu_thread_scratch = gs_cpu_eigh_scratch_bytes(p);
  return GSYRK_OK;
}

static gsyrk_eigh_results results_of(const gs_job *job, const gsyrk_problem *p,
                                     const gs_call *call) {
  gsyrk_eigh_results r = ((const eigh_job *)job)->wanted;
  r.size = sizeof r;
  r.values = gs_job_result(job, call->results, "values");
  r.vectors = gs_job_result(job, call->results, "vectors");
  r.info = gs_job_result(job, call->results, "info");
  r.power = gs_job_result(job, call->results, "power");
  r.solution = gs_job_result(job, call->results, "solution");
  if (job->parts[GS_APPLY].array)
    r.apply = gs_element_at((const char *)call->inputs + call->block->start[GS_APPLY],
                            call->first * r.apply_rows * gs_side(p), gs_real_type(p));
  return r;
}

static gsyrk_status compute(const gs_list_job *lists, gsyrk_context *context,
                            const gsyrk_problem *problem, const gs_call *call) {
  gsyrk_eigh_results results = results_of(&lists->job, problem, call);
  return gsyrk_eigh(context, problem, &results);
}

static gsyrk_status check(gs_reference *batch, gs_outcome *outcome, gs_error *error) {
  const gs_job *job = batch->sample->job;
  gsyrk_eigh_results results = results_of(job, &batch->p, &batch->sample->call);
  return gs_check_eigh(batch, &results, ((const eigh_job *)job)->in_column_order, outcome, error);
}

static gsyrk_status open_job(gs_settings *settings, gs_job **job, gs_error *error) {
  static const gs_list_variant eigh = {GSYRK_MAX_EIGH_SIDE, sizeof(eigh_job), read_options,
                                       add_outputs,         compute,          check};
  return gs_lists_open(settings, &eigh, job, error);
}

const gs_operation gs_eigh_operation = {
    .name = "eigh",
    .help = "Write the eigenvalues and eigenvectors, or a power, of each list's Gram matrix.",
    .options = {gs_list_options, gs_response_option, options, gs_out_type_option},
    .open = open_job,
    .check_sample = gs_lists_check_sample,
    .warn_of_failures = gs_warn_of_eigh,
};
