/* The collectives of training: the all-gather by which every rank gets the rows of factors that the
 * others have solved for, and sums.
 *
 * Where each rank has a GPU of its own, NCCL gathers on a stream of its own, while the trainer goes
 * on computing. Otherwise MPI gathers once the trainer waits, from GPUs through pinned memory.
 */
#pragma once

#include "als/trainer.h"
#include "run/ranks/resources.h"

/* What this rank has spent on the collectives so far. */
typedef struct gs_traffic {
  int64_t bytes_sent; /* of its own rows, counted once however many ranks receive them */
  int64_t bytes_received;
  double waiting_seconds;   /* for other ranks to finish computing */
  double gathering_seconds; /* after that, for the factors to arrive */
} gs_traffic;

/* All zero until it is opened. */
typedef struct gs_all_gather {
  gs_gpu_comm *comm; /* null on the CPU, and with one rank */
  bool uses_nccl;
  struct gs_gather *begun; /* a list of those that have not been waited for */
  void *pinned;
  int *counts;         /* [2, ranks], for MPI */
  gsyrk_status status; /* a failure to begin a gather, which the next wait reports */
  gs_error error;
  gs_traffic traffic;
} gs_all_gather;

/* Sets all of `team` but should_stop. Close the all-gather even after a failure. */
gsyrk_status gs_all_gather_open(gs_resources *resources, gs_all_gather *all, gs_als_team *team,
                                gs_error *error);

/* Cancels any gather in flight, so call it before the trainer frees the factors. */
void gs_all_gather_close(gs_all_gather *all);

/* "nccl", "mpi" or "none". */
const char *gs_all_gather_name(const gs_all_gather *all);
