#include "io/output/syncer.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct chore {
  gs_syncer *syncer;
  void (*perform)(gs_syncer *syncer);
  sem_t wanted;
  pthread_t thread;
  bool started;
} chore;

struct gs_syncer {
  int file;
  chore write_back, sync;
  atomic_bool syncing, closing;
  atomic_int failure;
};

/* Only a hint: whatever goes wrong here, fdatasync reports. */
static void start_write_back(gs_syncer *syncer) {
  sync_file_range(syncer->file, 0, 0, SYNC_FILE_RANGE_WRITE);
}

static void sync_data(gs_syncer *syncer) {
  if (TEMP_FAILURE_RETRY(fdatasync(syncer->file)) != 0) syncer->failure = errno;
  syncer->syncing = false;
}

static void *serve(void *argument) {
  chore *task = argument;
  for (;;) {
    TEMP_FAILURE_RETRY(sem_wait(&task->wanted));
    while (sem_trywait(&task->wanted) == 0) continue; /* one go serves them all */
    if (task->syncer->closing) return NULL;
    task->perform(task->syncer);
  }
}

static int start_chore(chore *task, gs_syncer *syncer, void (*perform)(gs_syncer *)) {
  *task = (chore){.syncer = syncer, .perform = perform};
  sem_init(&task->wanted, 0, 0);
  int failure = pthread_create(&task->thread, NULL, serve, task);
  task->started = failure == 0;
  return failure;
}

static void stop_chore(chore *task) {
  if (!task->started) return;
  sem_post(&task->wanted);
  pthread_join(task->thread, NULL);
  sem_destroy(&task->wanted);
}

gs_syncer *gs_syncer_start(int file) {
  gs_syncer *syncer = calloc(1, sizeof *syncer);
  if (!syncer) return NULL;
  syncer->file = file;
  int failure = start_chore(&syncer->write_back, syncer, start_write_back);
  if (!failure) failure = start_chore(&syncer->sync, syncer, sync_data);
  if (!failure) return syncer;
  gs_syncer_stop(syncer);
  errno = failure;
  return NULL;
}

void gs_syncer_stop(gs_syncer *syncer) {
  if (!syncer) return;
  syncer->closing = true;
  stop_chore(&syncer->write_back);
  stop_chore(&syncer->sync);
  free(syncer);
}

void gs_syncer_nudge(gs_syncer *syncer) { sem_post(&syncer->write_back.wanted); }

void gs_syncer_begin(gs_syncer *syncer) {
  syncer->syncing = true;
  sem_post(&syncer->sync.wanted);
}

bool gs_syncer_ended(gs_syncer *syncer, int *failure) {
  if (syncer->syncing) return false;
  *failure = syncer->failure;
  return true;
}
