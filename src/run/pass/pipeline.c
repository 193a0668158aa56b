/* The main thread's loop in a pass: it reads blocks into the ring buffer, and hands the blocks that
 * the workers have computed to the sink. When it runs out of blocks, it takes some from other
 * ranks. */
#include "run/pass/pipeline.h"

#include <math.h>
#include <unistd.h>

#include "io/array/threads.h"
#include "kernels/problem.h"
#include "run/pass/ring_buffer.h"
#include "run/pass/steal_policy.h"
#include "run/pass/stealing.h"
#include "run/ranks/clock.h"
#include "run/ranks/phase.h"

#define WORKER_WAIT_SECONDS 0.01
/* After a stop, this long is left to finish and store the blocks that the workers have begun. */
#define GRACE_SECONDS 0.5
enum { SINK_WAIT_MICROSECONDS = 500 };

typedef struct pipeline {
  const gs_pass *pass;
  const gs_block_sink *sink;
  gs_ring_buffer *ring;
  gs_interval unread; /* blocks */
  bool has_read;
  int64_t stored; /* blocks */
  double began;
  gs_stealing stealing;
  gs_timings *seconds;
} pipeline;

static bool has_unread(pipeline *self) {
  gs_interval *unread = &self->unread;
  while (unread->start < unread->stop && self->pass->plan->done[unread->start]) unread->start++;
  return unread->start < unread->stop;
}

static bool is_past_time_limit(const pipeline *self) { return gs_now() >= self->pass->time_limit; }

static int64_t own_blocks(const pipeline *self) {
  return gs_own_blocks(self->stored, gs_now() - self->began);
}

/* Gives a peer the last of the unread blocks or, if there are none, one that waits for a worker. */
static gs_interval give_blocks(void *state) {
  pipeline *self = state;
  gs_interval *unread = &self->unread;
  while (has_unread(self) && self->pass->plan->done[unread->stop - 1]) unread->stop--;
  int64_t count = gs_blocks_to_give(unread->stop - unread->start + gs_ring_slots_in_use(self->ring),
                                    own_blocks(self));
  if (count > 0 && has_unread(self)) {
    gs_interval given = {gs_max(unread->stop - count, unread->start), unread->stop};
    unread->stop = given.start;
    return given;
  }
  const gs_slot *slot = count > 0 ? gs_ring_withdraw(self->ring) : NULL;
  return slot ? (gs_interval){slot->index, slot->index + 1} : (gs_interval){0};
}

static gsyrk_status read_block(pipeline *self, gs_slot *slot, gs_error *error) {
  const gs_block_source *source = &self->pass->source;
  double began = gs_now();
  slot->index = self->unread.start++;
  slot->block = gs_plan_block(self->pass->plan, slot->index);
  self->has_read = true;
  gsyrk_status status = source->get(source->state, slot, error);
  self->seconds->read += gs_now() - began;
  if (status == GS_STOPPED) { /* the source wants a pause, and drops this block */
    gs_phase_request_pause();
    return GSYRK_OK;
  }
  GS_TRY(status);
  if (self->sink->locate) self->sink->locate(self->sink->state, slot);
  gs_ring_submit(self->ring);
  return GSYRK_OK;
}

/* `urgent` says that the pass is waiting for the sink. */
static gsyrk_status poll_sink(const pipeline *self, bool urgent, gs_error *error) {
  return self->sink->poll ? self->sink->poll(self->sink->state, urgent, error) : GSYRK_OK;
}

static gsyrk_status store_block(pipeline *self, gs_slot *slot, gs_error *error) {
  double began = gs_now();
  GS_TRY(self->sink->put(self->sink->state, slot, error));
  gs_phase_advance(slot->block.batches);
  gs_ring_release(self->ring, slot);
  self->stored++;
  GS_TRY(poll_sink(self, false, error));
  self->seconds->write += gs_now() - began;
  return GSYRK_OK;
}

static gsyrk_status wait_for_sink(pipeline *self, gs_error *error) {
  double began = gs_now();
  usleep(SINK_WAIT_MICROSECONDS);
  GS_TRY(poll_sink(self, true, error));
  self->seconds->write += gs_now() - began;
  return GSYRK_OK;
}

/* Reads one block and stores one, where it can. It waits only if it had nothing to read. */
static gsyrk_status step(pipeline *self, gs_error *error) {
  /* One block is computed even past the time limit, so that every run makes progress. */
  bool may_read = has_unread(self) && !(self->has_read && is_past_time_limit(self));
  if (self->pass->steals && gs_ring_slots_in_use(self->ring) >= GS_MIN_SLOTS + own_blocks(self))
    may_read = false;
  gs_slot *free_slot = may_read ? gs_ring_free_slot(self->ring) : NULL;
  if (free_slot) GS_TRY(read_block(self, free_slot, error));
  gs_slot *computed = NULL;
  GS_TRY(gs_ring_next_computed(self->ring, free_slot ? 0 : WORKER_WAIT_SECONDS, &computed, error));
  if (computed && (!self->sink->has_room || self->sink->has_room(self->sink->state)))
    return store_block(self, computed, error);
  if (computed && !free_slot) return wait_for_sink(self, error);
  return poll_sink(self, false, error);
}

/* With a time limit of 0, not even a first block is computed. */
static bool is_out_of_time(const pipeline *self) {
  return self->pass->time_limit == 0 || (self->stored > 0 && is_past_time_limit(self));
}

static bool is_flushed(const pipeline *self) {
  return !self->sink->is_flushed || self->sink->is_flushed(self->sink->state);
}

/* Asks the peers for blocks, and flushes the sink meanwhile in case they have none. */
static gsyrk_status steal_blocks(pipeline *self, gs_error *error) {
  self->unread = gs_stealing_ask(&self->stealing);
  if (has_unread(self)) return GSYRK_OK;
  if (!is_flushed(self)) return wait_for_sink(self, error);
  usleep(SINK_WAIT_MICROSECONDS);
  return GSYRK_OK;
}

static gsyrk_status compute_blocks(pipeline *self, gs_error *error) {
  bool steals = self->pass->steals;
  while (gs_phase_poll() && !is_out_of_time(self)) {
    if (has_unread(self) || gs_ring_slots_in_use(self->ring) > 0)
      GS_TRY(step(self, error));
    else if (steals && !is_past_time_limit(self) && gs_phase_others_are_working())
      GS_TRY(steal_blocks(self, error));
    else
      break;
    if (steals) gs_stealing_serve(&self->stealing, give_blocks, self);
  }
  return GSYRK_OK;
}

/* If the pass ends early, this stores the blocks that the workers have begun. A pause waits for all
 * of them, and a stop only for the grace period. */
static gsyrk_status drain_ring(pipeline *self, gs_error *error) {
  self->unread.start = self->unread.stop;
  gs_ring_close(self->ring);
  for (double deadline = INFINITY; gs_ring_slots_in_use(self->ring) > 0 && gs_now() < deadline;) {
    gs_phase_poll();
    if (gs_phase_is_stopping() || is_past_time_limit(self))
      deadline = fmin(deadline, gs_now() + GRACE_SECONDS);
    GS_TRY(step(self, error));
  }
  return GSYRK_OK;
}

static gsyrk_status flush_sink(pipeline *self, gs_error *error) {
  while (!is_flushed(self)) {
    gs_phase_poll();
    GS_TRY(wait_for_sink(self, error));
  }
  return GSYRK_OK;
}

gsyrk_status gs_pipeline_run(const gs_pass *pass, gs_timings *seconds, gs_error *error) {
  const gs_plan *plan = pass->plan;
  pipeline self = {.pass = pass,
                   .sink = &pass->sink,
                   .unread = pass->blocks,
                   .began = gs_now(),
                   .stealing = gs_stealing_begin(),
                   .seconds = seconds};
  int64_t done = 0;
  for (int64_t b = 0; b < plan->blocks; b++)
    if (plan->done[b]) done += plan->firsts[b + 1] - plan->firsts[b];
  gs_phase_begin("computing", "batches", done, gs_plan_batches(plan));

  int64_t slots = gs_slot_count(plan);
  if (!pass->steals) slots = gs_min(slots, pass->blocks.stop - pass->blocks.start);
  int read_threads = gs_read_threads();
  gs_set_read_threads(pass->budget->read_threads);
  gsyrk_status status = gs_ring_start(pass, slots, &self.ring, error);
  if (status == GSYRK_OK) status = compute_blocks(&self, error);
  if (status == GSYRK_OK) status = drain_ring(&self, error);
  if (status == GSYRK_OK) {
    status = flush_sink(&self, error);
  } else {
    gs_phase_request_stop();
    flush_sink(&self, &(gs_error){0});
  }
  status = gs_phase_end(status, error);
  if (pass->steals) gs_stealing_end(&self.stealing);
  seconds->compute += gs_ring_stop(self.ring);
  gs_set_read_threads(read_threads);
  return status;
}
