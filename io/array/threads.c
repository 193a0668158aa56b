/* A pool of threads that take shares of work. A thread that is late finds its share taken by
 * another, so nobody waits for a thread that has no core. An OpenMP team waits for all its threads
 * several times a block, which made reading five times slower on a busy node. */
#include "io/array/threads.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#include "kernels/problem.h"

enum {
  MIN_SHARE_BYTES = 128 << 10, /* less is done before a sleeping thread has woken */
  YIELDS_BEFORE_SLEEP = 256,   /* about 0.1 ms, which spans the gaps within a block */
  STACK_BYTES = 1 << 20
};

static struct {
  int threads, started;              /* both count the main thread, which is number 0 */
  sem_t wanted[GS_MAX_READ_THREADS]; /* posted when there is work for that thread */
  sem_t done;                        /* posted for each share */
  atomic_uint untaken;               /* a bit for each share */
  gs_share_work *work;
  void *state;
  int shares;
} pool = {.threads = 1, .started = 1};

void gs_set_read_threads(int threads) {
  pool.threads = (int)gs_min(gs_max(threads, 1), GS_MAX_READ_THREADS);
}

int gs_read_threads(void) { return pool.threads; }

int gs_shares_for(int64_t bytes) {
  return (int)gs_min(gs_max(bytes / MIN_SHARE_BYTES, 1), pool.threads);
}

static void wait_for(sem_t *semaphore) {
  for (int yields = 0; yields < YIELDS_BEFORE_SLEEP; yields++, sched_yield())
    if (sem_trywait(semaphore) == 0) return;
  TEMP_FAILURE_RETRY(sem_wait(semaphore));
}

/* A thread begins with the share of its own number, whose values may still be in its cache. */
static void take_shares(int thread) {
  for (int step = 0; step < GS_MAX_READ_THREADS && pool.untaken; step++) {
    int share = (thread + step) % GS_MAX_READ_THREADS;
    if (!(atomic_fetch_and(&pool.untaken, ~(1U << share)) & 1U << share)) continue;
    pool.work(pool.state, share, pool.shares);
    sem_post(&pool.done);
  }
}

static void *help(void *wanted) {
  for (;;) {
    wait_for(wanted);
    take_shares((int)((sem_t *)wanted - pool.wanted));
  }
  return NULL;
}

/* If a thread cannot be created, the others do its shares. */
static void start_threads(int threads) {
  if (pool.started == 1) sem_init(&pool.done, 0, 0);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  for (; pool.started < threads; pool.started++) {
    sem_init(&pool.wanted[pool.started], 0, 0);
    pthread_create(&(pthread_t){0}, &attributes, help, &pool.wanted[pool.started]);
  }
  pthread_attr_destroy(&attributes);
}

void gs_do_shares(int shares, gs_share_work *work, void *state) {
  if (shares == 1) {
    work(state, 0, 1);
    return;
  }
  if (shares > pool.started) start_threads(shares);
  pool.work = work;
  pool.state = state;
  pool.shares = shares;
  pool.untaken = (1U << shares) - 1;
  for (int thread = 1; thread < shares; thread++) sem_post(&pool.wanted[thread]);
  take_shares(0);
  for (int share = 0; share < shares; share++) wait_for(&pool.done);
}
