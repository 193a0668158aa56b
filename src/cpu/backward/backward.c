/* Sharing the backward pass among threads.
 *
 * The work goes in rounds. In each, every thread computes a task of consecutive pieces into its own
 * buffer, and then adds to the rows that it owns from all the buffers in turn. So a row gets its
 * terms in the order of the entries, with no atomic operation, however many threads there are.
 */
#include "cpu/backward/backward.h"

#include <omp.h>

#include "cpu/common/reals.h"
#include "cpu/common/region.h"

/* A task's updates take about so many bytes, and stay in L2. */
enum { TASK_BYTES = 512 << 10 };
/* Costs are counted in multiply-adds: about those of fetching and updating one value, and of a
   thread's waking and waiting. */
static const double VALUE_COST = 40, THREAD_COST = 2e6;

/* A piece, by its batch and by how many of that list's terms come before it. */
typedef struct position {
  int64_t batch, term;
} position;

/* What begins each thread's memory. */
typedef struct thread_state {
  _Alignas(GS_CACHE_LINE) gs_backward_thread work;
  position begin, end; /* of its task */
} thread_state;

typedef struct backward_call {
  const gsyrk_problem *problem;
  const gs_backward *pass;
  const gs_cpu_kernels *kernels;
  gs_threads threads;
  int64_t piece_terms;
  int64_t task_bytes;
} backward_call;

static thread_state *state_of(const backward_call *call, int thread) {
  return (thread_state *)call->threads.workspaces[thread].memory;
}

/* Returns false for a list that is left out. */
static bool find_entries(const backward_call *call, int64_t number, gs_range *entries) {
  const int32_t *skip = call->pass->given.skip;
  return !(skip && skip[number]) && gs_batch_entries(call->problem, number, entries);
}

typedef struct piece {
  bool wanted; /* false for a list that is left out, which is one piece */
  gs_range entries, terms;
} piece;

/* Returns the piece at a position, and moves that on to the next. */
static piece take_piece(const backward_call *call, position *at) {
  piece taken = {0};
  gs_range all = {0};
  taken.wanted = find_entries(call, at->batch, &taken.entries);
  if (taken.wanted)
    all = call->problem->form == GSYRK_INNER ? (gs_range){0, call->problem->dim} : taken.entries;
  taken.terms = gs_subrange(all, all.begin + at->term, call->piece_terms);
  at->term += call->piece_terms;
  if (taken.terms.end == all.end) *at = (position){at->batch + 1, 0};
  return taken;
}

/* An upper bound on what a piece takes of the buffer, for a list of so many entries. It counts some
   rows for dc and for the reading of a dense dG, so that tasks of equal size take equal time. */
static int64_t piece_bytes(const backward_call *call, int64_t entries, int64_t terms) {
  const gsyrk_problem *p = call->problem;
  bool inner = p->form == GSYRK_INNER;
  int64_t rows = (inner ? entries : terms) + (call->pass->given.gram ? 16 : 1);
  int64_t values = gs_piece_stride(gs_max(inner ? terms : p->dim, 1));
  if (call->pass->wanted.response) values += gs_piece_stride(p->responses);
  return rows * values * gs_type_size(gs_real_type(p));
}

/* Where the task that begins at a position ends. Only its last piece may exceed task_bytes. */
static position end_of_task(const backward_call *call, position at) {
  for (int64_t bytes = 0; bytes < call->task_bytes && at.batch < call->problem->batches;) {
    piece taken = take_piece(call, &at);
    bytes += piece_bytes(call, taken.wanted ? gs_count(taken.entries) : 0, gs_count(taken.terms));
  }
  return at;
}

static void empty_buffer(gs_update_buffer *buffer) {
  buffer->count = buffer->bytes = 0;
  for (int owner = 0; owner < buffer->owners; owner++)
    buffer->first[owner] = buffer->last[owner] = -1;
}

/* Each thread that has a piece of a list opens that for itself, once. */
static void compute_next_piece(const backward_call *call, gs_backward_thread *work, position *at) {
  const gs_backward_kernels *kernels = call->kernels->backward;
  position here = *at;
  piece taken = take_piece(call, at);
  if (!taken.wanted) return;
  if (work->list.batch.number != here.batch) kernels->open_list(work, here.batch, taken.entries);
  if (call->pass->wanted.trace && here.term == 0)
    gs_set_real(call->pass->wanted.trace, gs_real_type(call->problem), here.batch, work->list.dt);
  if ((work->list.has_matrix || work->list.has_mean) && gs_count(taken.terms) && call->problem->dim)
    kernels->compute_piece(work, taken.terms);
}

static void compute_task(const backward_call *call, thread_state *state) {
  empty_buffer(&state->work.buffer);
  for (position at = state->begin; at.batch < state->end.batch || at.term < state->end.term;)
    compute_next_piece(call, &state->work, &at);
}

static void apply_updates(const backward_call *call, int owner) {
  for (int thread = 0; thread < call->threads.count; thread++)
    call->kernels->backward->apply_updates(&state_of(call, thread)->work.buffer, owner);
}

/* Returns where the next round begins. */
static position run_round(const backward_call *call, position at) {
  int count = call->threads.count;
  for (int thread = 0; thread < count; thread++) {
    state_of(call, thread)->begin = at;
    state_of(call, thread)->end = at = end_of_task(call, at);
  }
  if (count == 1) {
    compute_task(call, state_of(call, 0));
    apply_updates(call, 0);
    return at;
  }
  gs_region region;
  gs_region_open(&region);
#pragma omp parallel num_threads(count)
  {
    gs_region_enter(&region);
#pragma omp for schedule(static) nowait
    for (int thread = 0; thread < count; thread++) compute_task(call, state_of(call, thread));
    gs_region_leave(&region);
#pragma omp barrier
#pragma omp for schedule(static) nowait
    for (int owner = 0; owner < count; owner++) apply_updates(call, owner);
  }
  return at;
}

static void add_from_divisors(const backward_call *call) {
  gs_region region;
  gs_region_open(&region);
#pragma omp parallel num_threads(call->threads.count)
  {
    gs_region_enter(&region);
#pragma omp for schedule(guided) nowait
    for (int64_t number = 0; number < call->problem->batches; number++) {
      gs_range entries;
      if (!gs_interrupted() && find_entries(call, number, &entries))
        call->kernels->backward->add_from_divisor(call->problem, entries,
                                                  call->pass->wanted.weights);
    }
    gs_region_leave(&region);
  }
}

/* Takes whole cache lines. Without memory it only counts them. */
static void *take(char *memory, int64_t *used, int64_t bytes) {
  void *taken = memory ? memory + *used : NULL;
  *used += gs_round_up(bytes, GS_CACHE_LINE);
  return taken;
}

/* Divides a thread's memory, which may be null, and returns how many bytes that takes. */
static int64_t lay_out(const backward_call *call, char *memory, gs_backward_thread *work) {
  const gsyrk_problem *p = call->problem;
  int64_t real = gs_type_size(gs_real_type(p)), side = gs_side(p), terms = call->piece_terms;
  int64_t rows = p->form == GSYRK_INNER ? side : terms, used = sizeof(thread_state);
  int64_t stride = gs_piece_stride(p->form == GSYRK_INNER ? terms : side);
  *work = (gs_backward_thread){p, call->pass, call->kernels->gemm, .list.batch.number = -1};

  gs_update_buffer *buffer = &work->buffer;
  int64_t bytes = call->task_bytes + piece_bytes(call, side, terms);
  buffer->owners = call->threads.count;
  buffer->values = take(memory, &used, bytes);
  buffer->updates =
      take(memory, &used, bytes / (GS_MAX_SIMD_WIDTH * real) * (int64_t)sizeof(gs_update));
  buffer->first = take(memory, &used, buffer->owners * (int64_t)sizeof(int32_t));
  buffer->last = take(memory, &used, buffer->owners * (int64_t)sizeof(int32_t));

  int64_t vector = p->centering && p->vectors ? p->dim + GS_MAX_SIMD_WIDTH : 0;
  work->center_high = take(memory, &used, vector * real);
  work->center_low = take(memory, &used, vector * real);
  work->from_mean = take(memory, &used, vector * real);
  work->sums = take(memory, &used, (vector + p->responses) * (int64_t)sizeof(double));

  int64_t panel = GS_PANEL_TERMS * gs_piece_stride(gs_min(p->dim, GS_SUBMATRIX_SIDE));
  work->x = take(memory, &used, gs_max((rows + GS_SPARE_ROWS) * stride, panel) * real);
  work->kept = take(memory, &used, gs_max(rows, GS_PANEL_TERMS) * (int64_t)sizeof(int64_t));
  work->factors = take(memory, &used, GS_LOW_RANK_ROWS * gs_scratch_stride(side) * real);
  work->products = take(memory, &used, GS_LOW_RANK_ROWS * gs_scratch_stride(terms) * real);

  int64_t block = call->pass->given.gram ? gs_row_stride(gs_min(side, GS_SUBMATRIX_SIDE)) : 0;
  work->blocks[0] = take(memory, &used, block * block * real);
  work->blocks[1] = take(memory, &used, block * block * real);
  return used;
}

/* The count of entries, of which a slice of the offsets may use only a few. */
static double entries_used(const gsyrk_problem *p) {
  if (!p->offsets) return (double)p->entries;
  return fmin(fabs((double)p->offsets[p->batches] - (double)p->offsets[0]), (double)p->entries);
}

gsyrk_status gs_cpu_backward(const gs_isa *isa, gs_threads threads, const gsyrk_problem *problem,
                             const gs_backward *pass, gs_error *error) {
  /* The SIMD vectors lie along the source's rows, in either form. */
  gsyrk_problem outer = *problem;
  outer.form = GSYRK_OUTER;
  double values = (entries_used(problem) + (double)problem->batches) *
                  (double)gs_round_up(problem->dim + 1, GS_MAX_SIMD_WIDTH);
  double products = (double)(pass->given.gram ? gs_side(problem) : 4 * pass->given.rank);
  threads = gs_threads_for_cost(threads, values * (products + VALUE_COST), THREAD_COST);
  double share = values * (double)gs_type_size(gs_real_type(problem)) / threads.count;
  backward_call call = {problem,
                        pass,
                        gs_isa_problem_kernels(isa, &outer),
                        threads,
                        gs_piece_terms(problem, pass),
                        threads.count == 1 ? 16 << 10 : (int64_t)fmin(share + 1, TASK_BYTES)};

  GS_TRY(gs_threads_reserve(threads, lay_out(&call, NULL, &(gs_backward_thread){0}), error));
  for (int thread = 0; thread < threads.count; thread++)
    lay_out(&call, threads.workspaces[thread].memory, &state_of(&call, thread)->work);
  for (position at = {0}; at.batch < problem->batches && !gs_interrupted();)
    at = run_round(&call, at);
  bool has_matrix = pass->given.gram || pass->given.left || pass->given.t || pass->given.b;
  if (has_matrix && pass->wanted.weights && gs_divides_by_sum(problem)) add_from_divisors(&call);
  return gs_interrupt_status(error);
}
