#include "cpu/common/threads.h"

#include <inttypes.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "core/interrupt.h"

gs_threads gs_this_thread(gs_threads threads) {
  return (gs_threads){threads.workspaces + omp_get_thread_num(), 1};
}

gs_threads gs_threads_for_cost(gs_threads threads, double cost, double least_cost) {
  if (cost < least_cost * threads.count)
    threads.count = (int)gs_max((int64_t)(cost / least_cost), 1);
  return threads;
}

static gsyrk_status reserve(gs_workspace *workspace, int64_t bytes, gs_error *error) {
  if (bytes <= workspace->capacity) return GSYRK_OK;
  /* Clearing the memory of many threads can take seconds. */
  if (gs_interrupted()) return gs_interrupt_status(error);
  free(workspace->memory);
  workspace->capacity = 0;
  workspace->memory = aligned_alloc(GS_CACHE_LINE, bytes);
  if (!workspace->memory)
    return GS_FAIL(error, GSYRK_NO_MEMORY, "no memory for a thread's %" PRId64 " bytes of scratch",
                   bytes);
  /* Kernels also compute on the padding of their arrays, so it must be initialised. */
  memset(workspace->memory, 0, bytes);
  workspace->capacity = bytes;
  return GSYRK_OK;
}

gsyrk_status gs_threads_reserve(gs_threads threads, int64_t bytes, gs_error *error) {
  for (int thread = 0; thread < threads.count; thread++)
    GS_TRY(reserve(&threads.workspaces[thread], bytes, error));
  return GSYRK_OK;
}

void gs_findings_add(gs_findings *total, const gs_findings *more) {
  total->overflows += more->overflows;
  total->undefined_means += more->undefined_means;
  total->failed_solves += more->failed_solves;
  total->nonfinite_solves += more->nonfinite_solves;
  if (!more->fault || (total->fault && total->batch <= more->batch)) return;
  total->fault = more->fault;
  total->batch = more->batch;
  total->position = more->position;
  total->value = more->value;
}
