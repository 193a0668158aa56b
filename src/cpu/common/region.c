#include "cpu/common/region.h"

#include <omp.h>
#include <sched.h>
#include <time.h>

/* In seconds. Most waits are shorter than this, and waking from sleep would prolong them. */
static const double SPIN = 1e-3;

void gs_region_open(gs_region *region) {
  region->interrupt = gs_watch_get().interrupt;
  if (region->interrupt) sem_init(&region->left, 0, 0);
}

void gs_region_enter(const gs_region *region) {
  if (region->interrupt && omp_get_thread_num() > 0)
    gs_watch_set((gs_watch){region->interrupt, .asks = false});
}

/* Returns false if no thread has left by the time to ask again. */
static bool sleep_until_one_leaves(gs_region *region) {
  struct timespec until;
  clock_gettime(CLOCK_REALTIME, &until);
  long nanoseconds = until.tv_nsec + GS_POLL_MILLISECONDS * 1000000L;
  until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
  return sem_timedwait(&region->left, &until) == 0;
}

void gs_region_leave(gs_region *region) {
  if (!region->interrupt) return;
  if (omp_get_thread_num() > 0) {
    gs_watch_set((gs_watch){0});
    sem_post(&region->left);
    return;
  }
  double sleep_from = omp_get_wtime() + SPIN;
  for (int others = omp_get_num_threads() - 1; others > 0; gs_interrupted())
    if (sem_trywait(&region->left) == 0)
      others--;
    else if (omp_get_wtime() < sleep_from)
      sched_yield();
    else
      others -= sleep_until_one_leaves(region);
  sem_destroy(&region->left);
}
