/* The ring buffer that passes blocks from a rank's main thread to its worker threads and back. */
#include "run/pass/ring_buffer.h"

#include <stdlib.h>
#include <string.h>

#include "run/pass/worker.h"
#include "run/ranks/clock.h"
#include "run/ranks/host_memory.h"

#define SECONDS_BEFORE_ABANDONING 0.1

typedef struct ring_slot {
  gs_slot slot;
  bool computed;
} ring_slot;

typedef struct worker_thread {
  gs_pass_worker worker;
  gs_ring_buffer *ring;
  pthread_t id;
} worker_thread;

struct gs_ring_buffer {
  const gs_device_ops *device;
  void *host_buffers;
  worker_thread threads[GS_MAX_WORKERS];
  int thread_count;
  int64_t slot_count, released;

  pthread_mutex_t mutex; /* guards all that follows */
  pthread_cond_t work_is_ready, result_is_ready;
  int64_t submitted, begun;
  bool closed;
  int busy_workers;
  /* For how long any worker was busy. The clock is subtracted when the first worker begins, and
   * added when the last one ends. */
  double busy_seconds;
  gsyrk_status failure;
  gs_error error;
  ring_slot slots[];
};

static gsyrk_status with_rank(gsyrk_status status, const gs_error *cause, gs_error *error) {
  return GS_FAIL(error, status, "rank %d: %s", gs_world.rank, cause->text);
}

/* Waits for a slot to compute. Returns null once the ring is closed. */
static ring_slot *begin_slot(gs_ring_buffer *ring) {
  pthread_mutex_lock(&ring->mutex);
  while (!ring->closed && ring->begun == ring->submitted)
    pthread_cond_wait(&ring->work_is_ready, &ring->mutex);
  ring_slot *item = NULL;
  if (!ring->closed) {
    item = &ring->slots[ring->begun++ % ring->slot_count];
    if (ring->busy_workers++ == 0) ring->busy_seconds -= gs_now();
  }
  pthread_mutex_unlock(&ring->mutex);
  return item;
}

static void end_slot(gs_ring_buffer *ring, ring_slot *item, gsyrk_status status,
                     const gs_error *error) {
  pthread_mutex_lock(&ring->mutex);
  item->computed = status == GSYRK_OK;
  if (--ring->busy_workers == 0) ring->busy_seconds += gs_now();
  if (status != GSYRK_OK && ring->failure == GSYRK_OK)
    ring->failure = with_rank(status, error, &ring->error);
  pthread_cond_signal(&ring->result_is_ready);
  pthread_mutex_unlock(&ring->mutex);
}

static void *run_worker(void *argument) {
  worker_thread *thread = argument;
  gs_error error;
  for (gsyrk_status status = GSYRK_OK; status == GSYRK_OK;) {
    ring_slot *item = begin_slot(thread->ring);
    if (!item) break;
    status = gs_pass_worker_compute(&thread->worker, &item->slot, &error);
    end_slot(thread->ring, item, status, &error);
  }
  return NULL;
}

/* A resident source or sink needs no host buffers. */
static gsyrk_status allocate_host_buffers(gs_ring_buffer *ring, const gs_pass *pass,
                                          gs_error *error) {
  const gs_plan *plan = pass->plan;
  int64_t input_bytes = pass->source.is_resident ? 0 : gs_slot_bytes(plan) - plan->result_bytes;
  int64_t bytes = input_bytes + (pass->sink.locate ? 0 : plan->result_bytes);
  GS_TRY(gs_buffer_allocate(ring->device, ring->slot_count * bytes, &ring->host_buffers, error));
  for (int64_t s = 0; s < ring->slot_count; s++) {
    gs_slot *slot = &ring->slots[s].slot;
    char *buffer = slot->inputs = (char *)ring->host_buffers + s * bytes;
    if (!pass->sink.locate)
      gs_results_place(plan->job->datasets, plan->job->dataset_count, plan->max_batches,
                       buffer + input_bytes, slot->results);
  }
  return GSYRK_OK;
}

static gsyrk_status start_workers(gs_ring_buffer *ring, const gs_pass *pass, gs_error *error) {
  for (; ring->thread_count < pass->budget->workers; ring->thread_count++) {
    worker_thread *thread = &ring->threads[ring->thread_count];
    thread->ring = ring;
    gsyrk_status status = gs_pass_worker_open(pass, ring->thread_count, &thread->worker, error);
    if (status != GSYRK_OK) return with_rank(status, error, error);
    int failure = pthread_create(&thread->id, NULL, run_worker, thread);
    if (failure) return GS_FAIL(error, GSYRK_FAILED, "no thread to compute: %s", strerror(failure));
  }
  return GSYRK_OK;
}

gsyrk_status gs_ring_start(const gs_pass *pass, int64_t slots, gs_ring_buffer **ring,
                           gs_error *error) {
  gs_ring_buffer *made = *ring = calloc(1, sizeof *made + (size_t)slots * sizeof(ring_slot));
  if (!made) return GS_FAIL(error, GSYRK_NO_MEMORY, "out of memory");
  made->device = pass->resources->placement.device;
  made->slot_count = slots;
  pthread_mutex_init(&made->mutex, NULL);
  pthread_cond_init(&made->work_is_ready, NULL);
  gs_timed_condition_init(&made->result_is_ready);
  if (slots == 0) return GSYRK_OK;
  GS_TRY(allocate_host_buffers(made, pass, error));
  return start_workers(made, pass, error);
}

gs_slot *gs_ring_free_slot(gs_ring_buffer *ring) {
  if (ring->submitted - ring->released == ring->slot_count) return NULL;
  return &ring->slots[ring->submitted % ring->slot_count].slot;
}

void gs_ring_submit(gs_ring_buffer *ring) {
  pthread_mutex_lock(&ring->mutex);
  ring->submitted++;
  pthread_cond_signal(&ring->work_is_ready);
  pthread_mutex_unlock(&ring->mutex);
}

/* Call with the mutex held. Returns false once the deadline has passed. */
static bool wait_for_result(gs_ring_buffer *ring, const struct timespec *deadline) {
  return !pthread_cond_timedwait(&ring->result_is_ready, &ring->mutex, deadline);
}

static gs_slot *find_computed(gs_ring_buffer *ring) {
  for (int64_t s = 0; s < (ring->closed ? ring->slot_count : 1); s++) {
    ring_slot *item = &ring->slots[(ring->released + s) % ring->slot_count];
    if (item->computed) return &item->slot;
  }
  return NULL;
}

gsyrk_status gs_ring_next_computed(gs_ring_buffer *ring, double seconds, gs_slot **slot,
                                   gs_error *error) {
  struct timespec deadline = gs_deadline(seconds);
  pthread_mutex_lock(&ring->mutex);
  for (bool waiting = seconds > 0; waiting && !find_computed(ring) && ring->failure == GSYRK_OK;)
    waiting = wait_for_result(ring, &deadline);
  *slot = find_computed(ring);
  gsyrk_status status = ring->failure;
  if (status != GSYRK_OK) *error = ring->error;
  pthread_mutex_unlock(&ring->mutex);
  return status;
}

void gs_ring_release(gs_ring_buffer *ring, gs_slot *slot) {
  ((ring_slot *)slot)->computed = false; /* no worker sees it before it is submitted again */
  ring->released++;
}

int64_t gs_ring_slots_in_use(const gs_ring_buffer *ring) {
  return ring->submitted - ring->released;
}

const gs_slot *gs_ring_withdraw(gs_ring_buffer *ring) {
  pthread_mutex_lock(&ring->mutex);
  const gs_slot *slot = NULL;
  if (ring->submitted > ring->begun) slot = &ring->slots[--ring->submitted % ring->slot_count].slot;
  pthread_mutex_unlock(&ring->mutex);
  return slot;
}

void gs_ring_close(gs_ring_buffer *ring) {
  pthread_mutex_lock(&ring->mutex);
  ring->closed = true;
  ring->submitted = ring->begun;
  pthread_cond_broadcast(&ring->work_is_ready);
  pthread_mutex_unlock(&ring->mutex);
}

double gs_ring_stop(gs_ring_buffer *ring) {
  if (!ring) return 0;
  gs_ring_close(ring);
  struct timespec deadline = gs_deadline(SECONDS_BEFORE_ABANDONING);
  pthread_mutex_lock(&ring->mutex);
  while (ring->busy_workers && wait_for_result(ring, &deadline)) {
  }
  bool still_busy = ring->busy_workers > 0;
  double seconds = ring->busy_seconds + (still_busy ? gs_now() : 0);
  pthread_mutex_unlock(&ring->mutex);
  if (still_busy) {
    gs_abandon_workers();
    return seconds;
  }
  for (int t = 0; t < ring->thread_count; t++) pthread_join(ring->threads[t].id, NULL);
  for (int w = 0; w < GS_MAX_WORKERS; w++) gs_pass_worker_close(&ring->threads[w].worker);
  gs_buffer_free(ring->device, ring->host_buffers);
  free(ring);
  return seconds;
}
