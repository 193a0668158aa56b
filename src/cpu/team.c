#include "cpu/team.h"

#include <inttypes.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

static void *take(char **memory, int64_t bytes) {
  *memory += bytes;
  return *memory - bytes;
}

static gsyrk_status equip(gs_worker *worker, const gsyrk_problem *p, gs_operation operation,
                          gs_error *error) {
  /* Sized for f64, and each a whole number of cache lines. */
  int64_t value = sizeof(double), panels = value * 2 * GS_PANEL_VALUES;
  int64_t block = value * gs_block_stride(p) * gs_block_stride(p);
  bool has_vectors = p->form == GSYRK_OUTER || (p->centering && p->vectors > 0);
  int64_t vector = has_vectors ? value * gs_round_up(p->dim + 1, GS_MOST_LANES) : 0;
  int64_t row =
      operation == GS_SOLVE ? gs_type_size(gs_real_type(p)) * gs_system_stride(gs_side(p)) : 0;
  int64_t system = row * gs_system_rows(gs_side(p)), bytes;
  if (__builtin_mul_overflow(vector, 4, &bytes) ||
      __builtin_add_overflow(bytes, panels + 5 * block + system + row, &bytes))
    bytes = INT64_MAX & -GS_CACHE_LINE;

  GS_TRY(gs_worker_reserve(worker, bytes, error));
  char *memory = worker->memory;
  worker->panels = take(&memory, panels);
  worker->block = take(&memory, block);
  worker->image = take(&memory, block);
  worker->block_totals = take(&memory, block);
  worker->trays[0] = take(&memory, block);
  worker->trays[1] = take(&memory, block);
  worker->system = take(&memory, system);
  worker->solution = take(&memory, row);
  worker->center_high = take(&memory, vector);
  worker->center_low = take(&memory, vector);
  worker->vector = take(&memory, vector);
  worker->vector_totals = take(&memory, vector);
  return GSYRK_OK;
}

gsyrk_status gs_team_equip(const gs_team *team, const gsyrk_problem *problem,
                           gs_operation operation, gs_error *error) {
  for (int member = 0; member < team->size; member++)
    GS_TRY(equip(&team->workers[member], problem, operation, error));
  return GSYRK_OK;
}

gsyrk_status gs_worker_reserve(gs_worker *worker, int64_t bytes, gs_error *error) {
  if (bytes <= worker->capacity) return GSYRK_OK;
  gs_worker_free(worker);
  worker->memory = aligned_alloc(GS_CACHE_LINE, bytes);
  if (!worker->memory)
    return GS_FAIL(error, GSYRK_NO_MEMORY, "no memory for a thread's %" PRId64 " bytes of scratch",
                   bytes);
  /* Kernels compute on the margins of their scratch too, and drop the results. */
  memset(worker->memory, 0, bytes);
  worker->capacity = bytes;
  return GSYRK_OK;
}

void gs_worker_free(gs_worker *worker) {
  free(worker->memory);
  worker->memory = NULL;
  worker->capacity = 0;
}

/* Finished parts wait for their turn in a ring of slots, so that a thread which the system has put
   aside does not hold up the others at once. Returns false if there is no memory for the ring. */
static bool sum_together(const gs_team *team, gs_range terms, const gs_sum *sum) {
  enum { RING_BYTES = 16 << 20 };
  int64_t bytes = gs_round_up(sum->part_bytes, GS_CACHE_LINE);
  int64_t parts = gs_ceil_div(gs_span(terms), GS_PART_TERMS);
  int64_t slots = gs_min(parts, gs_max(RING_BYTES / bytes, team->size));
  char *ring = aligned_alloc(GS_CACHE_LINE, slots * bytes);
  if (!ring) return false;
#pragma omp parallel num_threads(team->size)
#pragma omp master /* libgomp can leak the dependences of tasks that another thread creates */
  for (int64_t part = 0; part < parts; part++) {
    char *slot = ring + part % slots * bytes;
    gs_range some = gs_piece(terms, terms.begin + part * GS_PART_TERMS, GS_PART_TERMS);
#pragma omp task depend(out : slot[0])
    sum->compute(sum->context, &team->workers[omp_get_thread_num()], some, slot);
#pragma omp task depend(in : slot[0]) depend(inout : sum[0])
    sum->add(sum->context, slot);
  }
  free(ring);
  return true;
}

void gs_team_sum(const gs_team *team, gs_range terms, const gs_sum *sum) {
  if (team->size > 1 && gs_span(terms) > GS_PART_TERMS && sum_together(team, terms, sum)) return;
  for (int64_t term = terms.begin; term < terms.end; term += GS_PART_TERMS) {
    sum->compute(sum->context, team->workers, gs_piece(terms, term, GS_PART_TERMS), sum->part);
    sum->add(sum->context, sum->part);
  }
}

void gs_findings_add(gs_findings *total, const gs_findings *more) {
  total->overflows += more->overflows;
  total->undefined_means += more->undefined_means;
  total->failed_solves += more->failed_solves;
  if (!more->fault || (total->fault && total->batch <= more->batch)) return;
  total->fault = more->fault;
  total->batch = more->batch;
  total->position = more->position;
  total->value = more->value;
}
