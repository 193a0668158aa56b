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
  int64_t group; /* how many batches are decomposed together */
  bool points;   /* point_grams gives all of G, and nothing needs a batch's count */
} eigh_call;

static int64_t real_bytes(const gsyrk_problem *p) { return gs_type_size(gs_real_type(p)); }

static int64_t own_bytes(const gsyrk_problem *p) {
  return gs_eigh_values(gs_side(p)) * real_bytes(p);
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

/* The lower triangle of a batch's G in scratch, after so many others. */
static gs_submatrix matrix_in_slot(const eigh_call *call, gs_threads threads, int64_t slot) {
  int64_t side = call->side, stride = gs_row_stride(side);
  return (gs_submatrix){{0, side},
                        {0, side},
                        threads.workspaces->arrays.own +
                            slot * side * stride * real_bytes(call->problem),
                        stride};
}

/* Returns false if the batch has no matrix. The kernels write whole tiles, and so may overwrite the
   slots that follow. */
static bool fill_slot(const eigh_call *call, gs_threads threads, int64_t slot, gs_batch *batch) {
  gs_open_batch open;
  bool opened = open_batch(call, threads, batch->number, &open);
  *batch = open.batch;
  if (!opened) return false;
  gs_submatrix gram = matrix_in_slot(call, threads, slot);
  gs_batch_gram(&open, &gram);
  if (gs_used_side(batch) < call->side) call->kernels->move_padding_last(batch, &gram);
  return true;
}

static void decompose_alone(const eigh_call *call, gs_threads threads, int64_t number) {
  gs_batch batch = {.number = number};
  if (!fill_slot(call, threads, 0, &batch)) {
    write_batch(call, threads.workspaces, &batch, NULL);
    return;
  }
  int64_t used = gs_used_side(&batch);
  gs_spectrum spectrum = call->kernels->decompose(threads.workspaces->arrays.own, call->side, used,
                                                  wanted_vectors(call, used));
  write_batch(call, threads.workspaces, &batch, &spectrum);
}

/* Returns a mask of the batches that have a matrix. */
static uint32_t fill_slots(const eigh_call *call, gs_threads threads, gs_range numbers,
                           gs_batch *batches) {
  const gsyrk_problem *p = call->problem;
  uint32_t present = (UINT32_C(1) << gs_count(numbers)) - 1;
  for (int64_t slot = 0; slot < gs_count(numbers); slot++)
    batches[slot] = (gs_batch){.problem = p, .number = numbers.begin + slot};
  for (int64_t slot = 0; slot < gs_count(numbers); slot++) {
    if (call->points) {
      gs_submatrix first = matrix_in_slot(call, threads, slot);
      slot = call->gram->point_grams(p, (gs_range){numbers.begin + slot, numbers.end}, first.values,
                                     first.stride, threads.workspaces->arrays.panels) -
             numbers.begin;
    }
    if (slot < gs_count(numbers) && !fill_slot(call, threads, slot, &batches[slot]))
      present ^= UINT32_C(1) << slot;
  }
  return present;
}

static void write_together(const eigh_call *call, gs_workspace *workspace, gs_range numbers) {
  gsyrk_eigh_results to = gs_eigh_results_slice(call->problem, *call->results, numbers.begin);
  workspace->findings.overflows +=
      call->kernels->write_group(call->problem, gs_count(numbers), &to, workspace->arrays.own);
  memset(to.info, 0, gs_count(numbers) * sizeof *to.info);
}

static void decompose_group(const eigh_call *call, gs_threads threads, gs_range numbers) {
  gs_batch batches[GS_MAX_SIMD_WIDTH];
  gs_spectrum spectra[GS_MAX_SIMD_WIDTH];
  uint32_t present = fill_slots(call, threads, numbers, batches);
  call->kernels->decompose_group(threads.workspaces->arrays.own, call->side, present,
                                 call->results->vectors || call->results->power, spectra);
  bool together = !call->results->power && !call->results->solution;
  for (int64_t slot = 0; slot < gs_count(numbers); slot++)
    together &= present >> slot & 1 && spectra[slot].outcome == GS_DECOMPOSED &&
                gs_used_side(&batches[slot]) == call->side;
  if (together) write_together(call, threads.workspaces, numbers);
  for (int64_t slot = 0; !together && slot < gs_count(numbers); slot++)
    write_batch(call, threads.workspaces, &batches[slot],
                present >> slot & 1 ? &spectra[slot] : NULL);
}

static void decompose_batches(const void *context, gs_threads threads, gs_range batches) {
  const eigh_call *call = context;
  for (int64_t first = batches.begin; first < batches.end; first += call->group)
    if (call->group > 1)
      decompose_group(call, threads, gs_subrange(batches, first, call->group));
    else
      decompose_alone(call, threads, first);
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
  eigh_call call = {.problem = problem,
                    .results = results,
                    .gram = gs_isa_problem_kernels(isa, problem)->gram,
                    .kernels = gs_real_type(problem) == GSYRK_F64 ? isa->f64.eigh : isa->f32.eigh,
                    .side = gs_side(problem)};
  call.group = call.side <= GS_MAX_EIGH_GROUP_SIDE ? call.kernels->simd_width : 1;
  call.points =
      gs_suits_point_grams(problem) && !problem->base && !gs_has_ridge(problem) && !results->power;
  gs_batch_operation operation = {.problem = problem,
                                  .compute = decompose_batches,
                                  .context = &call,
                                  .own_bytes = own_bytes(problem),
                                  .group = call.group,
                                  .extra_terms =
                                      8.0 * (double)call.side + 4.0 * (double)results->apply_rows,
                                  .submatrices = 1}; /* one thread decomposes a matrix */
  return gs_compute_batches(threads, &operation, error);
}
