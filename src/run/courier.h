/* Carries slabs from rank 0's host memory to every rank's GPU.
 *
 * One rank of each card takes part in NCCL's broadcast, and relays by MPI to the ranks that share
 * its card. Without NCCL, rank 0 relays to all.
 */
#pragma once

#include "run/placement.h"

typedef struct gs_courier {
  const gs_device_ops *device;
  void *stream;
  gs_group *group;                /* null on ranks outside NCCL's broadcast */
  bool by_nccl, cards_are_shared; /* the same on all ranks */
  MPI_Comm relay;
  int relay_rank, relay_ranks;
} gs_courier;

/* Stop it even after a failure. */
gsyrk_status gs_courier_start(const gs_placement *placement, gs_courier *courier, gs_error *error);

/* Sets a slab on its way. `host` is pinned, holds the slab on rank 0, and is busy on every rank
 * until the next wait. */
gsyrk_status gs_courier_send(gs_courier *courier, void *host, void *on_device, int64_t bytes,
                             gs_error *error);

/* Local. */
gsyrk_status gs_courier_wait(gs_courier *courier, gs_error *error);

/* Local: after a failure, makes it safe to free the memory of what was on its way. */
void gs_courier_cancel(gs_courier *courier);

void gs_courier_stop(gs_courier *courier);
