#include "cpu/common/schedule.h"

#include "cpu/common/batch.h"
#include "cpu/common/region.h"

/* Costs are counted in multiply-adds. These are about what it costs to fetch one vector, and to
   wake one thread. */
static const double FETCH_COST = 200, THREAD_COST = 2e5;
/* Each thread takes about this many ranges of batches, so that all finish close together. */
enum { RANGES_PER_THREAD = 32 };
/* Between two looks for an interrupt a thread computes one batch, or several of at most this cost.
 */
static const double SLICE_COST = 3e7;

/* The bytes of a thread's gs_batch_arrays. Each is sized for f64, and is whole cache lines. */
typedef struct array_bytes {
  int64_t panels, submatrix, vector, total;
} array_bytes;

static array_bytes array_bytes_for(const gsyrk_problem *p, int64_t own_bytes) {
  int64_t value = sizeof(double), stride = gs_submatrix_stride(p);
  array_bytes of = {.panels = value * 2 * GS_PANEL_VALUES, .submatrix = value * stride * stride};
  if (p->form == GSYRK_OUTER || (p->centering && p->vectors > 0))
    of.vector = value * gs_round_up(p->dim + 1, GS_MAX_SIMD_WIDTH);
  if (__builtin_mul_overflow(of.vector, 4, &of.total) ||
      __builtin_add_overflow(of.total, of.panels + 5 * of.submatrix + own_bytes, &of.total))
    of.total = INT64_MAX & -GS_CACHE_LINE;
  return of;
}

double gs_batch_scratch_bytes(const gsyrk_problem *problem, int64_t own_bytes) {
  array_bytes of = array_bytes_for(problem, own_bytes);
  /* The second term is the thread's slot in the ring buffer of a long sum. */
  return (double)of.total + (double)gs_max(of.submatrix, of.vector);
}

static void *take(char **memory, int64_t bytes) {
  *memory += bytes;
  return *memory - bytes;
}

static gsyrk_status lay_out_scratch(gs_threads threads, const gs_batch_operation *operation,
                                    gs_error *error) {
  array_bytes of = array_bytes_for(operation->problem, operation->own_bytes);
  GS_TRY(gs_threads_reserve(threads, of.total, error));
  for (int thread = 0; thread < threads.count; thread++) {
    gs_batch_arrays *arrays = &threads.workspaces[thread].arrays;
    char *memory = threads.workspaces[thread].memory;
    arrays->panels = take(&memory, of.panels);
    arrays->submatrix = take(&memory, of.submatrix);
    arrays->spare_submatrix = take(&memory, of.submatrix);
    arrays->submatrix_totals = take(&memory, of.submatrix);
    arrays->output_buffers[0] = take(&memory, of.submatrix);
    arrays->output_buffers[1] = take(&memory, of.submatrix);
    arrays->own = take(&memory, operation->own_bytes);
    arrays->center_high = take(&memory, of.vector);
    arrays->center_low = take(&memory, of.vector);
    arrays->vector = take(&memory, of.vector);
    arrays->vector_totals = take(&memory, of.vector);
  }
  return GSYRK_OK;
}

static double batch_cost(const gs_batch_operation *operation, double length) {
  const gsyrk_problem *p = operation->problem;
  double side = (double)gs_side(p), terms = p->form == GSYRK_INNER ? (double)p->dim : length;
  double responses = (double)(p->responses - 1) * side * (length + side);
  return (terms + operation->extra_terms + 8) * side * side / 2 + responses +
         (length + 8) * FETCH_COST;
}

static double range_cost(const gs_batch_operation *operation, gs_range batches) {
  const gsyrk_problem *p = operation->problem;
  double count = (double)gs_count(batches), length = (double)p->length;
  if (p->offsets)
    length = fabs((double)p->offsets[batches.end] - (double)p->offsets[batches.begin]) / count;
  return count * batch_cost(operation, length);
}

/* Slices are powers of two, and at least a group. */
static void compute_in_slices(gs_threads threads, const gs_batch_operation *operation,
                              gs_range batches) {
  for (gs_range slice; batches.begin < batches.end && !gs_interrupted();
       batches.begin = slice.end) {
    int64_t size = 1 << 16;
    do {
      slice = gs_subrange(batches, batches.begin, size);
      size /= 2;
    } while (size >= gs_max(operation->group, 1) && range_cost(operation, slice) > SLICE_COST);
    operation->compute(operation->context, threads, slice);
  }
}

/* Whether a batch costs more than one thread should take, and has parts or submatrices to share. */
static bool needs_all_threads(const gs_batch_operation *operation, int64_t number,
                              double most_for_one) {
  const gsyrk_problem *p = operation->problem;
  gs_range entries;
  if (!gs_batch_entries(p, number, &entries)) return false;
  int64_t terms = p->form == GSYRK_INNER ? p->dim : gs_count(entries);
  return (terms > GS_PART_TERMS || operation->submatrices > 1) &&
         batch_cost(operation, (double)gs_count(entries)) > most_for_one;
}

/* How many threads a batch of average length can keep busy. */
static int64_t parallelism_of_batch(const gs_batch_operation *operation) {
  const gsyrk_problem *p = operation->problem;
  int64_t terms = p->form == GSYRK_INNER ? p->dim : p->entries / p->batches;
  return gs_max(gs_ceil_div(terms, GS_PART_TERMS), operation->submatrices);
}

/* Computes the batches that need only one thread, and returns how many others it has skipped. */
static int64_t compute_small_batches(gs_threads thread, const gs_batch_operation *operation,
                                     gs_range batches, double most_for_one) {
  int64_t skipped = 0;
  for (int64_t begin = batches.begin, end; begin < batches.end && !gs_interrupted();
       begin = end + 1) {
    for (end = begin; end < batches.end && !needs_all_threads(operation, end, most_for_one);) end++;
    compute_in_slices(thread, operation, (gs_range){begin, end});
    skipped += end < batches.end;
  }
  return skipped;
}

static void finish(const gs_batch_operation *operation, gs_threads threads) {
  if (operation->finish) operation->finish(operation->context, threads.workspaces);
}

static void compute_in_parallel(gs_threads threads, const gs_batch_operation *operation,
                                double cost) {
  const gsyrk_problem *p = operation->problem;
  /* Equal batches go to one thread each, unless splitting them keeps more threads busy. */
  bool one_each =
      gs_min(p->batches, threads.count) >= parallelism_of_batch(operation) && !p->offsets;
  double most_for_one = one_each ? cost : cost / threads.count / 3;
  int64_t step = 1 + p->batches / threads.count / RANGES_PER_THREAD, skipped = 0;
  if (operation->group) step = gs_round_up(step, operation->group);
  gs_region region;
  gs_region_open(&region);
#pragma omp parallel num_threads(threads.count) reduction(+ : skipped)
  {
    gs_region_enter(&region);
    gs_threads thread = gs_this_thread(threads);
#pragma omp for schedule(dynamic) nowait
    for (int64_t first = 0; first < p->batches; first += step)
      skipped += compute_small_batches(
          thread, operation, gs_subrange((gs_range){0, p->batches}, first, step), most_for_one);
    finish(operation, thread);
    gs_region_leave(&region);
  }
  for (int64_t number = 0; skipped > 0; number++) {
    if (!needs_all_threads(operation, number, most_for_one)) continue;
    compute_in_slices(threads, operation, (gs_range){number, number + 1});
    skipped--;
  }
}

gsyrk_status gs_compute_batches(gs_threads threads, const gs_batch_operation *operation,
                                gs_error *error) {
  const gsyrk_problem *p = operation->problem;
  double batches = (double)p->batches;
  double cost = batches * batch_cost(operation, (double)p->entries / batches);
  threads = gs_threads_for_cost(threads, cost, THREAD_COST);
  GS_TRY(lay_out_scratch(threads, operation, error));
  if (threads.count > 1)
    compute_in_parallel(threads, operation, cost);
  else
    compute_in_slices(threads, operation, (gs_range){0, p->batches});
  finish(operation, threads);
  return gs_interrupt_status(error);
}
