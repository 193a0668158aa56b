#include "run/placement.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "core/backend.h"
#include "io/text.h"
#include "run/cores.h"
#include "run/events.h"

/* A rank takes a card by its place on the node, which also suits a task that sees only one. */
static gsyrk_status take_card(gs_placement *placement, gs_error *error) {
  const gs_backend *backend = NULL;
  GS_TRY(gs_backend_find(GSYRK_CUDA, &backend, error));
  const gs_device_ops *device = placement->device = backend->device;
  GS_TRY(device->count(&placement->visible_cards, error));
  placement->config.ordinal = gs_world.node_rank % placement->visible_cards;
  GS_TRY(device->describe(placement->config.ordinal, &placement->card, error));
  GS_TRY(device->select(placement->config.ordinal, error));
  return device->free_memory(&(int64_t){0}, error); /* a busy card fails only when it is used */
}

static void *wake(void *argument) {
  gs_placement *placement = argument;
  placement->woke = take_card(placement, &placement->reason);
  return NULL;
}

void gs_placement_begin(const gs_wishes *wishes, gs_placement *placement) {
  int share = gs_share_of_cores();
  const char *openmp = getenv("OMP_NUM_THREADS");
  if (openmp && strtol(openmp, NULL, 10) > 0) share = (int)strtol(openmp, NULL, 10);
  *placement = (gs_placement){
      .wishes = *wishes,
      .config = {.size = sizeof(gsyrk_config),
                 .threads = wishes->threads ? (int32_t)wishes->threads : share,
                 .kernel = wishes->kernel},
      .woke = GSYRK_NO_DEVICE,
  };
  if (wishes->device == GS_CPU_ONLY) return;
  placement->waking = pthread_create(&placement->waker, NULL, wake, placement) == 0;
  if (!placement->waking) wake(placement);
}

void gs_placement_end(gs_placement *placement) {
  if (placement->waking) pthread_join(placement->waker, NULL);
  placement->waking = false;
}

typedef struct card_key {
  unsigned char uuid[16];
  uint64_t host; /* NCCL believes NCCL_HOSTID about which host a rank is on */
} card_key;

static gsyrk_status find_card_users(gs_placement *placement, gs_error *error) {
  card_key *keys = gs_allocate_all(gs_world.node_ranks, sizeof *keys, error);
  if (!keys) return GSYRK_NO_MEMORY;
  const char *host = getenv("NCCL_HOSTID");
  card_key mine = {.host = host ? XXH3_64bits(host, strlen(host)) : 0};
  memcpy(mine.uuid, placement->card.uuid, sizeof mine.uuid);
  MPI_Allgather(&mine, sizeof mine, MPI_BYTE, keys, sizeof mine, MPI_BYTE, gs_world.node);
  for (int rank = gs_world.node_ranks - 1; rank >= 0; rank--) {
    if (memcmp(keys[rank].uuid, mine.uuid, sizeof mine.uuid) != 0) continue;
    placement->card_users++;
    if (keys[rank].host == mine.host) placement->card_leader = rank;
  }
  free(keys);
  return GSYRK_OK;
}

static gsyrk_status settle_on_gpu(gs_placement *placement, gs_error *error) {
  placement->config.device = GSYRK_CUDA;
  snprintf(placement->tag.text, sizeof placement->tag.text, "%s sm_%d",
           placement->wishes.kernel == GSYRK_KERNEL_CUBLAS ? "cublas" : "cuda",
           placement->card.capability % 1000);
  GS_TRY(gs_agree(placement->device->select(placement->config.ordinal, error), error));
  GS_TRY(find_card_users(placement, error));
  int most_users = (int)gs_largest(placement->card_users);
  char sharing[64] = "";
  if (most_users > 1) snprintf(sharing, sizeof sharing, "; up to %d ranks share one", most_users);
  gs_say(GS_DEVICE, "cuda (%s), because %s%s", gs_shown(placement->card.name).text,
         placement->wishes.device == GS_CUDA_ONLY ? "--device says so" : "every rank has a GPU",
         sharing);
  return GSYRK_OK;
}

static void settle_on_cpu(gs_placement *placement, const char *reason) {
  placement->device = NULL;
  placement->config.ordinal = 0;
  placement->tag = (gs_device_tag){"cpu"};
  gs_say(GS_DEVICE, "cpu (%d thread%s a rank), because %s", placement->config.threads,
         placement->config.threads == 1 ? "" : "s", reason);
}

gsyrk_status gs_placement_settle(gs_placement *placement, gs_error *error) {
  if (placement->settled) return GSYRK_OK;
  placement->settled = true;
  if (placement->wishes.device == GS_CPU_ONLY) {
    settle_on_cpu(placement, "--device says so");
    return GSYRK_OK;
  }
  gs_placement_end(placement);
  gs_error why;
  gs_error_set(&why, "rank %d has no usable GPU: %s", gs_world.rank,
               gs_shown(placement->reason.text).text);
  if (gs_agree(placement->woke, &why) == GSYRK_OK) return settle_on_gpu(placement, error);
  if (placement->wishes.device == GS_CUDA_ONLY)
    return GS_FAIL(error, GSYRK_NO_DEVICE, "--device cuda, but %s", why.text);
  if (placement->wishes.kernel == GSYRK_KERNEL_CUBLAS)
    return GS_FAIL(error, GSYRK_NO_DEVICE, "--kernel cublas needs a GPU, but %s", why.text);
  if (gs_largest(placement->woke == GSYRK_OK))
    gs_say(GS_WARNING, "some ranks have a GPU, but all use the CPU, because %s", why.text);
  settle_on_cpu(placement, why.text);
  return GSYRK_OK;
}
