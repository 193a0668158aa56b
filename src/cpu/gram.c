#include "cpu/gram.h"

#include <omp.h>

#include "cpu/batch.h"
#include "cpu/schedule.h"

/* Bytes. A smaller matrix has too few whole cache lines, and a smaller output is better left in
   the cache, for the caller to find. */
enum { LEAST_STREAMED_MATRIX = 2 << 10, LEAST_STREAMED_OUTPUT = 2 << 20 };

typedef struct gram_call {
  const gsyrk_problem *problem;
  char *gram, *rhs;
  int64_t side, value_bytes, matrix_bytes;
  bool streamed; /* matrices are made in a tray, and leave through the outbox */
  bool in_place; /* the kernels can work in the output itself, with no copy through scratch */
} gram_call;

static char *matrix_of(const gram_call *call, int64_t number) {
  return call->gram + number * call->matrix_bytes;
}

static char *rhs_of(const gram_call *call, int64_t number) {
  return call->rhs + number * call->side * call->value_bytes;
}

/* The block that starts at a row and a column, in the output or else in `scratch`. */
static gs_block place_block(const gram_call *call, char *matrix, int64_t row, int64_t column,
                            void *scratch) {
  gs_range all = {0, call->side};
  gs_block block = {gs_piece(all, row, GS_BLOCK_SIDE), gs_piece(all, column, GS_BLOCK_SIDE),
                    scratch, gs_block_stride(call->problem)};
  if (call->in_place) {
    block.values = matrix + (row * call->side + column) * call->value_bytes;
    block.stride = call->side;
  }
  return block;
}

static void store(const gs_team *team, const gram_call *call, char *matrix, const gs_block *block) {
  const gsyrk_problem *p = call->problem;
  if (call->in_place) return;
  team->workers->findings.overflows +=
      team->kernels->store(block, matrix, p->out_type, call->side, p->packed);
}

/* Turns a block of S into G, and writes it and its mirror image. */
static void write_block(const gs_team *team, const gram_call *call, const gs_batch *batch,
                        char *matrix, const gs_block *block, double ridge) {
  bool mirrored = !call->problem->packed;
  if (gs_on_diagonal(block)) {
    if (ridge != 0) team->kernels->add_ridge(batch, block, ridge);
    if (mirrored) team->kernels->mirror(batch, block, block->values);
  } else if (mirrored) {
    gs_block image =
        place_block(call, matrix, block->columns.begin, block->rows.begin, team->workers->image);
    team->kernels->mirror(batch, block, image.values);
    store(team, call, matrix, &image);
  }
  store(team, call, matrix, block);
}

/* What will not be streamed: all of a small matrix, or the line that a larger one shares.
   GCC drops a call that only prefetches, unless it is inlined first. */
static inline __attribute__((always_inline)) void fetch_next_output(const gram_call *call,
                                                                    const gs_batch *batch) {
  int64_t bytes = call->matrix_bytes < LEAST_STREAMED_MATRIX ? call->matrix_bytes : 1;
  for (int64_t at = 0; at < bytes; at += GS_CACHE_LINE)
    __builtin_prefetch(matrix_of(call, batch->number + 1) + at, 1);
}

static void write_small_matrix(const gs_team *team, const gram_call *call, const gs_batch *batch) {
  const gsyrk_problem *p = call->problem;
  gs_worker *leader = team->workers;
  char *matrix = call->streamed ? leader->trays[0] : matrix_of(call, batch->number);
  fetch_next_output(call, batch);
  gs_block block = place_block(call, matrix, 0, 0, team->workers->block);
  gs_batch_product(team, batch, &block);
  double trace = p->ridge_trace == 0 ? 0 : team->kernels->trace(&block);
  write_block(team, call, batch, matrix, &block, gs_batch_ridge(batch, trace));
  if (!call->streamed) return;
  team->kernels->send(&leader->outbox, false);
  leader->outbox = (gs_outbox){matrix, matrix_of(call, batch->number), call->matrix_bytes};
  leader->trays[0] = leader->trays[1];
  leader->trays[1] = matrix;
}

/* The ridge is needed before any block is written, so the diagonal blocks are computed twice. */
static double trace_of_large_matrix(const gs_team *team, const gram_call *call,
                                    const gs_batch *batch) {
  char *matrix = matrix_of(call, batch->number);
  double trace = 0;
  for (int64_t row = 0; row < call->side; row += GS_BLOCK_SIDE) {
    gs_block block = place_block(call, matrix, row, row, team->workers->block);
    gs_batch_product(team, batch, &block);
    trace += team->kernels->trace(&block);
  }
  return trace;
}

/* Blocks are numbered like the values of a packed triangle. */
static void write_numbered_block(const gs_team *team, const gram_call *call, const gs_batch *batch,
                                 int64_t number, double ridge) {
  char *matrix = matrix_of(call, batch->number);
  int64_t row = 0;
  while (gs_triangle(row + 1) <= number) row++;
  gs_block block = place_block(call, matrix, row * GS_BLOCK_SIDE,
                               (number - gs_triangle(row)) * GS_BLOCK_SIDE, team->workers->block);
  gs_batch_product(team, batch, &block);
  write_block(team, call, batch, matrix, &block, ridge);
}

static void write_large_matrix(const gs_team *team, const gram_call *call, const gs_batch *batch) {
  const gsyrk_problem *p = call->problem;
  double ridge =
      gs_batch_ridge(batch, p->ridge_trace == 0 ? 0 : trace_of_large_matrix(team, call, batch));
  int64_t blocks = gs_triangle(gs_ceil_div(call->side, GS_BLOCK_SIDE));
  int64_t terms = p->form == GSYRK_INNER ? p->dim : gs_span(batch->entries);
  /* The team shares out whichever there are more of: the parts of each sum, or the blocks. */
  if (team->size == 1 || terms / GS_PART_TERMS > blocks) {
    for (int64_t number = 0; number < blocks; number++)
      write_numbered_block(team, call, batch, number, ridge);
    return;
  }
#pragma omp parallel for schedule(dynamic) num_threads(team->size)
  for (int64_t number = 0; number < blocks; number++) {
    gs_team alone = gs_alone(team, omp_get_thread_num());
    write_numbered_block(&alone, call, batch, number, ridge);
  }
}

static void write_rhs(const gs_team *team, const gram_call *call, const gs_batch *batch) {
  gs_worker *leader = team->workers;
  gs_block row = {.rows = {0, 1}, .columns = {0, call->side}, .values = leader->vector};
  gs_batch_rhs(team, batch, row.values);
  leader->findings.overflows += team->kernels->store(&row, rhs_of(call, batch->number),
                                                     call->problem->out_type, call->side, false);
}

static void write_batch(const gs_team *team, int64_t number, const void *context) {
  const gram_call *call = context;
  gs_batch batch;
  if (!gs_batch_open(team, call->problem, number, &batch)) {
    gs_fill_with_nan(matrix_of(call, number), call->matrix_bytes);
    if (call->rhs) gs_fill_with_nan(rhs_of(call, number), call->side * call->value_bytes);
    return;
  }
  if (call->side <= GS_BLOCK_SIDE)
    write_small_matrix(team, call, &batch);
  else
    write_large_matrix(team, call, &batch);
  if (call->rhs) write_rhs(team, call, &batch);
}

gsyrk_status gs_cpu_gram(const gs_team *team, const gsyrk_problem *problem, void *gram, void *rhs,
                         gs_error *error) {
  gram_call call = {.problem = problem,
                    .gram = gram,
                    .rhs = rhs,
                    .side = gs_side(problem),
                    .value_bytes = gs_type_size(problem->out_type)};
  call.matrix_bytes = gs_matrix_values(problem) * call.value_bytes;
  call.in_place = problem->out_type == gs_real_type(problem) && !problem->packed &&
                  call.side % team->kernels->grain == 0;
  call.streamed = call.matrix_bytes >= LEAST_STREAMED_MATRIX &&
                  call.matrix_bytes * problem->batches >= LEAST_STREAMED_OUTPUT;
  return gs_for_each_batch(team, problem, GS_GRAM, write_batch, &call, error);
}
