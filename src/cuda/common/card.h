/* What a GPU can run: whether this build has code for it, and the limits that planners keep to. */
#pragma once

#include "cuda/common/runtime.h"

/* Makes a GPU the thread's current device. If the kernels cannot run on it, this fails with
   GSYRK_NO_DEVICE and a message that has the remedy. */
gsyrk_status gs_card_open(int ordinal, gs_error *error);

/* Fills in the engine's shared_bytes, multiprocessors and is_hopper. They are the GPU's own, unless
   GSYRK_CUDA_PLAN_AS names a smaller card. */
gsyrk_status gs_card_read_limits(gs_engine *engine, gs_error *error);
