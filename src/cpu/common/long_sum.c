#include "cpu/common/long_sum.h"

#include <omp.h>
#include <stdlib.h>

#include "cpu/common/region.h"

/* Finished parts wait for their turn in a ring buffer, so that one thread which is descheduled does
   not stop the others at once. Returns false if there is no memory for the ring buffer. */
static bool sum_in_parallel(gs_threads threads, gs_range terms, const gs_long_sum *sum) {
  enum { RING_BYTES = 16 << 20 };
  int64_t bytes = gs_round_up(sum->part_bytes, GS_CACHE_LINE);
  int64_t parts = gs_ceil_div(gs_count(terms), GS_PART_TERMS);
  int64_t slots = gs_min(parts, gs_max(RING_BYTES / bytes, threads.count));
  char *ring = aligned_alloc(GS_CACHE_LINE, slots * bytes);
  if (!ring) return false;
  gs_region region;
  gs_region_open(&region);
#pragma omp parallel num_threads(threads.count)
  {
    gs_region_enter(&region);
#pragma omp master /* libgomp can leak the dependences of tasks that another thread creates */
    for (int64_t part = 0; part < parts && !gs_interrupted(); part++) {
      char *slot = ring + part % slots * bytes;
      gs_range some = gs_subrange(terms, terms.begin + part * GS_PART_TERMS, GS_PART_TERMS);
#pragma omp task depend(out : slot[0])
      if (!gs_interrupted())
        sum->compute(sum->context, &threads.workspaces[omp_get_thread_num()], some, slot);
#pragma omp task depend(in : slot[0]) depend(inout : sum[0])
      if (!gs_interrupted()) sum->add(sum->context, slot);
    }
#pragma omp barrier /* where the tasks are run */
    gs_region_leave(&region);
  }
  free(ring);
  return true;
}

void gs_sum_in_parts(gs_threads threads, gs_range terms, const gs_long_sum *sum) {
  if (threads.count > 1 && gs_count(terms) > GS_PART_TERMS && sum_in_parallel(threads, terms, sum))
    return;
  for (int64_t term = terms.begin; term < terms.end; term += GS_PART_TERMS) {
    if (term > terms.begin && gs_interrupted()) return;
    gs_range some = gs_subrange(terms, term, GS_PART_TERMS);
    sum->compute(sum->context, threads.workspaces, some, sum->part);
    sum->add(sum->context, sum->part);
  }
}
