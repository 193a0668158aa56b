/* What each rank computes on. */
#pragma once

#include <pthread.h>

#include "core/device.h"
#include "io/output/format.h"
#include "run/world.h"

typedef enum gs_device_choice { GS_ANY_DEVICE, GS_CUDA_ONLY, GS_CPU_ONLY } gs_device_choice;

typedef struct gs_wishes {
  gs_device_choice device;
  gsyrk_kernel kernel;
  int64_t threads;       /* 0: the rank's share */
  int64_t device_memory; /* 0: what is free */
} gs_wishes;

typedef struct gs_placement {
  gs_wishes wishes;
  gsyrk_config config;
  const gs_device_ops *device; /* null on the CPU */
  gs_device_info card;
  int visible_cards;
  int card_users;  /* ranks of this node that share the card's memory */
  int card_leader; /* the lowest of those that NCCL also sees on this card, as a rank of the node */
  gs_device_tag tag;
  gs_error reason; /* why this rank has no GPU */

  pthread_t waker;
  bool waking, settled;
  gsyrk_status woke;
} gs_placement;

/* Starts the GPU's driver in the background, since that takes a large part of a second. */
void gs_placement_begin(const gs_wishes *wishes, gs_placement *placement);

/* All ranks get the same kind of device. Calls after the first do nothing. */
gsyrk_status gs_placement_settle(gs_placement *placement, gs_error *error);

/* Local. */
void gs_placement_end(gs_placement *placement);
