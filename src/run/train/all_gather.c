/* The functions of a gs_als_team, by NCCL and MPI. */
#include "run/train/all_gather.h"

#include <stdlib.h>

#include "run/ranks/clock.h"
#include "run/ranks/host_memory.h"
#include "run/ranks/messages.h"

enum { PINNED_BYTES = 16 << 20 };

typedef struct gs_gather {
  struct gs_gather *next;
  char *array;
  gs_piece pieces[]; /* what each rank has yet to send */
} gs_gather;

static gsyrk_status sum(void *state, gsyrk_status status, int64_t *values, int64_t count,
                        gs_error *error) {
  gs_all_gather *all = state;
  double began = gs_now();
  status = gs_agree(status, error);
  if (status == GSYRK_OK) gs_allreduce(values, count, MPI_INT64_T, MPI_SUM);
  all->traffic.waiting_seconds += gs_now() - began;
  return status;
}

static gsyrk_status begin_gather(gs_all_gather *all, float *array, int64_t stride,
                                 const gs_als_range *ranges, void *stream, gs_error *error) {
  gs_gather *gather = malloc(sizeof *gather + (size_t)gs_world.ranks * sizeof(gs_piece));
  if (!gather) return GS_FAIL(error, GSYRK_NO_MEMORY, "out of memory");
  gather->next = all->begun;
  gather->array = (char *)array;
  all->begun = gather;
  int64_t row_bytes = stride * (int64_t)sizeof *array;
  for (int rank = 0; rank < gs_world.ranks; rank++) {
    int64_t bytes = (ranges[rank].end - ranges[rank].begin) * row_bytes;
    gather->pieces[rank] = (gs_piece){ranges[rank].begin * row_bytes, bytes};
    *(rank == gs_world.rank ? &all->traffic.bytes_sent : &all->traffic.bytes_received) += bytes;
  }
  if (!all->uses_nccl) return GSYRK_OK;
  const gs_gpu_comm *comm = all->comm;
  GS_TRY(comm->device->stream_follow(comm->stream, stream, error));
  return comm->device->group_gather(comm->nccl, array, gather->pieces, comm->stream, error);
}

static gsyrk_status gather(void *state, float *array, int64_t stride, const gs_als_range *ranges,
                           void *stream, gs_error *error) {
  gs_all_gather *all = state;
  if (all->status == GSYRK_OK)
    all->status = begin_gather(all, array, stride, ranges, stream, &all->error);
  return all->status == GSYRK_OK ? GSYRK_OK : GS_FAIL(error, all->status, "%s", all->error.text);
}

/* Sets how many values each rank sends next, so that together they take at most `bytes`. Returns
 * false once none are left. */
static bool plan_round(const gs_gather *gather, int64_t bytes, int *counts) {
  bool any = false;
  for (int rank = 0; rank < gs_world.ranks; rank++) {
    counts[rank] =
        (int)(gs_min(gather->pieces[rank].bytes, bytes / gs_world.ranks) / (int64_t)sizeof(float));
    any = any || counts[rank] > 0;
  }
  return any;
}

static void end_round(gs_gather *gather, const int *counts) {
  for (int rank = 0; rank < gs_world.ranks; rank++) {
    gather->pieces[rank].offset += counts[rank] * (int64_t)sizeof(float);
    gather->pieces[rank].bytes -= counts[rank] * (int64_t)sizeof(float);
  }
}

/* Broadcasts, because MPI_Allgatherv cannot reach places past 2^31 values. */
static void gather_on_host(const gs_gather *gather) {
  for (int root = 0; root < gs_world.ranks; root++) {
    gs_piece piece = gather->pieces[root];
    gs_broadcast_from(root, gather->array + piece.offset, piece.bytes, MPI_COMM_WORLD);
  }
}

/* Enqueues the copy of a rank's values in this round between the GPU and the pinned buffer: down
 * for this rank's own, and up for another's. */
static gsyrk_status copy_piece(const gs_all_gather *all, const gs_gather *gather, int rank,
                               gs_error *error) {
  const gs_gpu_comm *comm = all->comm;
  int64_t bytes = all->counts[rank] * (int64_t)sizeof(float);
  if (bytes == 0) return GSYRK_OK;
  void *on_host = (float *)all->pinned + all->counts[gs_world.ranks + rank];
  void *on_device = gather->array + gather->pieces[rank].offset;
  return rank == gs_world.rank ? comm->device->copy(on_host, on_device, bytes, comm->stream, error)
                               : comm->device->copy(on_device, on_host, bytes, comm->stream, error);
}

/* After a failure of its GPU a rank still takes part, so that the others do not wait for ever. */
static gsyrk_status gather_through_host(gs_all_gather *all, gs_gather *gather, gsyrk_status status,
                                        gs_error *error) {
  const gs_gpu_comm *comm = all->comm;
  int *counts = all->counts, *places = counts + gs_world.ranks;
  for (; plan_round(gather, PINNED_BYTES, counts); end_round(gather, counts)) {
    for (int rank = 1; rank < gs_world.ranks; rank++)
      places[rank] = places[rank - 1] + counts[rank - 1];
    if (status == GSYRK_OK) status = copy_piece(all, gather, gs_world.rank, error);
    if (status == GSYRK_OK) status = comm->device->stream_wait(comm->stream, error);
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all->pinned, counts, places, MPI_FLOAT,
                   MPI_COMM_WORLD);
    for (int rank = 0; rank < gs_world.ranks && status == GSYRK_OK; rank++)
      if (rank != gs_world.rank) status = copy_piece(all, gather, rank, error);
  }
  return status;
}

static gsyrk_status complete_gathers(gs_all_gather *all, gs_error *error) {
  if (all->uses_nccl) return gs_gpu_comm_wait(all->comm, error);
  gsyrk_status status = GSYRK_OK;
  for (gs_gather *gather = all->begun; gather; gather = gather->next) {
    if (all->comm)
      status = gather_through_host(all, gather, status, error);
    else
      gather_on_host(gather);
  }
  if (status != GSYRK_OK || !all->comm) return status;
  return all->comm->device->stream_wait(all->comm->stream, error);
}

static void forget_gathers(gs_all_gather *all) {
  for (gs_gather *next = NULL; all->begun; all->begun = next) {
    next = all->begun->next;
    free(all->begun);
  }
}

/* The ranks first agree that all have computed their rows. NCCL's timeout then covers only the
 * transfer, however long a half step takes, and no rank waits for one that has failed. */
static gsyrk_status wait_for_gathers(void *state, void *stream, gs_error *error) {
  gs_all_gather *all = state;
  gsyrk_status computed = all->comm ? all->comm->device->stream_wait(stream, error) : GSYRK_OK;
  if (all->status == GSYRK_OK && computed != GSYRK_OK)
    all->status = GS_FAIL(&all->error, computed, "%s", error->text);
  all->status = sum(all, all->status, NULL, 0, &all->error);
  double began = gs_now();
  if (all->status == GSYRK_OK) all->status = complete_gathers(all, &all->error);
  all->traffic.gathering_seconds += gs_now() - began;
  forget_gathers(all);
  if (all->status == GSYRK_OK) return GSYRK_OK;
  if (all->comm) gs_gpu_comm_abort(all->comm);
  return GS_FAIL(error, all->status, "%s", all->error.text);
}

static gsyrk_status open_on_gpus(gs_resources *resources, gs_all_gather *all, gs_error *error) {
  gs_gpu_comm *comm = &resources->gpu_comm;
  GS_TRY(gs_gpu_comm_open(comm, &resources->placement, error));
  all->comm = comm;
  all->uses_nccl = comm->uses_nccl && !comm->gpus_are_shared;
  if (all->uses_nccl) return GSYRK_OK;
  if (comm->gpus_are_shared)
    gs_say(GS_NOTE, "ranks share a GPU, so the factors go round by MPI; one rank for each GPU is "
                    "faster, and needs less memory");
  all->counts = gs_allocate_all(2 * (int64_t)gs_world.ranks, sizeof *all->counts, error);
  if (!all->counts) return GSYRK_NO_MEMORY;
  return gs_agree(gs_buffer_allocate(comm->device, PINNED_BYTES, &all->pinned, error), error);
}

gsyrk_status gs_all_gather_open(gs_resources *resources, gs_all_gather *all, gs_als_team *team,
                                gs_error *error) {
  *team = (gs_als_team){.rank = gs_world.rank, .ranks = gs_world.ranks, .state = all};
  if (gs_world.ranks == 1) return GSYRK_OK;
  team->sum = sum;
  team->gather = gather;
  team->wait = wait_for_gathers;
  return resources->placement.device ? open_on_gpus(resources, all, error) : GSYRK_OK;
}

void gs_all_gather_close(gs_all_gather *all) {
  if (all->comm && all->begun) gs_gpu_comm_abort(all->comm);
  if (all->comm) gs_buffer_free(all->comm->device, all->pinned);
  forget_gathers(all);
  free(all->counts);
}

const char *gs_all_gather_name(const gs_all_gather *all) {
  return gs_world.ranks == 1 ? "none" : all->uses_nccl ? "nccl" : "mpi";
}
