/* Monotonic time. */
#pragma once

#include <pthread.h>
#include <time.h>

/* Starts the clock. Call it first in main, since --time-limit counts from here. */
void gs_clock_start(void);

/* The seconds since gs_clock_start. */
double gs_now(void);

/* The time on CLOCK_MONOTONIC that lies `seconds` ahead, for timed waits. */
struct timespec gs_deadline(double seconds);

/* Initialises a condition variable whose timed waits take such a deadline. The waits that are given
 * a clock need glibc 2.30, and RHEL 8 has 2.28. */
void gs_timed_condition_init(pthread_cond_t *condition);
