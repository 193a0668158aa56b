/* The MPI ranks of a launch, and the collectives by which they share values and failures.
 *
 * In src/run and src/verify, a function that returns a status is collective and gives every rank
 * the same status, unless its comment says "not collective". Other functions are collective only
 * if their comment says so.
 */
#pragma once

#include <mpi.h>
#include <stdbool.h>

#include "core/error.h"

/* Two statuses that are not failures. Their values are far above those of the library. */
#define GS_STOPPED ((gsyrk_status)100)   /* by a signal or the time limit */
#define GS_OTHER_JOB ((gsyrk_status)101) /* an output is not this job's; the error says why */

#define GS_LARGEST_MESSAGE (INT64_C(1) << 30) /* in bytes, which MPI counts in an int */

typedef struct gs_world_info {
  int rank, ranks;
  int node_rank, node_ranks, nodes;
  MPI_Comm node;
  MPI_Comm node_leaders; /* the first rank of each node; null on the others */
  double timeout;
} gs_world_info;

extern gs_world_info gs_world;

/* The rank that a launcher gave this process, or -1 without a launcher. It needs no MPI_Init. */
int gs_launched_rank(void);

/* How many processes the launcher says that it started, or -1 without a launcher. */
int gs_launched_tasks(void);

/* Starts MPI and fills in gs_world. From then on, a rank that is silent for `timeout` seconds ends
 * the job. Collective. */
void gs_world_start(double timeout);

/* Waits for all ranks, and ends MPI. Collective. */
void gs_world_finish(void);

/* The collective behind gs_agree. Call that instead: it lets the static analyser see that a rank's
 * own failure is never returned as success. */
gsyrk_status gs_first_failure(gsyrk_status status, gs_error *error);

/* Turns each rank's local status into a common one: the status and the message of the lowest rank
 * that failed, or else GS_STOPPED if any rank has that. */
static inline gsyrk_status gs_agree(gsyrk_status status, gs_error *error) {
  gsyrk_status agreed = gs_first_failure(status, error);
  return agreed != GSYRK_OK ? agreed : status;
}

/* MPI_Allreduce of any size, in place over all ranks, which sleeps while it waits. Collective. */
void gs_allreduce(void *values, int64_t count, MPI_Datatype type, MPI_Op operation);

/* The largest of all ranks' values; for a bool, whether it is true on any rank. Collective. */
int64_t gs_allreduce_max(int64_t value);

/* MPI_Bcast of any size. Collective over `ranks`. */
void gs_broadcast_from(int root, void *data, int64_t bytes, MPI_Comm ranks);

/* The same from the first of `ranks`. */
static inline void gs_broadcast(void *data, int64_t bytes, MPI_Comm ranks) {
  gs_broadcast_from(0, data, bytes, ranks);
}

/* MPI_Test and MPI_Wait for a collective over all ranks. Its completion resets the watchdog. */
bool gs_request_test(MPI_Request *request);
void gs_request_wait(MPI_Request *request);

/* Where a rank's share begins when `count` things are divided evenly among the ranks. */
int64_t gs_even_share_start(int64_t count, int rank);

/* calloc that succeeds on all ranks or on none. With null it sets a message for GSYRK_NO_MEMORY.
 * Collective. */
void *gs_allocate_all(int64_t count, size_t size, gs_error *error);
