/* Computing each batch's G, having it decomposed, and writing its results and flags. */
#include "cpu/eigh/eigh.h"

#include "core/backend.h"
#include "cpu/common/batch.h"
#include "cpu/common/reals.h"
#include "cpu/common/schedule.h"

typedef struct eigh_call {
  const gsyrk_problem *problem;
  const gsyrk_eigh_results *results;
  const gs_gram_kernels *gram;
  const gs_eigh_kernels *kernels;
  int64_t side;
} eigh_call;

static int64_t real_bytes(const gsyrk_problem *p) { return gs_type_size(gs_real_type(p)); }

/* A thread's own scratch is that for writing, and then that for decomposing. */
static int64_t writing_bytes(const gsyrk_problem *p) {
  return gs_writing_values(gs_side(p)) * real_bytes(p);
}

static int64_t own_bytes(const gsyrk_problem *p) {
  return writing_bytes(p) + gs_decomposition_values(gs_side(p)) * real_bytes(p);
}

/* With a solution among the results, solve has counted the undefined means. */
static bool open_batch(const eigh_call *call, gs_threads threads, int64_t number,
                       gs_open_batch *open) {
  return call->results->solution
             ? gs_batch_open_uncounted(call->gram, threads, call->problem, number, false, open)
             : gs_batch_open(call->gram, threads, call->problem, number, false, open);
}

static void fill_rows_with_nan(const eigh_call *call, void *out, int64_t rows) {
  if (out) gs_fill_with_nan(out, rows * call->side * gs_type_size(call->problem->out_type));
}

/* `spectrum` is null for a batch that has no matrix. */
static void write_batch(const eigh_call *call, gs_workspace *workspace, const gs_batch *batch,
                        const gs_spectrum *spectrum) {
  const gsyrk_problem *p = call->problem;
  gsyrk_eigh_results to = gs_eigh_results_slice(p, *call->results, batch->number);
  gs_findings *findings = &workspace->findings;
  bool counted = to.solution && *to.info != 0;
  int32_t info = counted ? GSYRK_NO_SOLUTION : 0;
  if (!spectrum || spectrum->outcome != GS_DECOMPOSED) {
    info = GSYRK_NO_EIGENVALUES;
    fill_rows_with_nan(call, to.values, 1);
    fill_rows_with_nan(call, to.vectors, to.vector_count);
    fill_rows_with_nan(call, to.solution, p->responses);
    findings->nonfinite_solves += !counted && spectrum && spectrum->outcome == GS_NOT_FINITE;
  } else if (!call->kernels->write(batch, spectrum, &to, workspace->arrays.own,
                                   &findings->overflows)) {
    info |= GSYRK_NO_POWER;
  }
  if (info & (GSYRK_NO_EIGENVALUES | GSYRK_NO_POWER))
    fill_rows_with_nan(call, to.power, gs_power_rows(p, &to));
  findings->failed_solves += info && !counted;
  *to.info = info;
}

/* The places in the ascending order whose vectors may be needed, before padding adds its zeros. */
static gs_range wanted_vectors(const eigh_call *call, int64_t used) {
  const gsyrk_eigh_results *r = call->results;
  if (r->power) return (gs_range){0, used};
  if (!r->vectors) return (gs_range){0, 0};
  return (gs_range){gs_max(r->first_vector - (call->side - used), 0),
                    gs_min(r->first_vector + r->vector_count, used)};
}

static void decompose_alone(const eigh_call *call, gs_threads threads, int64_t number) {
  gs_open_batch open;
  if (!open_batch(call, threads, number, &open)) {
    write_batch(call, threads.workspaces, &open.batch, NULL);
    return;
  }
  int64_t side = call->side, used = gs_used_side(&open.batch);
  char *memory = threads.workspaces->arrays.own + writing_bytes(call->problem);
  gs_submatrix gram = {{0, side}, {0, side}, memory, gs_row_stride(side)};
  gs_batch_gram(&open, &gram);
  if (used < side) call->kernels->move_padding_last(&open.batch, &gram);
  gs_spectrum spectrum =
      call->kernels->decompose(memory, used, gram.stride, wanted_vectors(call, used));
  write_batch(call, threads.workspaces, &open.batch, &spectrum);
}

static void decompose_batches(const void *context, gs_threads threads, gs_range batches) {
  for (int64_t number = batches.begin; number < batches.end; number++)
    decompose_alone(context, threads, number);
}

double gs_cpu_eigh_scratch_bytes(const gsyrk_problem *problem) {
  return fmax(gs_batch_scratch_bytes(problem, own_bytes(problem)),
              gs_cpu_solve_scratch_bytes(problem));
}

gsyrk_status gs_cpu_eigh(const gs_isa *isa, gs_threads threads, const gsyrk_problem *problem,
                         const gsyrk_eigh_results *results, gs_error *error) {
  if (gs_side(problem) == 0) {
    memset(results->info, 0, problem->batches * sizeof *results->info);
    return GSYRK_OK;
  }
  eigh_call call = {problem, results, gs_isa_problem_kernels(isa, problem)->gram,
                    gs_real_type(problem) == GSYRK_F64 ? isa->f64.eigh : isa->f32.eigh,
                    gs_side(problem)};
  gs_batch_operation operation = {.problem = problem,
                                  .compute = decompose_batches,
                                  .context = &call,
                                  .own_bytes = own_bytes(problem),
                                  .extra_terms = 8.0 * (double)call.side,
                                  .submatrices = 1}; /* one thread decomposes a matrix */
  return gs_compute_batches(threads, &operation, error);
}
