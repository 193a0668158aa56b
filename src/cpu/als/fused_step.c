/* Cutting a fused step's rows into groups, which the threads take as they become free. */
#include "cpu/als/fused_step.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "core/pages.h"
#include "cpu/als/lists.h"
#include "cpu/common/region.h"
#include "cpu/engine.h"

/* A group has fewer rows where they would have more entries than this, and leave the cache. */
enum { GROUP_ENTRIES = 4096 };
/* The count of gathered values that costs about as much as waking one thread. */
static const double THREAD_COST = 2e4;

/* Makes a group's gram_columns. Null if there is no memory. */
static float *copy_gram_columns(const gsyrk_als *p, int threads) {
  int64_t blocks = gs_ceil_div(p->dim, GS_FUSED_BLOCK);
  int64_t rows = blocks * p->dim + GS_GRAM_ROWS_AHEAD;
  float *columns = gs_allocate_pages(rows * GS_FUSED_BLOCK * (int64_t)sizeof *columns);
  float weight = gs_als_gram_weight(p);
  if (!columns) return NULL;
#pragma omp parallel for num_threads(threads)
  for (int64_t block = 0; block < blocks; block++) {
    int64_t done = block * GS_FUSED_BLOCK, first = gs_block_start(p->dim, done);
    float *to = columns + done * p->dim;
    for (int64_t row = 0; row < p->dim; row++)
      for (int64_t at = first; at < first + GS_FUSED_BLOCK; at++)
        *to++ = at < done ? 0 : weight * p->other_gram[row * p->dim + at];
  }
  return columns;
}

/* The offsets may be bad, which only makes the groups smaller. */
static gs_range take_rows(const gsyrk_als *p, int most, _Atomic int64_t *next) {
  gs_range rows = {atomic_load(next), 0};
  do {
    int64_t limit = gs_min(rows.begin + most, p->rows);
    rows.end = gs_min(rows.begin + 1, limit);
    while (rows.end < limit &&
           (uint64_t)p->offsets[rows.end + 1] - (uint64_t)p->offsets[rows.begin] <= GROUP_ENTRIES)
      rows.end++;
  } while (!atomic_compare_exchange_weak(next, &rows.begin, rows.end));
  return rows;
}

static gsyrk_status solve_group(const gs_als_kernels *kernels, gs_threads thread,
                                gs_row_group *group, gs_error *error) {
  const gsyrk_als *p = &group->pass->als;
  gs_findings *findings = &thread.workspaces->findings;
  int64_t entries = 0;
  for (int64_t row = group->rows.begin; row < group->rows.end; row++) {
    gs_range *list = &group->lists[row - group->rows.begin];
    if (!gs_pass_entries(kernels, group->pass, row, list, findings)) {
      *list = (gs_range){0, 0};
      for (int64_t at = 0; at < p->dim; at++) p->factors[row * p->stride + at] = NAN;
    }
    entries += gs_count(*list);
  }
  GS_TRY(gs_threads_reserve(
      thread, kernels->fused_step_bytes(p->dim, gs_max(entries, GROUP_ENTRIES)), error));
  kernels->fused_step(group, thread.workspaces->memory, findings);
  return GSYRK_OK;
}

gsyrk_status gs_cpu_fused_step(gs_engine *engine, void *stream, const gs_entry_pass *pass,
                               gs_error *error) {
  (void)stream;
  const gsyrk_als *p = &pass->als;
  const gs_als_kernels *kernels = engine->isa->als;
  double values = (double)(p->entries + p->rows * GS_FUSED_BLOCK) * (double)p->dim;
  gs_threads threads = gs_threads_for_cost(engine->threads, values, THREAD_COST);
  float *columns = NULL;
  if (gs_als_gram_weight(p) != 0 && !(columns = copy_gram_columns(p, threads.count)))
    return GS_FAIL(error, GSYRK_NO_MEMORY, "no memory for a copy of the Gram matrix");
  _Atomic int64_t next = 0;
  gsyrk_status status = GSYRK_OK;
  gs_region region;
  gs_region_open(&region);
#pragma omp parallel num_threads(threads.count)
  {
    gs_region_enter(&region);
    gs_row_group group = {.pass = pass, .gram_columns = columns};
    gs_error cause;
    gsyrk_status own = GSYRK_OK;
    while (own == GSYRK_OK && !gs_interrupted() &&
           gs_count(group.rows = take_rows(p, kernels->simd_width, &next)) > 0)
      own = solve_group(kernels, gs_this_thread(threads), &group, &cause);
    if (own != GSYRK_OK) {
#pragma omp critical
      status = GS_FAIL(error, own, "%s", cause.text);
    }
    gs_region_leave(&region);
  }
  free(columns);
  return status == GSYRK_OK ? gs_interrupt_status(error) : status;
}
