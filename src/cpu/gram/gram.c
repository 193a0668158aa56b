/* Computing each batch's G and b, and writing them to the output. */
#include "cpu/gram/gram.h"

#include "core/backend.h"
#include "cpu/common/batch.h"
#include "cpu/common/reals.h"
#include "cpu/common/region.h"
#include "cpu/common/schedule.h"

/* Non-temporal stores are used from these sizes on, in bytes. A smaller matrix has too few whole
   cache lines, and a smaller output is better left in the cache for the caller. */
enum { LEAST_STREAMED_MATRIX = 2 << 10, LEAST_STREAMED_OUTPUT = 2 << 20 };

typedef struct gram_call {
  const gsyrk_problem *problem;
  const gs_gram_kernels *kernels;
  char *gram, *rhs;
  int64_t side, value_bytes, matrix_bytes;
  bool streamed; /* matrices are finished in a buffer, and copied out by non-temporal stores */
  bool in_place; /* the kernels can compute in the output's own layout and type */
  bool points;   /* the vectors are short enough for point_grams, and there is no b to write */
} gram_call;

static char *matrix_of(const gram_call *call, int64_t number) {
  return call->gram + number * call->matrix_bytes;
}

static char *rhs_of(const gram_call *call, int64_t number) {
  return call->rhs + number * call->side * call->value_bytes;
}

/* The submatrix that starts at a row and a column: in `matrix` if possible, else in `scratch`. */
static gs_submatrix submatrix_at(const gram_call *call, char *matrix, int64_t row, int64_t column,
                                 void *scratch) {
  gs_range all = {0, call->side};
  gs_submatrix submatrix = {gs_subrange(all, row, GS_SUBMATRIX_SIDE),
                            gs_subrange(all, column, GS_SUBMATRIX_SIDE), scratch,
                            gs_submatrix_stride(call->problem)};
  if (call->in_place) {
    submatrix.values = matrix + (row * call->side + column) * call->value_bytes;
    submatrix.stride = call->side;
  }
  return submatrix;
}

static void store(const gram_call *call, gs_workspace *workspace, char *matrix,
                  const gs_submatrix *submatrix) {
  const gsyrk_problem *p = call->problem;
  if (call->in_place) return;
  workspace->findings.overflows +=
      call->kernels->store(submatrix, matrix, p->out_type, call->side, p->packed);
}

/* Adds the ridge to a submatrix of S, and writes it and its transpose to `matrix`. */
static void write_submatrix(const gram_call *call, const gs_open_batch *open, char *matrix,
                            const gs_submatrix *submatrix, double ridge) {
  const gsyrk_problem *p = call->problem;
  gs_workspace *workspace = open->threads.workspaces;
  if (gs_on_diagonal(submatrix)) {
    if (ridge != 0) call->kernels->add_ridge(&open->batch, submatrix, ridge);
    if (!p->packed) call->kernels->mirror(p, submatrix, submatrix->values);
  } else if (!p->packed) {
    gs_submatrix transpose = submatrix_at(call, matrix, submatrix->columns.begin,
                                          submatrix->rows.begin, workspace->arrays.spare_submatrix);
    call->kernels->mirror(p, submatrix, transpose.values);
    store(call, workspace, matrix, &transpose);
  }
  store(call, workspace, matrix, submatrix);
}

/* Prefetches what ordinary stores will write of the next matrix: all of a small one, or else the
   cache line that it shares with this one. GCC drops a call that only prefetches, unless it is
   inlined first. */
static inline __attribute__((always_inline)) void prefetch_next_output(const gram_call *call,
                                                                       int64_t number) {
  int64_t bytes = call->matrix_bytes < LEAST_STREAMED_MATRIX ? call->matrix_bytes : 1;
  for (int64_t at = 0; at < bytes; at += GS_CACHE_LINE)
    __builtin_prefetch(matrix_of(call, number + 1) + at, 1);
}

/* Turns an S that is a single submatrix into G, and writes it to `matrix`. */
static void write_whole_matrix(const gram_call *call, const gs_open_batch *open, char *matrix,
                               const gs_submatrix *whole) {
  double trace = gs_needs_trace(call->problem) ? call->kernels->trace(whole) : 0;
  write_submatrix(call, open, matrix, whole, gs_ridge(call->problem, open->batch.number, trace));
}

/* For a G that is a single submatrix. */
static void write_small_matrix(const gram_call *call, const gs_open_batch *open) {
  gs_workspace *workspace = open->threads.workspaces;
  int64_t number = open->batch.number;
  char *matrix = matrix_of(call, number);
  if (call->streamed) matrix = workspace->arrays.output_buffers[workspace->output_buffer];
  prefetch_next_output(call, number);
  gs_submatrix whole = submatrix_at(call, matrix, 0, 0, workspace->arrays.submatrix);
  gs_batch_submatrix(open, &whole);
  write_whole_matrix(call, open, matrix, &whole);
  if (!call->streamed) return;
  call->kernels->finish_copy(&workspace->pending, false);
  workspace->pending = (gs_pending_copy){matrix, matrix_of(call, number), call->matrix_bytes};
  workspace->output_buffer ^= 1;
}

/* The ridge is needed before anything is written, so the submatrices on the diagonal are computed
   an extra time for this. */
static double trace_of_large_matrix(const gram_call *call, const gs_open_batch *open) {
  char *matrix = matrix_of(call, open->batch.number);
  void *scratch = open->threads.workspaces->arrays.submatrix;
  double trace = 0;
  for (int64_t row = 0; row < call->side; row += GS_SUBMATRIX_SIDE) {
    gs_submatrix submatrix = submatrix_at(call, matrix, row, row, scratch);
    gs_batch_submatrix(open, &submatrix);
    trace += call->kernels->trace(&submatrix);
  }
  return trace;
}

/* The submatrices on and below the diagonal. */
static int64_t count_submatrices(const gram_call *call) {
  return gs_triangle(gs_ceil_div(call->side, GS_SUBMATRIX_SIDE));
}

/* Submatrices are numbered row by row, like the elements of a packed triangle. */
static void write_numbered_submatrix(const gram_call *call, const gs_open_batch *open,
                                     int64_t number, double ridge) {
  char *matrix = matrix_of(call, open->batch.number);
  void *scratch = open->threads.workspaces->arrays.submatrix;
  int64_t row = 0;
  while (gs_triangle(row + 1) <= number) row++;
  gs_submatrix submatrix = submatrix_at(call, matrix, row * GS_SUBMATRIX_SIDE,
                                        (number - gs_triangle(row)) * GS_SUBMATRIX_SIDE, scratch);
  gs_batch_submatrix(open, &submatrix);
  if (!gs_interrupted()) write_submatrix(call, open, matrix, &submatrix, ridge);
}

static void write_large_matrix(const gram_call *call, const gs_open_batch *open) {
  const gsyrk_problem *p = call->problem;
  double trace = gs_needs_trace(p) ? trace_of_large_matrix(call, open) : 0;
  double ridge = gs_ridge(p, open->batch.number, trace);
  int64_t submatrices = count_submatrices(call);
  int64_t terms = p->form == GSYRK_INNER ? p->dim : gs_count(open->batch.entries);
  /* The threads share whichever there are more of: the parts of each sum, or the submatrices. */
  if (open->threads.count == 1 || terms / GS_PART_TERMS > submatrices) {
    for (int64_t number = 0; number < submatrices; number++)
      write_numbered_submatrix(call, open, number, ridge);
    return;
  }
  gs_region region;
  gs_region_open(&region);
#pragma omp parallel num_threads(open->threads.count)
  {
    gs_region_enter(&region);
    gs_open_batch on_one_thread = {open->batch, open->kernels, gs_this_thread(open->threads)};
#pragma omp for schedule(dynamic) nowait
    for (int64_t number = 0; number < submatrices; number++)
      write_numbered_submatrix(call, &on_one_thread, number, ridge);
    gs_region_leave(&region);
  }
}

static void write_rhs(const gram_call *call, const gs_open_batch *open) {
  gs_workspace *workspace = open->threads.workspaces;
  gs_submatrix row = {
      .rows = {0, 1}, .columns = {0, call->side}, .values = workspace->arrays.vector};
  gs_batch_rhs(open, row.values);
  workspace->findings.overflows += call->kernels->store(&row, rhs_of(call, open->batch.number),
                                                        call->problem->out_type, call->side, false);
}

static void write_batch(const gram_call *call, gs_threads threads, int64_t number) {
  gs_open_batch open;
  if (!gs_batch_open(call->kernels, threads, call->problem, number, call->rhs != NULL, &open)) {
    gs_fill_with_nan(matrix_of(call, number), call->matrix_bytes);
    if (call->rhs) gs_fill_with_nan(rhs_of(call, number), call->side * call->value_bytes);
    return;
  }
  if (call->side <= GS_SUBMATRIX_SIDE)
    write_small_matrix(call, &open);
  else
    write_large_matrix(call, &open);
  if (call->rhs) write_rhs(call, &open);
}

/* Writes batches with the kernel for points, and returns the number of the first that it leaves to
   the general path. */
static int64_t write_points(const gram_call *call, gs_threads threads, gs_range batches) {
  const gsyrk_problem *p = call->problem;
  const gs_batch_arrays *arrays = &threads.workspaces->arrays;
  if (p->out_type == gs_real_type(p) && !p->packed && !p->base && !gs_has_ridge(p))
    return call->kernels->point_grams(p, batches, matrix_of(call, batches.begin), call->side,
                                      arrays->panels);
  for (int64_t number = batches.begin; number < batches.end; number++) {
    char *matrix = matrix_of(call, number);
    gs_submatrix whole = submatrix_at(call, matrix, 0, 0, arrays->submatrix);
    if (call->kernels->point_grams(p, (gs_range){number, number + 1}, whole.values, whole.stride,
                                   arrays->panels) == number)
      return number;
    if (p->base) call->kernels->add_base(p, &whole);
    gs_open_batch open = {{.problem = p, .number = number}, call->kernels, threads};
    write_whole_matrix(call, &open, matrix, &whole);
  }
  return batches.end;
}

static void write_batches(const void *context, gs_threads threads, gs_range batches) {
  const gram_call *call = context;
  for (; batches.begin < batches.end; batches.begin++) {
    if (call->points) batches.begin = write_points(call, threads, batches);
    if (batches.begin < batches.end) write_batch(call, threads, batches.begin);
  }
}

static void finish_last_copy(const void *call, gs_workspace *workspace) {
  ((const gram_call *)call)->kernels->finish_copy(&workspace->pending, true);
}

double gs_cpu_gram_scratch_bytes(const gsyrk_problem *problem) {
  return gs_batch_scratch_bytes(problem, 0);
}

gsyrk_status gs_cpu_gram(const gs_isa *isa, gs_threads threads, const gsyrk_problem *problem,
                         void *gram, void *rhs, gs_error *error) {
  gram_call call = {.problem = problem,
                    .kernels = gs_isa_problem_kernels(isa, problem)->gram,
                    .gram = gram,
                    .rhs = rhs,
                    .side = gs_side(problem),
                    .value_bytes = gs_type_size(problem->out_type)};
  call.matrix_bytes = gs_matrix_values(problem) * call.value_bytes;
  call.in_place = problem->out_type == gs_real_type(problem) && !problem->packed &&
                  call.side % call.kernels->side_multiple == 0;
  call.streamed = call.matrix_bytes >= LEAST_STREAMED_MATRIX &&
                  call.matrix_bytes * problem->batches >= LEAST_STREAMED_OUTPUT;
  call.points = gs_suits_point_grams(problem) && !rhs;
  gs_batch_operation operation = {.problem = problem,
                                  .compute = write_batches,
                                  .finish = finish_last_copy,
                                  .context = &call,
                                  .submatrices = count_submatrices(&call)};
  return gs_compute_batches(threads, &operation, error);
}
