#include "xla_checks.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/context.h"
#include "core/rules.h"

/* Between the host and the context's device, in either direction. */
static gsyrk_status copy(const gsyrk_context *context, void *to, const void *from, int64_t bytes,
                         gs_error *error) {
  const gs_device_ops *device = context->backend->device;
  if (!device) {
    memcpy(to, from, bytes);
    return GSYRK_OK;
  }
  GS_TRY(device->copy(to, from, bytes, context->stream, error));
  return device->stream_wait(context->stream, error);
}

/* The library lets the first and last offsets lie anywhere in the indices. */
static gsyrk_status check_ends(const gsyrk_context *context, const gs_xla_call *call, int64_t *last,
                               gs_error *error) {
  const gsyrk_problem *p = &call->arguments.problem;
  int64_t first = 0;
  GS_TRY(copy(context, &first, p->offsets, sizeof first, error));
  if (first != 0)
    return GS_FAIL(error, GSYRK_BAD_INDEX,
                   "offsets begin at %" PRId64 "; they must be 0, then the end of each list",
                   first);
  return call->report ? copy(context, last, p->offsets + p->batches, sizeof *last, error)
                      : GSYRK_OK;
}

static gsyrk_status check_symmetry(const gsyrk_context *context, const gs_xla_call *call,
                                   gs_error *error) {
  const gsyrk_problem *p = &call->arguments.problem;
  gsyrk_type real = gs_real_type(p);
  int64_t bytes = p->dim * p->dim * gs_type_size(real);
  void *values = malloc(bytes);
  if (!values) return GS_FAIL(error, GSYRK_NO_MEMORY, "no memory to check the base");
  gsyrk_status status = copy(context, values, p->base, bytes, error);
  gs_asymmetry pair;
  if (status == GSYRK_OK &&
      gs_find_asymmetry((gs_base_values){values, real, p->dim, call->base_type}, real, &pair))
    status = GS_FAIL(error, GSYRK_INVALID,
                     "base is not symmetric: [%" PRId64 ", %" PRId64 "] is %.9g, but [%" PRId64
                     ", %" PRId64 "] is %.9g; if that is noise, pass (base + base.T) / 2",
                     pair.row, pair.column, pair.lower, pair.column, pair.row, pair.upper);
  free(values);
  return status;
}

/* As Call.explained in gsyrk/_call.py. */
static gsyrk_status explain(const gs_xla_call *call, const char *text, gs_error *error) {
  const int64_t *extents = call->leading.data;
  const char *rest = text, *word = strstr(text, "batch ");
  error->text[0] = '\0';
  if (word && call->leading.size > 1) {
    char *end;
    int64_t batch = strtoll(word + strlen("batch "), &end, 10);
    for (size_t axis = call->leading.size; axis-- > 0; batch /= extents[axis])
      gs_error_set(error, "%s%" PRId64 "%s", axis ? ", " : "", batch % extents[axis], error->text);
    gs_error_set(error, "%.*sbatch [%s]", (int)(word - text), text, error->text);
    rest = end;
  }
  int advice = strstr(text, "indices:") == text ? (int)call->advice.len : 0;
  return GS_FAIL(error, GSYRK_BAD_INDEX, "%s%s%.*s", error->text, rest, advice, call->advice.ptr);
}

gsyrk_status gs_xla_run_checked(gsyrk_context *context, const gs_xla_call *call, gs_error *error) {
  const gsyrk_problem *problem = &call->arguments.problem;
  int64_t last_offset = 0;
  if (problem->offsets) GS_TRY(check_ends(context, call, &last_offset, error));
  if (problem->base && problem->dim) GS_TRY(check_symmetry(context, call, error));

  gsyrk_counts counts = {.size = sizeof counts};
  gsyrk_status status = gs_function_run(call->function, context, &call->arguments, &counts);
  if (status == GSYRK_BAD_INDEX) return explain(call, gsyrk_last_error(), error);
  if (status != GSYRK_OK) return GS_FAIL(error, status, "%s", gsyrk_last_error());
  gs_xla_report report = {counts.overflows, counts.undefined_means, counts.failed_solves,
                          counts.nonfinite_solves, last_offset};
  return call->report ? copy(context, call->report, &report, sizeof report, error) : GSYRK_OK;
}
