/* Choosing each batch's method, and writing its solution and flag. */
#include "cpu/solve/solve.h"

#include "core/backend.h"
#include "cpu/common/batch.h"
#include "cpu/common/reals.h"
#include "cpu/common/schedule.h"
#include "cpu/solve/further.h"

typedef struct solve_call {
  const gsyrk_problem *problem;
  const gs_cpu_kernels *kernels;
  const gsyrk_solve_results *results;
  char *solutions;
  int32_t *info;
  gs_base_cache *base; /* or null */
  bool plain;
} solve_call;

static int64_t real_bytes(const gsyrk_problem *p) { return gs_type_size(gs_real_type(p)); }
static int64_t row_bytes(const gsyrk_problem *p) {
  return gs_row_stride(gs_side(p)) * real_bytes(p);
}
static int64_t solution_bytes(const gsyrk_problem *p) {
  return p->responses * gs_side(p) * gs_type_size(p->out_type);
}
static bool has_groups(const gsyrk_problem *p) { return gs_side(p) <= GS_MAX_GROUP_SIDE; }

/* A thread's own scratch is the rows for x and then those of the system, or else the slots of a
   group, which take more. */
static int64_t own_bytes(const gsyrk_problem *p) {
  if (has_groups(p)) return real_bytes(p) * GS_MAX_SIMD_WIDTH * GS_SLOT_VALUES;
  return (GS_RESPONSE_ROWS + gs_system_rows(p)) * row_bytes(p);
}

typedef struct solve_arrays {
  void *x, *system, *scratch;
} solve_arrays;

static solve_arrays arrays_of(const gs_open_batch *open) {
  const gs_batch_arrays *arrays = &open->threads.workspaces->arrays;
  return (solve_arrays){
      arrays->own, arrays->own + GS_RESPONSE_ROWS * row_bytes(open->batch.problem), arrays->panels};
}

static gs_submatrix gram_of(const gs_open_batch *open, int64_t side) {
  return (gs_submatrix){{0, side}, {0, side}, arrays_of(open).system, gs_row_stride(side)};
}

static bool solve_full(const solve_call *call, const gs_open_batch *open, int64_t side) {
  solve_arrays arrays = arrays_of(open);
  gs_submatrix gram = gram_of(open, side);
  if (call->problem->form == GSYRK_OUTER)
    gs_batch_system(open, &gram, arrays.x);
  else
    gs_batch_gram(open, &gram);
  return call->kernels->solve->solve_full(&open->batch, &gram, arrays.x, arrays.scratch);
}

/* Whether a failed solve_full met NaN or Inf. It has left b or x, but G must be computed again. */
static bool met_nonfinite(const gs_open_batch *open, int64_t side) {
  gsyrk_type real = gs_real_type(open->batch.problem);
  if (!gs_are_finite(arrays_of(open).x, real, side)) return true;
  gs_submatrix gram = gram_of(open, side);
  gs_batch_gram(open, &gram);
  return !gs_is_triangle_finite(&gram, real);
}

static bool has_negative_weight(const gs_batch *batch) {
  const gsyrk_problem *p = batch->problem;
  for (int64_t entry = batch->entries.begin; p->weights && entry < batch->entries.end; entry++)
    if (!(gs_real_at(p->weights, gs_real_type(p), entry) >= 0) &&
        gs_stored_index(p, entry) != p->pad)
      return true;
  return false;
}

/* The weights are checked before any vector is read, so that a list with a negative one costs no
   more than its full system. */
static bool solve_smaller(const solve_call *call, const gs_open_batch *open) {
  if (has_negative_weight(&open->batch)) return false;
  solve_arrays arrays = arrays_of(open);
  const gs_factored_base *base =
      call->base ? gs_base_cache_factors(call->base, call->problem, arrays.system, arrays.scratch)
                 : NULL;
  if (call->base && !base) return false;
  return call->kernels->solve->solve_smaller(&open->batch, base, arrays.x, arrays.system,
                                             arrays.scratch);
}

/* Whether the smaller system is the faster, by limits that are fitted to timings. They follow from
   the batch's own count, or its bits would depend on its neighbours. */
static bool prefers_smaller(const gsyrk_problem *p, int64_t count) {
  if (has_groups(p) || p->prior) return false;
  if (p->form == GSYRK_INNER) return 100 * p->dim <= 60 * count;
  int64_t percent = !p->base ? 80 : gs_ridge_varies(p) ? 25 : 45;
  return 100 * count <= percent * p->dim;
}

/* Leaves x in the first thread's scratch. A batch that is singular by its count is still computed,
   to learn whether it also holds NaN or Inf. */
static bool solve(const solve_call *call, const gs_open_batch *open, int64_t side) {
  const gsyrk_problem *p = call->problem;
  bool singular = gs_is_singular_by_count(&open->batch);
  bool smaller_first = prefers_smaller(p, open->batch.count);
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

static bool open_batch(const solve_call *call, gs_threads threads, int64_t number,
                       gs_open_batch *open) {
  return gs_batch_open(call->kernels->gram, threads, call->problem, number,
                       call->problem->form == GSYRK_OUTER, open);
}

static void flag(const solve_call *call, gs_threads threads, int64_t number) {
  int64_t bytes = solution_bytes(call->problem);
  gs_fill_with_nan(call->solutions + number * bytes, bytes);
  gsyrk_solve_results to = gs_solve_results_slice(call->problem, *call->results, number);
  int64_t side = gs_side(call->problem), size = gs_type_size(call->problem->out_type);
  if (to.logdet) gs_fill_with_nan(to.logdet, size);
  if (to.inverse) gs_fill_with_nan(to.inverse, side * side * size);
  call->info[number] = 1;
  threads.workspaces->findings.failed_solves++;
}

/* Each further response takes a few products of a matrix with a vector there, which are slow beside
   the full system's tiles. So the list must be the shorter, the more responses there are. */
static bool write_responses_by_smaller(const solve_call *call, const gs_open_batch *open,
                                       char *out) {
  const gsyrk_problem *p = call->problem;
  int64_t count = open->batch.count, side = p->dim;
  if (call->results->logdet || call->results->inverse || p->responses > GS_RESPONSE_ROWS ||
      count == 0 || !prefers_smaller(p, count) || count * (p->responses - 1) * 32 > side * side ||
      gs_is_singular_by_count(&open->batch) || !solve_smaller(call, open))
    return false;
  gs_submatrix x = {{0, p->responses}, {0, side}, arrays_of(open).x, gs_row_stride(side)};
  open->threads.workspaces->findings.overflows +=
      open->kernels->store(&x, out, p->out_type, side, false);
  return true;
}

static bool write_results(const solve_call *call, const gs_open_batch *open) {
  char *out = call->solutions + open->batch.number * solution_bytes(call->problem);
  if (call->plain) return write_solution(call, open, out);
  if (write_responses_by_smaller(call, open, out)) return true;
  gsyrk_solve_results to =
      gs_solve_results_slice(call->problem, *call->results, open->batch.number);
  solve_arrays arrays = arrays_of(open);
  return gs_solve_further(call->kernels->solve, open, &to, arrays.x, arrays.system);
}

static void solve_alone(const solve_call *call, gs_threads threads, int64_t number) {
  gs_open_batch open;
  if (open_batch(call, threads, number, &open) && write_results(call, &open))
    call->info[number] = 0;
  else
    flag(call, threads, number);
}

/* What fill_slot returns for a batch that has no matrix, and whose cause is already recorded. */
enum { REFUSED = -1 };

/* Sums a batch into its slot of a group, and returns its count, or 0 to leave it out. A sum of
   several parts is left out so that threads can share it. Only a centre or a sum of the
   weights needs the list to be scanned beforehand. */
static int64_t fill_slot(const solve_call *call, gs_threads threads, int64_t number, void *slot,
                         double *divisor) {
  const gsyrk_problem *p = call->problem;
  gs_open_batch open;
  open.batch = (gs_batch){.problem = p, .number = number};
  if (!gs_batch_entries(p, number, &open.batch.entries)) return 0;
  int64_t terms = p->form == GSYRK_INNER ? p->dim : gs_count(open.batch.entries);
  if (terms == 0 || terms > GS_PART_TERMS || p->vectors == 0) return 0;
  bool scanned = p->centering || gs_divides_by_sum(p);
  if (scanned && !open_batch(call, threads, number, &open)) return REFUSED;
  open.batch.count =
      call->kernels->solve->sum_into_slot(&open.batch, slot, threads.workspaces->arrays.panels);
  *divisor = scanned ? open.batch.divisor : (double)gs_divisor(p, open.batch.count);
  if (!call->plain && p->form == GSYRK_INNER && open.batch.count < p->length) return 0;
  return open.batch.count < 0 || gs_is_singular_by_count(&open.batch) ? 0 : open.batch.count;
}

/* These two return a mask of the batches that they have solved and written. */
static uint32_t solve_plain_slots(const solve_call *call, gs_workspace *workspace,
                                  const gs_group *group) {
  const gsyrk_problem *p = call->problem;
  uint32_t solved = call->kernels->solve->solve_group(group, workspace->arrays.panels);
  gs_submatrix rows = {
      {0, gs_count(group->batches)}, {0, gs_side(p)}, group->slots, GS_SLOT_VALUES};
  workspace->findings.overflows +=
      call->kernels->gram->store(&rows, call->solutions + group->batches.begin * solution_bytes(p),
                                 p->out_type, gs_side(p), false);
  return solved;
}

static uint32_t solve_further_slots(const solve_call *call, gs_workspace *workspace,
                                    const gs_group *group) {
  const gsyrk_problem *p = call->problem;
  int64_t side = gs_side(p);
  uint32_t solved =
      call->kernels->solve->solve_group_further(group, call->results, workspace->arrays.panels);
  for (int64_t at = 0; at < gs_count(group->batches); at++) {
    gsyrk_solve_results to = gs_solve_results_slice(p, *call->results, group->batches.begin + at);
    const struct {
      void *out;
      int64_t place, height, width;
    } parts[] = {{to.solution, GS_SLOT_B, p->responses, side},
                 {to.inverse, 0, side, side},
                 {to.logdet, GS_SLOT_LOGDET, 1, 1}};
    for (size_t part = 0; solved >> at & 1 && part < sizeof parts / sizeof *parts; part++) {
      char *values =
          (char *)group->slots + (at * GS_SLOT_VALUES + parts[part].place) * real_bytes(p);
      gs_submatrix rows = {
          {0, parts[part].height}, {0, parts[part].width}, values, GS_MAX_GROUP_SIDE};
      if (parts[part].out)
        workspace->findings.overflows += call->kernels->gram->store(
            &rows, parts[part].out, p->out_type, parts[part].width, false);
    }
  }
  return solved;
}

/* A batch that the group leaves out or fails to solve is then taken alone, which finds the cause.
 */
static void solve_group(const solve_call *call, gs_threads threads, gs_range batches) {
  const gsyrk_problem *p = call->problem;
  gs_workspace *workspace = threads.workspaces;
  gs_group group = {.problem = p, .batches = batches, .slots = workspace->arrays.own};
  int64_t slot_bytes = GS_SLOT_VALUES * real_bytes(p);
  for (int64_t at = 0; at < gs_count(batches); at++)
    group.counts[at] = fill_slot(call, threads, batches.begin + at,
                                 workspace->arrays.own + at * slot_bytes, &group.divisors[at]);
  uint32_t solved =
      (call->plain ? solve_plain_slots : solve_further_slots)(call, workspace, &group);
  for (int64_t at = 0; at < gs_count(batches); at++) {
    if (solved >> at & 1)
      call->info[batches.begin + at] = 0;
    else if (group.counts[at] == REFUSED)
      flag(call, threads, batches.begin + at);
    else
      solve_alone(call, threads, batches.begin + at);
  }
}

static void solve_batches(const void *context, gs_threads threads, gs_range batches) {
  const solve_call *call = context;
  int64_t width = call->kernels->solve->simd_width;
  if (has_groups(call->problem) && call->problem->responses <= GS_MAX_GROUP_RESPONSES)
    for (int64_t first = batches.begin; first < batches.end; first += width)
      solve_group(call, threads, gs_subrange(batches, first, width));
  else
    for (int64_t number = batches.begin; number < batches.end; number++)
      solve_alone(call, threads, number);
}

double gs_cpu_solve_scratch_bytes(const gsyrk_problem *problem) {
  return gs_batch_scratch_bytes(problem, own_bytes(problem));
}

gsyrk_status gs_cpu_solve(const gs_isa *isa, gs_threads threads, gs_base_cache *base,
                          const gsyrk_problem *problem, const gsyrk_solve_results *results,
                          gs_error *error) {
  if (gs_side(problem) == 0) {
    memset(results->info, 0, problem->batches * sizeof *results->info);
    if (results->logdet)
      memset(results->logdet, 0, problem->batches * gs_type_size(problem->out_type));
    return GSYRK_OK;
  }
  solve_call call = {.problem = problem,
                     .kernels = gs_isa_problem_kernels(isa, problem),
                     .results = results,
                     .solutions = results->solution,
                     .info = results->info,
                     .plain = gs_is_plain_solve(problem, results)};
  if (problem->base && !problem->prior && !has_groups(problem) && !results->logdet &&
      !results->inverse) {
    GS_TRY(gs_base_cache_reserve(base, problem, error));
    call.base = base;
  }
  gs_batch_operation operation = {.problem = problem,
                                  .compute = solve_batches,
                                  .context = &call,
                                  .own_bytes = own_bytes(problem),
                                  .extra_terms = (double)gs_side(problem) / 3,
                                  .submatrices = 1}; /* one thread factors a system */
  return gs_compute_batches(threads, &operation, error);
}
