/* Opens the arrays of gemm, chooses the types, and checks the job's size. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "io/array/message.h"
#include "io/problem/gemm/shapes.h"
#include "io/problem/index_base.h"
#include "io/problem/limits.h"
#include "kernels/product.h"

static const gs_array_purpose purposes[GS_GEMM_ROLES] = {[GS_A] = {"a", 3, false},
                                                         [GS_B] = {"b", 3, false},
                                                         [GS_C] = {"c", 3, false},
                                                         [GS_A_INDICES] = {"a-indices", 1, true},
                                                         [GS_B_INDICES] = {"b-indices", 1, true}};

static gsyrk_status open_array(gs_gemm_input *input, gs_gemm_role role, gs_error *error) {
  const gs_gemm_input_options *options = &input->options;
  gs_array *array = &input->set.arrays[role];
  /* With a beta of 0, c is not read and need not exist. If it does, its file joins the set, so that
   * the output cannot replace it. */
  if (role == GS_C && options->product.beta == 0)
    return gs_array_set_resolve(&input->set, options->arrays[role], &(gs_array_name){0}, error);
  GS_TRY(gs_array_set_open(&input->set, role, options->arrays[role], &purposes[role], error));
  gs_stack *stack = &input->stacks[role];
  *stack = (gs_stack){
      .name = purposes[role].option, .array = &array->info, .index_base = options->index_base};
  if (role < GS_A_INDICES) return GSYRK_OK;
  if (array->encoding.boolean)
    return GS_REFUSE(error, array->name.label, "%s", "holds booleans; save the numbers of pages");
  return options->has_index_base
             ? GSYRK_OK
             : gs_default_index_base(&input->set, role, &stack->index_base, error);
}

/* Whether an array is multiplied as integers. One whose attributes declare missing values is not,
 * since those stand for NaN. netCDF's default fill and R's NA do not count unless --out-type asks
 * for floats, because every integer array of those tools has them: there the integers stay exact,
 * and such a value is refused. */
static bool is_integer(const gs_gemm_input *input, const gs_encoding *encoding) {
  const gs_missing *missing = &encoding->missing;
  return !gs_stored_is_float(encoding->stored) && !encoding->scaled && !missing->is_declared &&
         !(gs_has_missing(missing) && input->options.product.out_type);
}

static gsyrk_type common_type(gsyrk_type one, gsyrk_type other) {
  if (one == other) return one;
  return one == GSYRK_F64 || other == GSYRK_F64 ? GSYRK_F64 : GSYRK_F32;
}

static void choose_types(gs_gemm_input *input) {
  gsyrk_product *p = &input->product;
  const gs_encoding *a = &input->set.arrays[GS_A].encoding, *b = &input->set.arrays[GS_B].encoding;
  const gs_encoding *c = gs_gemm_input_has(input, GS_C) ? &input->set.arrays[GS_C].encoding : a;
  bool integers = is_integer(input, a) && is_integer(input, b) && is_integer(input, c);
  p->type = integers ? GSYRK_I32 : common_type(a->float_type, b->float_type);
  p->out_type = input->options.product.out_type;
  if (!p->out_type)
    p->out_type = !integers && c->float_type == GSYRK_F64 ? GSYRK_F64 : gs_sum_type(p);
  p->c_type = gs_sum_type(p);
  int64_t most_pages = gs_max(input->stacks[GS_A].pages, input->stacks[GS_B].pages);
  p->index_type = most_pages <= INT32_MAX ? GSYRK_I32 : GSYRK_I64;
  for (gs_gemm_role role = GS_A; role <= GS_B; role++) {
    input->stacks[role].type = p->type;
    const gs_encoding *encoding = &input->set.arrays[role].encoding;
    input->stacks[role].needs_checking =
        integers && (encoding->stored > GS_I32 || gs_has_missing(&encoding->missing));
    input->stacks[gs_indices_of(role)].type = p->index_type;
    input->stacks[gs_indices_of(role)].needs_checking = true;
  }
  input->stacks[GS_C].type = p->c_type;
  input->stacks[GS_C].needs_checking = integers && gs_has_missing(&c->missing);
}

static gsyrk_status refuse_for_integers(const gs_gemm_input *input, const char *option,
                                        const char *rule, gs_error *error) {
  return GS_FAIL(error, GSYRK_INVALID,
                 "%s and %s hold integers, which are summed and written as i64, so --%s %s; or "
                 "save an operand as floats",
                 input->set.arrays[GS_A].name.label, input->set.arrays[GS_B].name.label, option,
                 rule);
}

static gsyrk_status check_factor(const gs_gemm_input *input, const char *option, double factor,
                                 gs_error *error) {
  gsyrk_type sum = gs_sum_type(&input->product);
  /* A number from 2^53 on may have been rounded as it was parsed. */
  if (sum == GSYRK_I64 && (factor != trunc(factor) || fabs(factor) >= 0x1p53))
    return refuse_for_integers(input, option, "must be a whole number below 2^53", error);
  if (sum == GSYRK_F32 && factor != 0 && !isnormal((float)factor))
    return GS_FAIL(error, GSYRK_INVALID, "--%s %g is outside the range of f32; add --out-type f64",
                   option, factor);
  return GSYRK_OK;
}

static gsyrk_status check_numbers(const gs_gemm_input *input, gs_error *error) {
  const gsyrk_product *p = &input->product;
  if (p->type == GSYRK_I32 && input->options.product.out_type)
    return refuse_for_integers(input, "out-type", "must be left out", error);
  GS_TRY(check_factor(input, "alpha", p->alpha, error));
  return check_factor(input, "beta", p->beta, error);
}

static gsyrk_status check_page(const char *label, const char *what, double bytes, gs_error *error) {
  if (bytes <= (double)GSYRK_MAX_PAGE_BYTES) return GSYRK_OK;
  return GS_REFUSE(error, label, "a page %s takes %.6g GiB, past the limit of 1 GiB; split it",
                   what, bytes / GS_GIB);
}

/* Sizes are multiplied as doubles, which cannot overflow. */
static gsyrk_status check_limits(const gs_gemm_input *input, gs_error *error) {
  const gsyrk_product *p = &input->product;
  double result = (double)p->m * (double)p->n * (double)gs_type_size(p->out_type);
  double memory = input->options.shapes_only ? INFINITY : gs_node_memory();
  double needed = GS_BATCHES_IN_MEMORY * result;
  GS_TRY(check_page(input->set.arrays[GS_A].name.label, "of its product with b", result, error));
  for (gs_gemm_role role = GS_A; role <= GS_C; role++) {
    const gs_stack *stack = &input->stacks[role];
    const char *label = input->set.arrays[role].name.label;
    double page = (double)stack->page_values * (double)gs_type_size(stack->type);
    GS_TRY(check_page(label, "of it", page, error));
    needed += page * (stack->shared ? (double)stack->pages : GS_BATCHES_IN_MEMORY);
    if (needed > memory)
      return GS_REFUSE(error, label,
                       "with it the job needs %.4g GiB, past the limit of the node's memory, %.4g "
                       "GiB; use a larger node or a smaller type",
                       needed / GS_GIB, memory / GS_GIB);
  }
  return gs_check_output_bytes(input->set.arrays[input->batches_role].name.label, p->batches,
                               (int64_t)result, error);
}

static gsyrk_status open_all(gs_gemm_input *input, gs_error *error) {
  const gs_gemm_input_options *options = &input->options;
  input->set.input = options->path;
  input->set.files.conventions.version = options->conventions;
  input->product = options->product;
  input->product.size = sizeof input->product;
  input->product.scaled = 1;
  for (gs_gemm_role role = 0; role < GS_GEMM_ROLES; role++)
    if (options->arrays[role]) GS_TRY(open_array(input, role, error));
  GS_TRY(gs_gemm_fit_shapes(input, error));
  choose_types(input);
  GS_TRY(check_numbers(input, error));
  GS_TRY(check_limits(input, error));
  for (gs_gemm_role role = 0; role < GS_GEMM_ROLES; role++)
    GS_TRY(gs_array_set_prepare(&input->set, role, options->shapes_only, error));
  return GSYRK_OK;
}

gsyrk_status gs_gemm_input_open(const gs_gemm_input_options *options, gs_gemm_input **input,
                                gs_error *error) {
  *input = calloc(1, sizeof **input);
  if (!*input) return GS_OUT_OF_MEMORY(error);
  (*input)->options = *options;
  gsyrk_status status = open_all(*input, error);
  if (status != GSYRK_OK) {
    gs_gemm_input_close(*input);
    *input = NULL;
  }
  return status;
}

void gs_gemm_input_close(gs_gemm_input *input) {
  if (!input) return;
  gs_array_set_close(&input->set);
  free(input);
}

const gsyrk_product *gs_gemm_input_product(const gs_gemm_input *input) { return &input->product; }

const gs_stack *gs_gemm_input_stack(const gs_gemm_input *input, gs_gemm_role role) {
  return &input->stacks[role];
}

gs_array_set *gs_gemm_input_arrays(gs_gemm_input *input) { return &input->set; }
