/* The limit of training: all factors must fit each rank's device. */
#pragma once

#include "als/trainer.h"
#include "run/ranks/placement.h"

/* Chooses the device, and refuses a job whose factors do not fit it. On a GPU, `allowance` is set
 * to the bytes that this rank may use. */
gsyrk_status gs_check_memory(gs_placement *placement, const gs_als_settings *settings,
                             const int64_t rows[GS_SIDES], int64_t *allowance, gs_error *error);

/* The same, before the ratings are read. It does nothing if the factors are small enough for any
 * device, so that reading need not wait for the GPU's driver. */
gsyrk_status gs_check_memory_early(gs_placement *placement, const gs_als_settings *settings,
                                   const int64_t rows[GS_SIDES], gs_error *error);
