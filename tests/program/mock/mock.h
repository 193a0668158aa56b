/* A CUDA plug-in with no GPU behind it, stricter than the real one: the host cannot touch its
 * device memory, and enqueued work happens only when someone waits for it.
 *
 *   MOCK_CARDS   how many cards a rank sees (1)      MOCK_FIRST_CARD  the first one's identity (0)
 *   MOCK_MEMORY  bytes on a card (16 GiB)            MOCK_LOG         where to append the peak use
 *   MOCK_DELAY   milliseconds for which the step that goes wrong sleeps, in place of failing
 *   MOCK_SPIN    set: it wakes often meanwhile, and so uses CPU time as a busy thread does
 *   MOCK_PACE    microseconds for which each call of gram sleeps
 *   MOCK_SIGNAL_AT  which call of gram raises SIGUSR1
 *   MOCK_FAULT   the step that goes wrong            MOCK_FAULT_AT    at which call of it (1)
 */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "core/backend.h"

/* The number in an environment variable, or `preset` if that is not set. */
int64_t mock_setting(const char *name, int64_t preset);

/* Whether this call of the step is the one to go wrong. */
bool mock_is_faulty(const char *step);

#define MOCK_STEP(step)                                                                            \
  do {                                                                                             \
    if (mock_is_faulty(step)) return GS_FAIL(error, GSYRK_FAILED, "mock " step " failed");         \
  } while (0)

/* Aborts: the program broke a rule whose breach would fail only now and then on a real GPU. */
_Noreturn static inline void mock_break(const char *rule) {
  fprintf(stderr, "mock: broken rule: %s\n", rule);
  abort();
}

/* A macro, so that the static analyser sees what holds afterwards. */
#define mock_require(holds, rule) ((holds) ? (void)0 : mock_break(rule))

/* The host memory that backs an address of mock device or pinned memory; null for null. */
void *mock_resolve(gs_memory kind, const void *memory, int64_t bytes);
bool mock_is_on_device(const void *memory);
int64_t mock_size_of(const void *memory); /* in bytes, of its whole allocation */

/* The memory functions of gs_device_ops. */
gsyrk_status mock_free_memory(int64_t *bytes, gs_error *error);
gsyrk_status mock_allocate(gs_memory kind, int64_t bytes, void **memory, gs_error *error);
void mock_release(gs_memory kind, void *memory);

typedef struct mock_task {
  gsyrk_status (*perform)(struct mock_task *task, gs_error *error);
  void *owner; /* an engine or a group */
  void *to, *second;
  const void *from;
  int64_t bytes;
  int64_t round; /* of a broadcast */
  gsyrk_problem problem;
  gsyrk_solve_results solved;
  gsyrk_eigh_results decomposed;
  gsyrk_product product;
  union {
    gs_entry_pass entry_pass;
    gs_row_pass row_pass;
    gs_dense_term dense_term;
    gs_combination combine;
    gs_counting count_up;
    gs_chunk_sum add_chunks;
    gs_top_selection select;
  } als;
  void *released; /* scratch memory that goes when the task's turn comes, even after a failure */
  struct mock_task *next;
} mock_task;

/* Add a task to a stream, run the stream's tasks, and drop those of one owner. */
gsyrk_status mock_enqueue(void *stream, mock_task task, gs_error *error);
gsyrk_status mock_stream_wait(void *stream, gs_error *error);
void mock_cancel(void *stream, const void *owner);

/* The first of a stream's pending tasks, or null. */
mock_task *mock_first_task(void *stream);

extern const gs_als_ops mock_als;

/* The stream that this one was told to follow since the last call, or null. */
void *mock_take_followed(void *stream);

/* The NCCL functions of gs_device_ops. */
gsyrk_status mock_group_load(gs_error *error);
gsyrk_status mock_group_id(gs_group_id *id, gs_error *error);
gsyrk_status mock_group_join(const gs_group_id *id, int rank, int ranks, double timeout,
                             gs_group **group, gs_error *error);
gsyrk_status mock_group_broadcast(gs_group *group, void *memory, int64_t bytes, int root,
                                  void *stream, gs_error *error);
gsyrk_status mock_group_gather(gs_group *group, void *memory, const gs_piece *pieces, void *stream,
                               gs_error *error);
gsyrk_status mock_group_wait(gs_group *group, void *stream, gs_error *error);
void mock_group_leave(gs_group *group);
