/* gsyrk gemm: writes the product of each pair of pages (matrices). */
#include <stdlib.h>

#include "core/types.h"
#include "io/problem/gemm/input.h"
#include "kernels/product.h"
#include "ops/operation.h"
#include "verify/checks.h"

#define FIELD(member) GS_FIELD(gs_gemm_input_options, member)

static const gs_option options[] = {
    {"a", GS_READS_INPUT, GS_NAME, "ARRAY", .default_text = "a", .array_to = FIELD(arrays[GS_A]),
     .help = "[L, m, k], or one page for every batch", .heading = GS_INPUT_HEADING},
    {"b", GS_READS_INPUT, GS_NAME, "ARRAY", .default_text = "b", .array_to = FIELD(arrays[GS_B]),
     .help = "[L, k, n], or one page for every batch"},
    {"c", GS_READS_INPUT, GS_NAME, "ARRAY", .array_to = FIELD(arrays[GS_C]),
     .help = "[L, m, n], or one page; not read if beta is 0"},
    {"a-indices", GS_READS_INPUT, GS_NAME, "ARRAY", .array_to = FIELD(arrays[GS_A_INDICES]),
     .help = "[L]: the page of a that each batch takes"},
    {"b-indices", GS_READS_INPUT, GS_NAME, "ARRAY", .array_to = FIELD(arrays[GS_B_INDICES]),
     .help = "[L]: the page of b that each batch takes"},
    {GS_INDEX_BASE_OPTION, .value_to = FIELD(index_base), .given_to = FIELD(has_index_base)},
    {GS_CONVENTIONS_OPTION, .value_to = FIELD(conventions)},

    {"order", GS_SETS_RESULT, GS_CHOICE, "row|column", .value_to = FIELD(product.order),
     .given_to = FIELD(has_order), .help = "how pages are stored [row, or as their file says]",
     .heading = "Result (alpha op(a) op(b) + beta c; integers give i64)"},
    {"a-columns", GS_SETS_RESULT, GS_FLAG, .value_to = FIELD(is_columns[GS_A]),
     .help = "a is [L, M], and each page is one column of M"},
    {"b-columns", GS_SETS_RESULT, GS_FLAG, .value_to = FIELD(is_columns[GS_B]),
     .help = "the same for b, as for the solution of solve"},
    {"c-columns", GS_SETS_RESULT, GS_FLAG, .value_to = FIELD(is_columns[GS_C]),
     .help = "the same for c"},
    {"trans-a", GS_SETS_RESULT, GS_FLAG, .value_to = FIELD(product.trans_a),
     .help = "transpose each page of a"},
    {"trans-b", GS_SETS_RESULT, GS_FLAG, .value_to = FIELD(product.trans_b),
     .help = "transpose each page of b"},
    {"alpha", GS_SETS_RESULT, GS_NUMBER, "NUMBER", .default_text = "1",
     .value_to = FIELD(product.alpha), .help = "the factor of the product"},
    {"beta", GS_SETS_RESULT, GS_NUMBER, "NUMBER", .default_text = "0",
     .value_to = FIELD(product.beta), .help = "the factor of c"},
    {0},
};

_Static_assert((int)GS_GEMM_ROLES <= (int)GS_MAX_PARTS, "the roles number the parts");

/* An array whose pages the batches share is one of the job's operands, which every rank loads
 * whole. Any other is a part, which is read block by block, and is numbered by its role. */
typedef struct gemm_job {
  gs_job job;
  gs_gemm_input *input;
} gemm_job;

static gs_gemm_input *input_of(const gs_job *job) { return ((const gemm_job *)job)->input; }

static const gs_stack *stack_of(const gs_job *job, gs_gemm_role role) {
  return gs_gemm_input_stack(input_of(job), role);
}

static int64_t page_bytes(const gs_stack *stack) {
  return stack->page_values * gs_type_size(stack->type);
}

static gsyrk_status read_operand(gs_job *job, int operand, int64_t first, int64_t rows,
                                 void *values, int64_t stride, gs_error *error) {
  gs_gemm_role role = job->operands[operand].role;
  return gs_gemm_input_read(input_of(job), role, first, rows, values, stride, error);
}

static void lay_out(const gs_job *job, gs_block *block) {
  block->bytes = 0;
  for (gs_gemm_role role = 0; role < GS_GEMM_ROLES; role++)
    if (job->parts[role].array)
      gs_block_append(block, role, block->batches * page_bytes(stack_of(job, role)));
}

static gsyrk_status read_block(gs_job *job, const gs_block *block, gs_read_purpose purpose,
                               void *inputs, gs_error *error) {
  gs_gemm_input *input = input_of(job);
  gs_index_counts unused[2] = {0};
  gs_index_counts *counts = purpose == GS_READ_TO_CHECK ? job->index_counts : unused;
  for (gs_gemm_role role = 0; role < GS_GEMM_ROLES; role++) {
    const gs_stack *stack = stack_of(job, role);
    if (!job->parts[role].array || (purpose == GS_READ_TO_CHECK && !stack->needs_checking))
      continue;
    void *part = (char *)inputs + block->start[role];
    if (role <= GS_C)
      GS_TRY(gs_gemm_input_read(input, role, block->first, block->batches, part, stack->page_values,
                                error));
    else
      GS_TRY(gs_gemm_input_read_indices(input, role, block->first, block->batches, part,
                                        &counts[gs_picked_by(role)], error));
  }
  return GSYRK_OK;
}

static void describe(const gs_job *job, gs_input_notes *notes) {
  gs_gemm_input_describe(input_of(job), job->index_counts, notes);
}

/* Where the pages of a role are for this call. A stride of 0 makes every batch use the same page.
 */
static gs_operand_rows rows_of(const gs_job *job, const gs_call *call, gs_gemm_role role) {
  const gs_stack *stack = stack_of(job, role);
  if (stack->shared) {
    gs_operand_rows rows = call->operands[gs_job_operand(job, role)];
    return stack->picked ? rows : (gs_operand_rows){.data = rows.data};
  }
  if (!stack->array) return (gs_operand_rows){0};
  const char *part = (const char *)call->inputs + call->block->start[role];
  return (gs_operand_rows){.data = part + call->first * page_bytes(stack),
                           .stride = stack->page_values};
}

static gsyrk_status compute(const gs_job *job, gsyrk_context *context, const gs_call *call) {
  gsyrk_product p = *gs_gemm_input_product(input_of(job));
  gs_operand_rows a = rows_of(job, call, GS_A), b = rows_of(job, call, GS_B),
                  c = rows_of(job, call, GS_C);
  p.batches = call->batches;
  p.a = a.data;
  p.stride_a = a.stride;
  p.a_pages = a.count;
  p.a_indices = rows_of(job, call, GS_A_INDICES).data;
  p.b = b.data;
  p.stride_b = b.stride;
  p.b_pages = b.count;
  p.b_indices = rows_of(job, call, GS_B_INDICES).data;
  p.c = c.data;
  p.stride_c = c.stride;
  p.count_overflows = true;
  return gsyrk_gemm(context, &p, call->results[0]);
}

static void close_job(gs_job *job) {
  gs_gemm_input_close(input_of(job));
  free(job);
}

static const gs_job_methods methods = {.read_operand = read_operand,
                                       .lay_out = lay_out,
                                       .read_block = read_block,
                                       .describe = describe,
                                       .close = close_job};

static void list_input(gemm_job *gemm, gs_gemm_role role) {
  gs_job *job = &gemm->job;
  const gs_stack *stack = stack_of(job, role);
  if (!stack->shared) {
    job->parts[role] = (gs_job_part){stack->name, stack->array, stack->type, role <= GS_C};
    return;
  }
  job->operands[job->operand_count++] = (gs_operand){
      .name = stack->name,
      .role = role,
      .array = stack->array,
      .type = stack->type,
      .rows = stack->pages,
      .columns = stack->page_values,
      .rows_per_read = gs_gemm_input_pages_per_read(gemm->input, role, GS_OPERAND_READ_BYTES),
      .index_part = stack->picked ? (int)gs_indices_of(role) : GS_NO_PART};
}

static gsyrk_status open_input(const gs_settings *settings, gs_gemm_input **input,
                               gs_error *error) {
  gs_gemm_input_options given = {.path = settings->file,
                                 .product.out_type = gs_out_type(settings),
                                 .shapes_only = gs_setting(settings, "dry-run")->given};
  gs_settings_store(settings, &given);
  if (given.product.beta != 0 && !given.arrays[GS_C])
    return GS_FAIL(error, GSYRK_INVALID, "--beta needs --c ARRAY, the matrices that it scales");
  return gs_gemm_input_open(&given, input, error);
}

static gsyrk_status open_job(gs_settings *settings, gs_job **job, gs_error *error) {
  gs_gemm_input *input = NULL;
  GS_TRY(open_input(settings, &input, error));
  gemm_job *gemm = calloc(1, sizeof *gemm);
  if (!gemm) {
    gs_gemm_input_close(input);
    return GS_FAIL(error, GSYRK_NO_MEMORY, "out of memory");
  }
  const gsyrk_product *p = gs_gemm_input_product(input);
  bool by_rows = p->order == GSYRK_ROW_MAJOR;
  gemm->input = input;
  gemm->job = (gs_job){.methods = &methods,
                       .compute = compute,
                       .inputs = gs_gemm_input_arrays(input),
                       .arithmetic = gs_sum_type(p),
                       .batches = p->batches,
                       .length = 1, /* a batch has one index for each operand */
                       .offsets = GS_NO_PART,
                       .shapes_matter = true,
                       .batch_flops = (double)p->m * (double)p->n * (double)p->k};
  *job = &gemm->job;
  for (gs_gemm_role role = 0; role < GS_GEMM_ROLES; role++) list_input(gemm, role);
  gs_job_add_dataset(
      *job, (gs_dataset){"c", p->out_type, 3, {0, by_rows ? p->m : p->n, by_rows ? p->n : p->m}});
  gs_settings_fill_in(settings, "order")->text = by_rows ? "row" : "column";
  gs_settings_fill_in(settings, "out-type")->text = gs_type_name(p->out_type);
  return GSYRK_OK;
}

/* Finds the page of a, b or c that the sample uses. */
static gsyrk_status find_page(gs_sample *sample, gs_gemm_role role, const void **page,
                              gs_error *error) {
  const gs_job *job = sample->job;
  const gs_stack *stack = stack_of(job, role);
  *page = rows_of(job, &sample->call, role).data;
  if (!stack->shared) return GSYRK_OK;
  gs_exact index = 0;
  if (stack->picked)
    index = gs_value_at(rows_of(job, &sample->call, gs_indices_of(role)).data,
                        job->parts[gs_indices_of(role)].type, 0);
  return gs_sample_operand(sample, gs_job_operand(job, role), (int64_t)index, 1, page, error);
}

static gsyrk_status check_sample(gs_sample *sample, gs_outcome *outcome, gs_error *error) {
  gsyrk_product p = *gs_gemm_input_product(input_of(sample->job));
  GS_TRY(find_page(sample, GS_A, &p.a, error));
  GS_TRY(find_page(sample, GS_B, &p.b, error));
  GS_TRY(find_page(sample, GS_C, &p.c, error));
  return gs_check_gemm(&p, sample->call.results[0], outcome);
}

const gs_operation gs_gemm_operation = {
    .name = "gemm",
    .help = "Write the product of each pair of matrices.",
    .options = {options, gs_out_type_option},
    .open = open_job,
    .check_sample = check_sample,
};
