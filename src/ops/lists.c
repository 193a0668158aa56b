/* The options and the job methods that gram, solve and eigh share, as all read lists of vectors. */
#include "ops/lists.h"

#include <stdlib.h>
#include <string.h>

#include "core/descriptor.h"
#include "core/rules.h"
#include "io/problem/limits.h"
#include "kernels/problem.h"

#define FIELD(member) GS_FIELD(gs_gram_input_options, member)

const gs_option gs_list_options[] = {
    {"source", GS_READS_INPUT, GS_NAME, "ARRAY", .default_text = "source",
     .array_to = FIELD(arrays[GS_SOURCE]), .help = "[K, M]: K vectors of length M",
     .heading = GS_INPUT_HEADING},
    {"dim", GS_SETS_RESULT, GS_INTEGER, "M", .min = 1, .max = INT64_MAX, .value_to = FIELD(dim),
     .help = "use only the first M values of each vector"},
    {"indices", GS_READS_INPUT, GS_NAME, "ARRAY", .default_text = "indices",
     .array_to = FIELD(arrays[GS_INDICES]),
     .help = "[L, n], 1-D with --offsets, or a sparse matrix"},
    {"offsets", GS_READS_INPUT, GS_NAME, "ARRAY", .array_to = FIELD(arrays[GS_OFFSETS]),
     .help = "[L+1]: batch l is indices[offsets[l]:offsets[l+1]]"},
    {GS_INDEX_BASE_OPTION, .value_to = FIELD(index_base), .given_to = FIELD(has_index_base)},
    {"pad", GS_READS_INPUT, GS_INTEGER, "VALUE", .default_text = "-1", .min = INT64_MIN,
     .max = INT64_MAX, .value_to = FIELD(pad), .given_to = FIELD(has_pad),
     .help = "the stored index that means \"no entry\""},
    {GS_CONVENTIONS_OPTION, .value_to = FIELD(conventions)},

    {"form", GS_SETS_RESULT, GS_CHOICE, "outer|inner", .default_text = "outer",
     .value_to = FIELD(problem.form), .help = "A A' (M by M), or A' A (n by n)",
     .heading = "Result (G = sum(w x x') / d + B + (ridge + tau trace) I)"},
    {"weights", GS_READS_INPUT, GS_NAME, "NUMBER|ARRAY", .array_to = FIELD(arrays[GS_WEIGHTS]),
     .help = "w, shaped like the indices, of any sign; outer only"},
    {"center", GS_SETS_RESULT, GS_CHOICE, "0|mean|ARRAY", .default_text = "0",
     .value_to = FIELD(problem.centering), .array_to = FIELD(arrays[GS_CENTERS]),
     .help = "subtract the batch's mean, or its row of [L, M]"},
    {"divide", GS_SETS_RESULT, GS_CHOICE, "1|n|n-1|sum|sum-1", .default_text = "1",
     .value_to = FIELD(problem.divisor),
     .help = "d, from the batch's count of entries, or its sum of w"},
    {"base", GS_READS_INPUT, GS_NAME, "0|ARRAY", .array_to = FIELD(arrays[GS_BASE]),
     .help = "B, symmetric [M, M]; outer only"},
    {"ridge", GS_SETS_RESULT, GS_NUMBER, "NUMBER|ARRAY", .default_text = "0",
     .value_to = FIELD(problem.ridge), .array_to = FIELD(arrays[GS_RIDGES]),
     .help = "added to the diagonal: one value, or [L]"},
    {"ridge-trace", GS_SETS_RESULT, GS_NUMBER, "NUMBER", .default_text = "0",
     .value_to = FIELD(problem.ridge_trace), .help = "tau: a ridge in proportion to the trace"},
    {"rhs", GS_SETS_RESULT, GS_NUMBER, "NUMBER|ARRAY", .value_to = FIELD(problem.rhs_value),
     .array_to = FIELD(arrays[GS_RHS]),
     .help = "r, like the indices: b = sum(r x), without w or d; r if inner"},
    {0},
};

const gs_option gs_response_option[] = {
    {"response", GS_READS_INPUT, GS_NAME, "ARRAY", .array_to = FIELD(arrays[GS_RESPONSE]),
     .help = "y, [K] or [K, q], for least squares: b = sum(w y x) / d"},
    {0},
};

_Static_assert((int)GS_GRAM_ROLES <= (int)GS_MAX_PARTS, "the roles number the parts");

static gs_gram_input *input_of(const gs_job *job) { return ((const gs_list_job *)job)->input; }

static const void *operand_data(const gs_job *job, const gs_call *call, gs_gram_role role) {
  int operand = gs_job_operand(job, role);
  return operand < 0 ? NULL : call->operands[operand].data;
}

static gsyrk_problem problem_of(const gs_job *job, const gs_call *call) {
  gsyrk_problem whole = gs_gram_input_block_problem(input_of(job), call->block, call->inputs);
  gsyrk_problem p = gs_problem_slice(whole, call->first, call->batches);
  p.source = call->operands[GS_SOURCE].data;
  p.vectors = call->operands[GS_SOURCE].count;
  p.source_stride = call->operands[GS_SOURCE].stride;
  p.base = operand_data(job, call, GS_BASE);
  p.response = operand_data(job, call, GS_RESPONSE);
  return p;
}

static gsyrk_status compute(const gs_job *job, gsyrk_context *context, const gs_call *call) {
  const gs_list_job *lists = (const gs_list_job *)job;
  gsyrk_problem problem = problem_of(job, call);
  GS_TRY(lists->variant->compute(lists, context, &problem, call));
  return gsyrk_mean(context, &problem, gs_job_result(job, call->results, "mean"),
                    gs_job_result(job, call->results, "count"));
}

gsyrk_status gs_lists_check_sample(gs_sample *sample, gs_outcome *outcome, gs_error *error) {
  gsyrk_problem problem = problem_of(sample->job, &sample->call);
  return gs_check_list(sample, &problem, ((gs_list_job *)sample->job)->variant->check, outcome,
                       error);
}

void gs_lists_add_rows(gs_list_job *lists, const char *name, gs_gram_role role) {
  const gsyrk_problem *p = gs_gram_input_problem(lists->input);
  gs_gram_sets sets = gs_gram_input_sets(lists->input, role);
  gs_job_add_dataset(&lists->job,
                     sets.has_axis ? (gs_dataset){name, p->out_type, 3, {0, sets.count, gs_side(p)}}
                                   : (gs_dataset){name, p->out_type, 2, {0, gs_side(p)}});
}

int64_t gs_lists_solve_scratch(const gs_list_job *lists, int matrices) {
  const gsyrk_problem *p = gs_gram_input_problem(lists->input);
  bool may_transform = lists->has_rhs && gs_gram_input_array(lists->input, GS_BASE);
  return GS_DEVICE_SCRATCH_BYTES + (may_transform ? gs_transformed_source_bytes(p) : 0) +
         matrices * gs_side(p) * gs_side(p) * gs_type_size(gs_real_type(p));
}

/* Sets all that depends on the length of the lists. */
static gsyrk_status set_shapes(gs_job *job, gs_error *error) {
  gs_list_job *lists = (gs_list_job *)job;
  const gsyrk_problem *p = gs_gram_input_problem(lists->input);
  job->length = p->length;
  job->entry_flops = (double)p->dim * (double)(gs_side(p) + p->responses - 1);
  job->dataset_count = 0;
  GS_TRY(lists->variant->add_outputs(lists, p, error));
  if (lists->also & GS_ALSO_MEAN)
    gs_job_add_dataset(job, (gs_dataset){"mean", p->out_type, 2, {0, p->dim}});
  if (lists->also & GS_ALSO_COUNT)
    gs_job_add_dataset(job, (gs_dataset){"count", GSYRK_I64, 1, {0}});
  return gs_check_output_bytes(job->inputs->arrays[GS_INDICES].name.label, p->batches,
                               gs_result_bytes(job->datasets, job->dataset_count), error);
}

static gsyrk_status read_offsets(gs_job *job, int64_t first, int64_t batches, int64_t *offsets,
                                 gs_error *error) {
  return gs_gram_input_read_offsets(input_of(job), first, batches, offsets, error);
}

static gsyrk_status set_longest(gs_job *job, int64_t longest, gs_error *error) {
  GS_TRY(gs_gram_input_set_longest(input_of(job), longest, error));
  return set_shapes(job, error);
}

static gsyrk_status read_operand(gs_job *job, int operand, int64_t first, int64_t rows,
                                 void *values, int64_t stride, gs_error *error) {
  gs_gram_input *input = input_of(job);
  switch (job->operands[operand].role) {
  case GS_BASE: return gs_gram_input_read_base(input, values, error);
  case GS_RESPONSE: return gs_gram_input_read_rows(input, GS_RESPONSE, first, rows, values, error);
  default: return gs_gram_input_read_source(input, first, rows, values, stride, error);
  }
}

static void lay_out(const gs_job *job, gs_block *block) {
  gs_gram_input_lay_out(input_of(job), block);
}

static gsyrk_status read_block(gs_job *job, const gs_block *block, gs_read_purpose purpose,
                               void *inputs, gs_error *error) {
  gs_index_counts unused = {0};
  gs_index_counts *counts = purpose == GS_READ_TO_CHECK ? job->index_counts : &unused;
  GS_TRY(gs_gram_input_read_block(input_of(job), block, inputs, counts, error));
  if (purpose == GS_READ_TO_CHECK || !job->parts[GS_APPLY].array) return GSYRK_OK;
  return gs_gram_input_read_rows(input_of(job), GS_APPLY, block->first, block->batches,
                                 (char *)inputs + block->start[GS_APPLY], error);
}

static void describe(const gs_job *job, gs_input_notes *notes) {
  gs_gram_input_describe(input_of(job), job->index_counts, notes);
}

static void close_job(gs_job *job) {
  gs_gram_input_close(input_of(job));
  free(job);
}

static const gs_job_methods methods = {.read_offsets = read_offsets,
                                       .set_longest = set_longest,
                                       .read_operand = read_operand,
                                       .lay_out = lay_out,
                                       .read_block = read_block,
                                       .describe = describe,
                                       .close = close_job};

/* Appends an operand, if the job has its array. Rows that the lists pick are read in pieces. */
static void add_operand(gs_job *job, gs_gram_role role, gs_operand operand) {
  operand.name = gs_gram_role_name(role);
  operand.role = role;
  operand.array = gs_gram_input_array(input_of(job), role);
  if (!operand.array) return;
  operand.rows_per_read =
      operand.index_part == GS_NO_PART
          ? operand.rows
          : gs_gram_input_rows_per_read(input_of(job), role, GS_OPERAND_READ_BYTES);
  job->operands[job->operand_count++] = operand;
}

static void list_inputs(gs_job *job, gs_gram_input *input) {
  const gsyrk_problem *p = gs_gram_input_problem(input);
  gsyrk_type real = gs_real_type(p);
  job->inputs = gs_gram_input_arrays(input);
  job->regrouping = gs_gram_input_regrouping(input);
  job->arithmetic = real;
  job->batches = p->batches;
  add_operand(
      job, GS_SOURCE,
      (gs_operand){
          .type = p->source_type, .rows = p->vectors, .columns = p->dim, .index_part = GS_INDICES});
  add_operand(
      job, GS_BASE,
      (gs_operand){.type = real, .rows = p->dim, .columns = p->dim, .index_part = GS_NO_PART});
  add_operand(job, GS_RESPONSE,
              (gs_operand){.type = real,
                           .rows = p->vectors,
                           .columns = p->responses,
                           .index_part = GS_INDICES,
                           .unpadded = true});
  for (gs_gram_role role = GS_OFFSETS; role < GS_GRAM_ROLES; role++)
    job->parts[role] =
        (gs_job_part){gs_gram_role_name(role), gs_gram_input_array(input, role), real, false};
  job->parts[GS_OFFSETS].type = GSYRK_I64;
  job->parts[GS_INDICES].type = p->index_type;
  job->parts[GS_CENTERS].type = p->center_type;
  job->parts[GS_APPLY].streamed = job->parts[GS_APPLY].array != NULL;
  job->offsets = job->parts[GS_OFFSETS].array ? GS_OFFSETS : GS_NO_PART;
}

static gsyrk_status refuse_outer_only_options(const gs_settings *settings, bool has_base,
                                              gs_error *error) {
  for (int o = 0; o < settings->options.count; o++) {
    const char *name = settings->options.at[o]->name;
    bool means_none = strcmp(name, "base") == 0 && !has_base;
    if (settings->values[o].given && !means_none && gs_is_outer_only(settings->command, name))
      return GS_FAIL(error, GSYRK_INVALID, "%s--%s goes with --form outer only, not with inner",
                     gs_is_outer_only("solve", name) ? "" : "gram's ", name);
  }
  return GSYRK_OK;
}

static gsyrk_status open_input(const gs_settings *settings, gs_list_job *lists, gs_error *error) {
  bool dry_run = gs_setting(settings, "dry-run")->given;
  /* A dry run may plan for larger nodes than this one. */
  gs_gram_input_options options = {.path = settings->file,
                                   .problem.out_type = gs_out_type(settings),
                                   .max_side = lists->variant->max_side,
                                   .memory = dry_run ? INT64_MAX : 0,
                                   .shapes_only = dry_run};
  gs_settings_store(settings, &options);
  /* --base 0 is no base, unless a dataset has that name. */
  bool inner = options.problem.form == GSYRK_INNER;
  const char *base = options.arrays[GS_BASE];
  if (inner) GS_TRY(refuse_outer_only_options(settings, base && base[0] != '0', error));
  GS_TRY(gs_gram_input_open(&options, &lists->input, error));
  if (inner && gs_gram_input_array(lists->input, GS_BASE))
    return refuse_outer_only_options(settings, true, error);
  return gs_numbers_check(gs_gram_input_problem(lists->input),
                          (const char *[]){"--ridge", "--ridge-trace", "--rhs"}, error);
}

static gsyrk_status set_up(gs_settings *settings, gs_list_job *lists, gs_error *error) {
  if (gs_setting(settings, "rhs")->given && gs_setting(settings, "response")->given)
    return GS_FAIL(error, GSYRK_INVALID,
                   "--response takes the place of --rhs; give only one of them");
  if (lists->variant->read_options) GS_TRY(lists->variant->read_options(lists, settings, error));
  GS_TRY(open_input(settings, lists, error));
  list_inputs(&lists->job, lists->input);
  const gsyrk_problem *p = gs_gram_input_problem(lists->input);
  gs_settings_fill_in(settings, "dim")->integer = p->dim;
  gs_settings_fill_in(settings, "out-type")->text = gs_type_name(p->out_type);
  return lists->job.offsets == GS_NO_PART ? set_shapes(&lists->job, error) : GSYRK_OK;
}

gsyrk_status gs_lists_open(gs_settings *settings, const gs_list_variant *variant, gs_job **job,
                           gs_error *error) {
  gs_list_job *lists = calloc(1, variant->job_bytes ? variant->job_bytes : sizeof *lists);
  if (!lists) return GS_FAIL(error, GSYRK_NO_MEMORY, "out of memory");
  *lists = (gs_list_job){.job = {.methods = &methods, .compute = compute},
                         .variant = variant,
                         .has_rhs = gs_setting(settings, "rhs")->given ||
                                    gs_setting(settings, "response")->given,
                         .also = gs_setting(settings, "also")->integer};
  gsyrk_status status = set_up(settings, lists, error);
  if (status == GSYRK_OK)
    *job = &lists->job;
  else
    close_job(&lists->job);
  return status;
}
