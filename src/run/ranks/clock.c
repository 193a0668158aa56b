/* Monotonic time, counted from the program's start. */
#include "run/ranks/clock.h"

static double started;

void gs_clock_start(void) { started = gs_now(); }

double gs_now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec - started;
}

struct timespec gs_deadline(double seconds) {
  const long second = 1000000000;
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  long nanoseconds = now.tv_nsec + (long)(seconds * (double)second);
  return (struct timespec){now.tv_sec + nanoseconds / second, nanoseconds % second};
}

void gs_timed_condition_init(pthread_cond_t *condition) {
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
  pthread_cond_init(condition, &attributes);
  pthread_condattr_destroy(&attributes);
}
