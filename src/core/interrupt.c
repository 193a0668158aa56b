#include "core/interrupt.h"

#include <time.h>

static _Thread_local gs_watch own;

gs_watch gs_watch_get(void) { return own; }

void gs_watch_set(gs_watch watch) { own = watch; }

/* The coarse clock is several times as quick to read. */
static int64_t milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

bool gs_interrupted(void) {
  gs_interrupt *interrupt = own.interrupt;
  if (!interrupt) return false;
  if (own.asks && !interrupt->stopped && milliseconds() >= interrupt->due) {
    own = (gs_watch){0}; /* should_stop may make calls of its own */
    if (interrupt->due && interrupt->should_stop(interrupt->state)) interrupt->stopped = true;
    own = (gs_watch){interrupt, .asks = true};
    interrupt->due = milliseconds() + GS_POLL_MILLISECONDS;
  }
  return interrupt->stopped;
}

gsyrk_status gs_interrupt_status(gs_error *error) {
  if (!own.interrupt || !own.interrupt->stopped) return GSYRK_OK;
  return GS_FAIL(error, GSYRK_FAILED, "the call was interrupted");
}
