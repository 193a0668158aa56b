/* Ends this process if no collective completes for --timeout, which means that a rank has died.
 * While the main thread is busy, a heartbeat thread completes barriers in its place. */
#include "run/ranks/watchdog.h"

#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "kernels/problem.h"
#include "run/ranks/clock.h"

#define HEARTBEAT_SECONDS 0.05
enum { TICKS_PER_SECOND = 4 };

static struct {
  int rank;
  double timeout;
  atomic_long silent_ticks;
} watchdog;

void gs_watchdog_reset(void) { watchdog.silent_ticks = 0; }

/* This counts its own sleeps instead of reading a clock, so that a job which was suspended as a
 * whole carries on. Ranks 0 and 1 time out first, which lets the launcher end the others before
 * they repeat the message. */
static void *run_watchdog(void *unused) {
  double seconds = watchdog.timeout + 2 * (double)gs_min(watchdog.rank, 2);
  while ((double)watchdog.silent_ticks++ < seconds * TICKS_PER_SECOND)
    usleep(1000000 / TICKS_PER_SECOND);
  fprintf(stderr,
          "gsyrk: error: a rank has died or stalled: rank %d had no answer for %g s (--timeout). "
          "Finished blocks are kept, and the same command continues the job\n",
          watchdog.rank, watchdog.timeout);
  _exit(1);
  return unused;
}

/* A heartbeat is a barrier, so it completes only if every rank is alive. */
static struct {
  MPI_Comm ranks;
  MPI_Request barrier;
  int64_t barriers_begun;
  clockid_t main_thread_clock;
  pthread_t thread;
  bool has_thread;
  pthread_mutex_t mutex; /* guards `stopped` */
  pthread_cond_t stop;
  bool stopped;
} heartbeat = {.mutex = PTHREAD_MUTEX_INITIALIZER};

/* Whether the main thread has used any CPU time since the last call. */
static bool main_thread_has_run(void) {
  static struct timespec last;
  struct timespec before = last;
  clock_gettime(heartbeat.main_thread_clock, &last);
  return last.tv_sec != before.tv_sec || last.tv_nsec != before.tv_nsec;
}

static void begin_barrier(void) {
  MPI_Ibarrier(heartbeat.ranks, &heartbeat.barrier);
  heartbeat.barriers_begun++;
}

/* Returns false, at once, if the heartbeat is stopped. */
static bool wait_for_tick(void) {
  struct timespec next_tick = gs_deadline(HEARTBEAT_SECONDS);
  pthread_mutex_lock(&heartbeat.mutex);
  for (int timed_out = 0; !heartbeat.stopped && !timed_out;)
    timed_out = pthread_cond_timedwait(&heartbeat.stop, &heartbeat.mutex, &next_tick);
  bool goes_on = !heartbeat.stopped;
  pthread_mutex_unlock(&heartbeat.mutex);
  return goes_on;
}

static void *run_heartbeat(void *unused) {
  while (wait_for_tick()) {
    if (heartbeat.barrier == MPI_REQUEST_NULL) {
      if (!main_thread_has_run()) continue;
      begin_barrier();
    }
    int completed = 0;
    MPI_Test(&heartbeat.barrier, &completed, MPI_STATUS_IGNORE);
    if (completed) gs_watchdog_reset();
  }
  return unused;
}

static void start_heartbeat(void) {
  MPI_Comm_dup(MPI_COMM_WORLD, &heartbeat.ranks);
  heartbeat.barrier = MPI_REQUEST_NULL;
  pthread_getcpuclockid(pthread_self(), &heartbeat.main_thread_clock);
  gs_timed_condition_init(&heartbeat.stop);
  /* Without MPI_THREAD_MULTIPLE, only the main thread's own collectives reset the watchdog. */
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  heartbeat.has_thread = level == MPI_THREAD_MULTIPLE &&
                         pthread_create(&heartbeat.thread, NULL, run_heartbeat, NULL) == 0;
}

void gs_watchdog_start(int rank, double timeout) {
  watchdog.rank = rank;
  watchdog.timeout = timeout;
  pthread_t thread;
  if (pthread_create(&thread, NULL, run_watchdog, NULL) == 0) pthread_detach(thread);
  start_heartbeat();
}

void gs_heartbeat_stop(void) {
  pthread_mutex_lock(&heartbeat.mutex);
  heartbeat.stopped = true;
  pthread_cond_signal(&heartbeat.stop);
  pthread_mutex_unlock(&heartbeat.mutex);
  if (heartbeat.has_thread) pthread_join(heartbeat.thread, NULL);
  /* A barrier cannot be cancelled, so all ranks complete the last one that any has begun. */
  int64_t most = 0;
  MPI_Allreduce(&heartbeat.barriers_begun, &most, 1, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
  MPI_Wait(&heartbeat.barrier, MPI_STATUS_IGNORE);
  if (heartbeat.barriers_begun < most) begin_barrier();
  MPI_Wait(&heartbeat.barrier, MPI_STATUS_IGNORE);
  MPI_Comm_free(&heartbeat.ranks);
}
