/* What ALS needs of a GPU. */
#pragma once

#include "cuda/common/runtime.h"

extern const gs_als_ops gs_cuda_als;
