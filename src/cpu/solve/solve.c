/* Choosing each batch's system, full or smaller, and writing its solution and flag. */
#include "cpu/solve/solve.h"

#include <omp.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "core/backend.h"
#include "cpu/common/batch.h"
#include "cpu/common/reals.h"
#include "cpu/common/schedule.h"

/* The base is factored by the first batch that is short enough to need it, if there is one. */
typedef struct shared_base {
  gs_factored_base factors;
  int64_t bytes; /* of its arrays, which follow each other */
  omp_lock_t lock;
  atomic_bool factored;
  bool definite;
} shared_base;

typedef struct solve_call {
  const gsyrk_problem *problem;
  const gs_cpu_kernels *kernels;
  char *solutions;
  int32_t *info;
  int64_t longest_short_list;
  shared_base *base; /* or null */
} solve_call;

static int64_t row_bytes(const gsyrk_problem *p) {
  return gs_row_stride(gs_side(p)) * gs_type_size(gs_real_type(p));
}

/* A thread's own scratch is one row for x, and then the rows of the system. */
static int64_t own_bytes(const gsyrk_problem *p) {
  return (1 + gs_system_rows(gs_side(p))) * row_bytes(p);
}

typedef struct solve_arrays {
  void *x, *system, *scratch;
} solve_arrays;

static solve_arrays arrays_of(const gs_open_batch *open) {
  const gs_batch_arrays *arrays = &open->threads.workspaces->arrays;
  return (solve_arrays){arrays->own, arrays->own + row_bytes(open->batch.problem), arrays->panels};
}

static gs_submatrix compute_gram(const gs_open_batch *open, int64_t side) {
  gs_submatrix gram = {{0, side}, {0, side}, arrays_of(open).system, gs_row_stride(side)};
  gs_batch_gram(open, &gram);
  return gram;
}

static bool solve_full(const solve_call *call, const gs_open_batch *open, int64_t side) {
  solve_arrays arrays = arrays_of(open);
  gs_submatrix gram = compute_gram(open, side);
  if (call->problem->form == GSYRK_OUTER) gs_batch_rhs(open, arrays.x);
  return call->kernels->solve->solve_full(&open->batch, &gram, arrays.x, arrays.scratch);
}

/* Whether a failed solve_full met NaN or Inf. It has left b or x, but G must be computed again. */
static bool met_nonfinite(const gs_open_batch *open, int64_t side) {
  gsyrk_type real = gs_real_type(open->batch.problem);
  if (!gs_are_finite(arrays_of(open).x, real, side)) return true;
  gs_submatrix gram = compute_gram(open, side);
  for (int64_t row = 0; row < side; row++)
    if (!gs_are_finite(gs_element_at(gram.values, row * gram.stride, real), real, row + 1))
      return true;
  return false;
}

/* Returns whether base plus ridge is positive definite. */
static bool factor_base_once(const solve_call *call, solve_arrays arrays) {
  shared_base *base = call->base;
  if (base->factored) return base->definite;
  omp_set_lock(&base->lock);
  if (!base->factored) {
    memset(base->factors.matrix, 0, base->bytes);
    base->definite = call->kernels->solve->factor_base(call->problem, &base->factors, arrays.system,
                                                       arrays.scratch);
    base->factored = true;
  }
  omp_unset_lock(&base->lock);
  return base->definite;
}

static bool solve_smaller(const solve_call *call, const gs_open_batch *open) {
  if (call->problem->base && !call->base) return false;
  solve_arrays arrays = arrays_of(open);
  if (call->base && !factor_base_once(call, arrays)) return false;
  return call->kernels->solve->solve_smaller(&open->batch, call->base ? &call->base->factors : NULL,
                                             arrays.x, arrays.system, arrays.scratch);
}

/* Leaves x in the first thread's scratch. A batch that is singular by its count is still computed,
   to learn whether it also holds NaN or Inf. */
static bool solve(const solve_call *call, const gs_open_batch *open, int64_t side) {
  const gsyrk_problem *p = call->problem;
  bool singular = gs_singular_by_count(p, open->batch.count, gs_ridge(p, open->batch.number, 0));
  bool smaller_first = open->batch.count <= call->longest_short_list;
  if (!singular && smaller_first && solve_smaller(call, open)) return true;
  if (solve_full(call, open, side) && !singular) return true;
  bool nonfinite = met_nonfinite(open, side);
  if (!singular && !smaller_first && gs_smaller_system_suffices(p, open->batch.count) &&
      solve_smaller(call, open))
    return true;
  open->threads.workspaces->findings.nonfinite_solves += nonfinite;
  return false;
}

static bool write_solution(const solve_call *call, const gs_open_batch *open, char *out) {
  const gsyrk_problem *p = call->problem;
  /* In the inner form, the rows past the end of a list are left out of its system. */
  int64_t side = p->form == GSYRK_INNER ? gs_count(open->batch.entries) : p->dim;
  int64_t size = gs_type_size(p->out_type), solved = open->batch.count ? side : 0;
  if (solved) {
    if (!solve(call, open, side)) return false;
    gs_submatrix row = {.rows = {0, 1}, .columns = {0, side}, .values = arrays_of(open).x};
    open->threads.workspaces->findings.overflows +=
        open->kernels->store(&row, out, p->out_type, side, false);
  }
  memset(out + solved * size, 0, (gs_side(p) - solved) * size);
  return true;
}

static void solve_batches(const void *context, gs_threads threads, gs_range batches) {
  const solve_call *call = context;
  int64_t bytes = gs_side(call->problem) * gs_type_size(call->problem->out_type);
  bool outer = call->problem->form == GSYRK_OUTER;
  for (int64_t number = batches.begin; number < batches.end; number++) {
    char *out = call->solutions + number * bytes;
    gs_open_batch open;
    bool solved =
        gs_batch_open(call->kernels->gram, threads, call->problem, number, outer, &open) &&
        write_solution(call, &open, out);
    call->info[number] = !solved;
    if (solved) continue;
    gs_fill_with_nan(out, bytes);
    threads.workspaces->findings.failed_solves++;
  }
}

/* The count of entries up to which the smaller system is the faster. It must not depend on the
   lists, or a batch's bits would depend on its neighbours. */
static int64_t longest_short_list(const gsyrk_problem *p) {
  enum { LEAST_SIDE = 12 };
  if (p->form == GSYRK_INNER || p->dim < LEAST_SIDE) return 0;
  if (!p->base) return p->dim * 2 / 3;
  /* A base is factored together with the ridge, which pays only if all batches share that. */
  return gs_ridge_varies(p) ? 0 : p->dim * 3 / 8;
}

static gsyrk_status solve_all(gs_threads threads, const solve_call *call, gs_error *error) {
  gs_batch_operation operation = {.problem = call->problem,
                                  .compute = solve_batches,
                                  .context = call,
                                  .own_bytes = own_bytes(call->problem),
                                  .extra_terms = (double)gs_side(call->problem) / 3,
                                  .submatrices = 1}; /* one thread factors a system */
  return gs_compute_batches(threads, &operation, error);
}

static gsyrk_status solve_all_with_base(gs_threads threads, solve_call call, gs_error *error) {
  int64_t row = row_bytes(call.problem);
  int64_t matrix = gs_round_up(call.problem->dim, GS_MAX_SIMD_WIDTH) * row;
  shared_base base = {.bytes = 2 * (matrix + row)};
  char *memory = aligned_alloc(GS_CACHE_LINE, base.bytes);
  if (!memory) return GS_FAIL(error, GSYRK_NO_MEMORY, "no memory for the factors of the base");
  base.factors = (gs_factored_base){.matrix = memory,
                                    .inverse_root = memory + matrix,
                                    .diagonal = memory + 2 * matrix,
                                    .pivots = memory + 2 * matrix + row};
  call.base = &base;
  omp_init_lock(&base.lock);
  gsyrk_status status = solve_all(threads, &call, error);
  omp_destroy_lock(&base.lock);
  free(memory);
  return status;
}

double gs_cpu_solve_scratch_bytes(const gsyrk_problem *problem) {
  return gs_batch_scratch_bytes(problem, own_bytes(problem));
}

gsyrk_status gs_cpu_solve(const gs_isa *isa, gs_threads threads, const gsyrk_problem *problem,
                          void *solution, int32_t *info, gs_error *error) {
  if (gs_side(problem) == 0) {
    memset(info, 0, problem->batches * sizeof *info);
    return GSYRK_OK;
  }
  solve_call call = {.problem = problem,
                     .kernels = gs_isa_problem_kernels(isa, problem),
                     .solutions = solution,
                     .info = info,
                     .longest_short_list = longest_short_list(problem)};
  if (problem->base && call.longest_short_list) return solve_all_with_base(threads, call, error);
  return solve_all(threads, &call, error);
}
