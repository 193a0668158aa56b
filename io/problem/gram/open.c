/* Opens the arrays of gram, solve and eigh, and checks that their shapes fit each other. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "io/array/message.h"
#include "io/array/range.h"
#include "io/problem/gram/limits.h"
#include "io/problem/gram/lists.h"
#include "io/problem/gram/sets.h"
#include "kernels/problem.h"

const char *gs_gram_role_name(gs_gram_role role) { return gs_gram_purpose(role)->option; }

static gsyrk_status open_array(gs_gram_input *input, gs_gram_role role, gs_error *error) {
  return gs_array_set_open(&input->set, role, input->options.arrays[role], gs_gram_purpose(role),
                           error);
}

static gsyrk_status open_source(gs_gram_input *input, gs_error *error) {
  GS_TRY(open_array(input, GS_SOURCE, error));
  gs_array *source = &input->set.arrays[GS_SOURCE];
  gs_text shape = gs_shape_text(&source->shape);
  if (source->shape.axes != 2)
    return GS_REFUSE(
        error, source->name.label,
        "has shape %s, but the source must be [K, M], a vector in each row; reshape it",
        shape.text);
  gs_array_view(source, source->shape.extent[0], source->shape.extent[1]);
  if (input->options.dim < 0 || input->options.dim > source->columns)
    return GS_REFUSE(error, source->name.label,
                     "has shape %s, so --dim can be at most %" PRId64 ", not %" PRId64, shape.text,
                     source->columns, input->options.dim);
  gsyrk_problem *p = &input->problem;
  p->source_type = source->encoding.float_type;
  if (!p->out_type) p->out_type = gs_real_type(p);
  p->vectors = source->rows;
  p->dim = p->source_stride = p->center_stride =
      input->options.dim ? input->options.dim : source->columns;
  return GSYRK_OK;
}

static gsyrk_status view_or_refuse(gs_array *array, int64_t rows, int64_t columns, const char *rule,
                                   gs_error *error) {
  if (gs_array_view(array, rows, columns)) return GSYRK_OK;
  gs_shape needed = {.axes = columns == 1 ? 1 : 2, .extent = {rows, columns}};
  bool transposed = array->shape.extent[0] == columns && array->shape.extent[1] == rows;
  return GS_REFUSE(error, array->name.label, "has shape %s, but %s: %s; %s",
                   gs_shape_text(&array->shape).text, rule, gs_shape_text(&needed).text,
                   transposed ? gs_transposition_advice(array) : "save it in that shape");
}

/* With --dim, centres may be longer than the vectors that are used. */
static int64_t center_columns(const gs_gram_input *input) {
  const gs_shape *shape = &input->set.arrays[GS_CENTERS].shape;
  int64_t stored = shape->axes ? shape->extent[shape->axes - 1] : 1;
  return input->options.dim ? gs_max(stored, input->problem.dim) : input->problem.dim;
}

static gsyrk_status view_optional_array(gs_gram_input *input, gs_gram_role role, gs_error *error) {
  const gsyrk_problem *p = &input->problem;
  const gs_array *indices = &input->set.arrays[GS_INDICES];
  gs_array *array = &input->set.arrays[role];
  switch (role) {
  case GS_BASE: return view_or_refuse(array, p->dim, p->dim, "--base must be [M, M]", error);
  case GS_RESPONSE: return gs_gram_view_response(input, error);
  case GS_APPLY: return gs_gram_view_apply(input, error);
  case GS_CENTERS:
    return view_or_refuse(array, p->batches, center_columns(input),
                          "--center needs a vector for each batch", error);
  case GS_RIDGES:
    return view_or_refuse(array, array->shape.values == 1 ? 1 : p->batches, 1,
                          "--ridge needs one value, or one for each batch", error);
  default:
    return view_or_refuse(array, indices->rows, indices->columns,
                          role == GS_RHS ? "--rhs must be shaped like the indices"
                                         : "--weights must be shaped like the indices",
                          error);
  }
}

/* Whether --weights or --base was given a number. Release 0.1 took only arrays there, so a dataset
 * of exactly that name comes first. */
static bool find_number(gs_gram_input *input, gs_gram_role role, double *number) {
  const char *text = input->options.arrays[role];
  char *end = NULL;
  *number = strtod(text, &end);
  if (*end || (role != GS_WEIGHTS && role != GS_BASE)) return false;
  gs_array_name name = gs_array_name_of(input->set.input, text);
  input->has_numeric_name[role] = gs_array_set_has(&input->set, &name);
  input->is_number[role] = !input->has_numeric_name[role];
  return input->is_number[role];
}

/* The weights are read as an array of that value, so the job is the same as with such an array. */
static gsyrk_status open_number(gs_gram_input *input, gs_gram_role role, double number,
                                gs_error *error) {
  gs_text text = gs_shown(input->options.arrays[role]);
  if (role == GS_BASE)
    return number == 0 ? GSYRK_OK
                       : GS_FAIL(error, GSYRK_INVALID,
                                 "--base takes 0 or an array, not '%s'; --ridge adds a number to "
                                 "the diagonal",
                                 text.text);
  if (!isfinite(number))
    return GS_FAIL(error, GSYRK_INVALID, "--weights takes a finite number, not '%s'", text.text);
  if (gs_real_type(&input->problem) == GSYRK_F32 && number != 0 && !isnormal((float)number))
    return GS_FAIL(error, GSYRK_INVALID,
                   "--weights %s is outside the range of f32; add --out-type f64", text.text);
  gs_array *array = &input->set.arrays[role];
  array->name.shown_path = text;
  GS_APPEND(array->name.label, "--weights %s", text.text);
  GS_TRY(gs_array_open_range(array, &input->set.arrays[GS_INDICES].shape,
                             (gs_range){.first = number}, error));
  return view_optional_array(input, role, error);
}

static gsyrk_status open_optional_array(gs_gram_input *input, gs_gram_role role, gs_error *error) {
  double number = 0;
  if (!input->options.arrays[role]) return GSYRK_OK;
  if (find_number(input, role, &number)) return open_number(input, role, number, error);
  GS_TRY(open_array(input, role, error));
  return view_optional_array(input, role, error);
}

static gsyrk_status open_optional_arrays(gs_gram_input *input, gs_error *error) {
  static const gs_gram_role roles[] = {GS_WEIGHTS, GS_RHS,      GS_CENTERS, GS_RIDGES,
                                       GS_BASE,    GS_RESPONSE, GS_APPLY};
  for (size_t at = 0; at < sizeof roles / sizeof *roles; at++)
    GS_TRY(open_optional_array(input, roles[at], error));
  gsyrk_problem *p = &input->problem;
  p->center_type = gs_real_type(p);
  if (gs_gram_input_has(input, GS_CENTERS)) {
    p->centering = GSYRK_CENTER_GIVEN;
    if (input->set.arrays[GS_CENTERS].encoding.float_type == GSYRK_F64) p->center_type = GSYRK_F64;
  }
  return GSYRK_OK;
}

/* Groups a sparse matrix by its lists, and checks the first and last offsets, which shows most
 * mix-ups before all of them are read. */
static gsyrk_status prepare_offsets(gs_gram_input *input, gs_error *error) {
  if (!gs_gram_input_has(input, GS_OFFSETS)) return GSYRK_OK;
  const gs_array *offsets = &input->set.arrays[GS_OFFSETS];
  /* Unwritten offsets take no space, so a tiny file of them could take hours to read. */
  if (offsets->storage.has_gaps)
    return GS_REFUSE(error, offsets->name.label, "%s",
                     "has parts that were never written; write every offset");
  if (gs_gram_input_is_sparse(input))
    GS_TRY(gs_sparse_lists_prepare(
        &input->set, &input->sparse,
        (unsigned)!input->is_number[GS_WEIGHTS] << GS_WEIGHTS | 1U << GS_RHS, error));
  GS_TRY(gs_gram_input_read_offsets(input, 0, 0, &input->last_offset, error));
  return gs_gram_input_read_offsets(input, input->problem.batches, 0, &input->last_offset, error);
}

static gsyrk_status open_all(gs_gram_input *input, gs_error *error) {
  gs_gram_input_options *options = &input->options;
  if (!options->arrays[GS_SOURCE]) options->arrays[GS_SOURCE] = "source";
  if (!options->arrays[GS_INDICES]) options->arrays[GS_INDICES] = "indices";
  input->set.input = options->path;
  input->set.files.conventions.version = options->conventions;
  input->problem = options->problem;
  input->problem.size = sizeof input->problem;
  input->problem.pad = -1;
  input->problem.responses = 1;
  GS_TRY(open_source(input, error));
  GS_TRY(gs_gram_open_lists(input, error));
  GS_TRY(open_optional_arrays(input, error));
  GS_TRY(gs_gram_check_limits(input, error));
  for (gs_gram_role role = 0; role < GS_GRAM_ROLES; role++)
    GS_TRY(
        gs_array_set_prepare(&input->set, role, options->shapes_only && role != GS_OFFSETS, error));
  return prepare_offsets(input, error);
}

gsyrk_status gs_gram_input_open(const gs_gram_input_options *options, gs_gram_input **input,
                                gs_error *error) {
  *input = calloc(1, sizeof **input);
  if (!*input) return GS_OUT_OF_MEMORY(error);
  (*input)->options = *options;
  gsyrk_status status = open_all(*input, error);
  if (status != GSYRK_OK) {
    gs_gram_input_close(*input);
    *input = NULL;
  }
  return status;
}

void gs_gram_input_close(gs_gram_input *input) {
  if (!input) return;
  gs_array_set_close(&input->set);
  free(input);
}

const gsyrk_problem *gs_gram_input_problem(const gs_gram_input *input) { return &input->problem; }

const gs_array_info *gs_gram_input_array(const gs_gram_input *input, gs_gram_role role) {
  return gs_gram_input_has(input, role) ? &input->set.arrays[role].info : NULL;
}

gs_array_set *gs_gram_input_arrays(gs_gram_input *input) { return &input->set; }

gs_regrouping *gs_gram_input_regrouping(gs_gram_input *input) { return input->sparse.regrouping; }
