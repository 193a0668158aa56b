/* eigh on a GPU. */
#pragma once

#include "cuda/common/runtime.h"

/* Enqueues gs_backend.eigh. */
gsyrk_status gs_cuda_eigh(const gs_queue *queue, const gsyrk_problem *problem,
                          const gsyrk_eigh_results *results);
