/* The public functions. Each checks its arguments, and then calls the context's back end. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/context.h"
#include "core/descriptor.h"

static _Thread_local gs_error last_error;

const char *gsyrk_version(void) { return GS_VERSION; }

const char *gsyrk_last_error(void) { return last_error.text; }

gs_error *gs_last_error(void) { return &last_error; }

gsyrk_status gs_context_check(const void *context) {
  return context ? GSYRK_OK : GS_FAIL(&last_error, GSYRK_INVALID, "context is null");
}

gsyrk_status gsyrk_create(const gsyrk_config *config, gsyrk_context **context) {
  GS_TRY(gs_context_check(context));
  *context = NULL;
  gsyrk_config checked;
  gsyrk_context made = {0};
  GS_TRY(gs_config_read(config, &checked, &last_error));
  GS_TRY(gs_backend_find(checked.device, &made.backend, &last_error));
  GS_TRY(made.backend->create(&checked, &made.engine, &last_error));
  *context = malloc(sizeof made);
  if (!*context) {
    made.backend->destroy(made.engine);
    return GS_FAIL(&last_error, GSYRK_NO_MEMORY, "no memory for a context");
  }
  **context = made;
  return GSYRK_OK;
}

void gsyrk_destroy(gsyrk_context *context) {
  if (!context) return;
  context->backend->destroy(context->engine);
  free(context);
}

void gsyrk_set_stream(gsyrk_context *context, void *stream) {
  if (context) context->stream = stream;
}

static gsyrk_status collect(gsyrk_context *context) {
  gs_findings found;
  GS_TRY(context->backend->collect(context->engine, context->stream, &found, &last_error));
  context->counts.overflows += found.overflows;
  context->counts.undefined_means += found.undefined_means;
  context->counts.failed_solves += found.failed_solves;
  context->counts.nonfinite_solves += found.nonfinite_solves;
  if (found.fault == GS_BAD_INDEX)
    return GS_FAIL(&last_error, GSYRK_BAD_INDEX,
                   "indices: batch %" PRId64 ", position %" PRId64 ": %" PRId64 " is out of range",
                   found.batch, found.position, found.value);
  if (found.fault == GS_BAD_OFFSETS)
    return GS_FAIL(&last_error, GSYRK_BAD_INDEX,
                   "offsets: batch %" PRId64 " runs from %" PRId64 " to %" PRId64
                   ", which falls, leaves the indices or is longer than length",
                   found.batch, found.position, found.value);
  if (found.fault == GS_BAD_PAGE || found.fault == GS_BAD_SWAPPED_PAGE) {
    bool in_a = (found.position == GS_OPERAND_A) == (found.fault == GS_BAD_PAGE);
    return GS_FAIL(&last_error, GSYRK_BAD_INDEX,
                   "%s_indices: batch %" PRId64 ": %" PRId64 " is out of range", in_a ? "a" : "b",
                   found.batch, found.value);
  }
  return GSYRK_OK;
}

gsyrk_status gs_context_finish(gsyrk_context *context) {
  return context->backend->device ? GSYRK_OK : collect(context);
}

gsyrk_status gsyrk_gram(gsyrk_context *context, const gsyrk_problem *problem, void *gram,
                        void *rhs) {
  GS_TRY(gs_context_check(context));
  gsyrk_problem checked;
  GS_TRY(gs_problem_read(problem, &checked, &last_error));
  GS_TRY(gs_gram_check(&checked, gram, rhs, &last_error));
  if (checked.batches == 0 || gs_side(&checked) == 0) return GSYRK_OK;
  const gs_backend *backend = context->backend;
  GS_TRY(backend->gram(context->engine, context->stream, &checked, gram, rhs, &last_error));
  return gs_context_finish(context);
}

gsyrk_status gsyrk_solve_into(gsyrk_context *context, const gsyrk_problem *problem,
                              const gsyrk_solve_results *results) {
  GS_TRY(gs_context_check(context));
  gsyrk_problem checked;
  gsyrk_solve_results to;
  GS_TRY(gs_problem_read(problem, &checked, &last_error));
  GS_TRY(gs_solve_results_read(&checked, results, &to, &last_error));
  if (checked.batches == 0) return GSYRK_OK;
  const gs_backend *backend = context->backend;
  GS_TRY(backend->solve(context->engine, context->stream, &checked, &to, &last_error));
  return gs_context_finish(context);
}

/* The call writes through `info`, which clang-tidy does not see in an initialiser. */
gsyrk_status gsyrk_solve(gsyrk_context *context, const gsyrk_problem *problem, void *solution,
                         int32_t *info) { // NOLINT(readability-non-const-parameter)
  gsyrk_solve_results results = {.size = sizeof results, .solution = solution, .info = info};
  return gsyrk_solve_into(context, problem, &results);
}

/* The solution comes from Cholesky's method, which unlike the eigenvalues is indifferent to the
   scales of G's rows, and costs little beside them. */
gsyrk_status gsyrk_eigh(gsyrk_context *context, const gsyrk_problem *problem,
                        const gsyrk_eigh_results *results) {
  GS_TRY(gs_context_check(context));
  gsyrk_problem checked;
  gsyrk_eigh_results to;
  GS_TRY(gs_problem_read(problem, &checked, &last_error));
  GS_TRY(gs_eigh_results_read(&checked, results, &to, &last_error));
  if (checked.batches == 0) return GSYRK_OK;
  const gs_backend *backend = context->backend;
  gsyrk_solve_results solved = {.size = sizeof solved, .solution = to.solution, .info = to.info};
  if (to.solution)
    GS_TRY(backend->solve(context->engine, context->stream, &checked, &solved, &last_error));
  GS_TRY(backend->eigh(context->engine, context->stream, &checked, &to, &last_error));
  return gs_context_finish(context);
}

gsyrk_status gsyrk_mean(gsyrk_context *context, const gsyrk_problem *problem, void *mean,
                        int64_t *count) {
  GS_TRY(gs_context_check(context));
  gsyrk_problem checked;
  GS_TRY(gs_problem_read(problem, &checked, &last_error));
  GS_TRY(gs_mean_check(&checked, mean, count, &last_error));
  if (checked.batches == 0 || (!mean && !count)) return GSYRK_OK;
  const gs_backend *backend = context->backend;
  GS_TRY(backend->mean(context->engine, context->stream, &checked, mean, count, &last_error));
  return gs_context_finish(context);
}

gsyrk_status gsyrk_gemm(gsyrk_context *context, const gsyrk_product *product, void *out) {
  GS_TRY(gs_context_check(context));
  gsyrk_product checked;
  GS_TRY(gs_product_read(product, out, &checked, &last_error));
  if (checked.batches == 0 || checked.m == 0 || checked.n == 0) return GSYRK_OK;
  const gs_backend *backend = context->backend;
  GS_TRY(backend->gemm(context->engine, context->stream, &checked, out, &last_error));
  return gs_context_finish(context);
}

gsyrk_status gsyrk_synchronize(gsyrk_context *context, gsyrk_counts *counts) {
  GS_TRY(gs_context_check(context));
  GS_TRY(gs_counts_check(counts, &last_error));
  gsyrk_status status = collect(context);
  if (counts) {
    /* A caller built against an earlier header has a shorter struct. */
    context->counts.size = counts->size;
    memcpy(counts, &context->counts, counts->size < sizeof *counts ? counts->size : sizeof *counts);
  }
  context->counts = (gsyrk_counts){0};
  return status;
}
