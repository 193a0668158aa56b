#include "run/courier.h"

#include "run/events.h"

/* Well inside the ranks' own time-out, so that a stall is reported as NCCL's. */
#define PATIENCE (gs_world.timeout / 5)

enum { TRIAL_BYTES = 256 };

gsyrk_status gs_courier_wait(gs_courier *courier, gs_error *error) {
  return courier->group ? courier->device->group_wait(courier->group, courier->stream, error)
                        : courier->device->stream_wait(courier->stream, error);
}

static void leave_group(gs_courier *courier) {
  if (courier->group) courier->device->group_leave(courier->group);
  courier->group = NULL;
}

/* NCCL connects on first use, so only a broadcast shows whether it has started. */
static gsyrk_status try_broadcast(gs_courier *courier, gs_error *error) {
  const gs_device_ops *device = courier->device;
  void *trial = NULL;
  GS_TRY(device->allocate(GS_DEVICE_MEMORY, TRIAL_BYTES, &trial, error));
  gsyrk_status status =
      device->group_broadcast(courier->group, trial, TRIAL_BYTES, 0, courier->stream, error);
  if (status == GSYRK_OK) status = gs_courier_wait(courier, error);
  if (status != GSYRK_OK) gs_courier_cancel(courier);
  device->release(GS_DEVICE_MEMORY, trial);
  return status;
}

static gsyrk_status start_nccl(gs_courier *courier, bool leads, int leaders, gs_error *error) {
  const gs_device_ops *device = courier->device;
  int before = 0;
  MPI_Exscan(&(int){leads}, &before, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (gs_world.rank == 0) before = 0;
  GS_TRY(gs_agree(leads ? device->group_load(error) : GSYRK_OK, error));
  gs_group_id id = {0};
  GS_TRY(gs_agree(gs_world.rank == 0 ? device->group_id(&id, error) : GSYRK_OK, error));
  gs_broadcast(&id, sizeof id, MPI_COMM_WORLD);
  gsyrk_status status = GSYRK_OK;
  if (leads) status = device->group_join(&id, before, leaders, PATIENCE, &courier->group, error);
  GS_TRY(gs_agree(status, error));
  return gs_agree(leads ? try_broadcast(courier, error) : GSYRK_OK, error);
}

gsyrk_status gs_courier_start(const gs_placement *placement, gs_courier *courier, gs_error *error) {
  *courier = (gs_courier){.device = placement->device, .relay = MPI_COMM_NULL};
  GS_TRY(gs_agree(courier->device->stream_create(&courier->stream, error), error));
  bool leads = placement->card_leader == gs_world.node_rank;
  int leaders = leads;
  gs_reduce(&leaders, 1, MPI_INT, MPI_SUM);
  courier->cards_are_shared = leaders < gs_world.ranks;
  gs_error why;
  courier->by_nccl = leaders > 1 && start_nccl(courier, leads, leaders, &why) == GSYRK_OK;
  if (courier->by_nccl) {
    MPI_Comm_split(gs_world.node, placement->card_leader, 0, &courier->relay);
  } else {
    leave_group(courier);
    if (leaders > 1)
      gs_say(GS_WARNING, "NCCL did not start, so MPI broadcasts instead: %s", why.text);
    MPI_Comm_dup(MPI_COMM_WORLD, &courier->relay);
  }
  MPI_Comm_rank(courier->relay, &courier->relay_rank);
  MPI_Comm_size(courier->relay, &courier->relay_ranks);
  return GSYRK_OK;
}

/* Brings the slab to the card of each relay's first rank, and to its host if others wait for it. */
static gsyrk_status send_to_leaders(gs_courier *courier, void *host, void *on_device, int64_t bytes,
                                    gs_error *error) {
  const gs_device_ops *device = courier->device;
  if (gs_world.rank == 0) GS_TRY(device->copy(on_device, host, bytes, courier->stream, error));
  if (!courier->group) return GSYRK_OK;
  GS_TRY(device->group_broadcast(courier->group, on_device, bytes, 0, courier->stream, error));
  if (!courier->cards_are_shared) return GSYRK_OK;
  if (gs_world.rank > 0 && courier->relay_ranks > 1)
    GS_TRY(device->copy(host, on_device, bytes, courier->stream, error));
  return gs_courier_wait(courier, error);
}

gsyrk_status gs_courier_send(gs_courier *courier, void *host, void *on_device, int64_t bytes,
                             gs_error *error) {
  GS_TRY(gs_agree(send_to_leaders(courier, host, on_device, bytes, error), error));
  gs_broadcast(host, bytes, courier->relay);
  if (courier->relay_rank == 0) return gs_agree(GSYRK_OK, error);
  return gs_agree(courier->device->copy(on_device, host, bytes, courier->stream, error), error);
}

void gs_courier_cancel(gs_courier *courier) {
  leave_group(courier);
  courier->device->stream_wait(courier->stream, &(gs_error){0});
}

void gs_courier_stop(gs_courier *courier) {
  leave_group(courier);
  if (courier->stream) courier->device->stream_destroy(courier->stream);
  if (courier->relay != MPI_COMM_NULL) MPI_Comm_free(&courier->relay);
}
