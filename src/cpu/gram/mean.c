/* Writing each list's mean and count, which opening its batch about the mean finds. */
#include "cpu/gram/mean.h"

#include "cpu/common/batch.h"
#include "cpu/common/reals.h"
#include "cpu/common/schedule.h"

typedef struct mean_call {
  gsyrk_problem problem;
  const gs_gram_kernels *kernels;
  char *means;
  int64_t *counts;
} mean_call;

static void write_means(const void *context, gs_threads threads, gs_range batches) {
  const mean_call *call = context;
  const gsyrk_problem *p = &call->problem;
  int64_t bytes = p->dim * gs_type_size(p->out_type);
  for (int64_t number = batches.begin; number < batches.end; number++) {
    gs_open_batch open;
    /* As for b, an outlier must not cost the mean its digits. */
    bool defined = gs_batch_open_uncounted(call->kernels, threads, p, number, true, &open);
    if (call->counts) call->counts[number] = open.batch.count;
    if (!call->means) continue;
    char *out = call->means + number * bytes;
    gs_submatrix row = {.rows = {0, 1}, .columns = {0, p->dim}, .values = open.batch.center_high};
    if (!defined)
      gs_fill_with_nan(out, bytes);
    else if (!row.values)
      memset(out, 0, bytes);
    else
      threads.workspaces->findings.overflows +=
          call->kernels->store(&row, out, p->out_type, p->dim, false);
  }
}

/* The threads write through `counts`, which clang-tidy does not see in an initialiser. */
gsyrk_status gs_cpu_mean(const gs_isa *isa, gs_threads threads, const gsyrk_problem *problem,
                         void *means, int64_t *counts, // NOLINT(readability-non-const-parameter)
                         gs_error *error) {
  mean_call call = {*problem, gs_isa_problem_kernels(isa, problem)->gram, means, counts};
  call.problem.centering = means ? GSYRK_CENTER_MEAN : GSYRK_CENTER_NONE;
  call.problem.divisor = GSYRK_DIVIDE_NONE;
  gs_batch_operation operation = {
      .problem = &call.problem, .compute = write_means, .context = &call, .submatrices = 1};
  return gs_compute_batches(threads, &operation, error);
}
