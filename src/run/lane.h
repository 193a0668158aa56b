/* One block at a time, from its inputs to its results in host memory. All local.
 *
 * A lane has its own context, stream and device memory, and belongs to one thread. It waits for
 * each block, so copies and kernels overlap by there being several lanes.
 */
#pragma once

#include "run/operands.h"

/* What all lanes of a rank share, and only read. */
typedef struct gs_workshop {
  const gs_plan *plan;
  const gs_placement *placement;
  const gs_budget *budget;
  const gs_operands *operands;
} gs_workshop;

typedef struct gs_lane {
  const gs_workshop *shop;
  const gs_device_ops *device;
  gsyrk_context *context;
  void *stream;
  void *inputs, *results;                                    /* on the device */
  void *staged[GS_MAX_OPERANDS], *gathered[GS_MAX_OPERANDS]; /* on the device, and on the host */
  int gathering_threads;
} gs_lane;

/* Close it even after a failure. */
gsyrk_status gs_lane_open(const gs_workshop *shop, gs_lane *lane, gs_error *error);
void gs_lane_close(gs_lane *lane);

/* Staging rewrites the indices in `inputs`. */
gsyrk_status gs_lane_compute(gs_lane *lane, const gs_block *block, void *inputs,
                             void *const *results, gs_warnings *warnings, gs_error *error);
