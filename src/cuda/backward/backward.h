/* The backward pass on a GPU. */
#pragma once

#include "cuda/common/runtime.h"

gsyrk_status gs_cuda_backward(const gs_queue *queue, const gsyrk_problem *problem,
                              const gs_backward *backward);
