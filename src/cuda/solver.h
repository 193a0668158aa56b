/* cuSOLVER, loaded on first use. */
#pragma once

#include "cuda/runtime.h"

/* The most in one call: a launch has no more rows of thread blocks. */
enum { GS_SOLVER_BATCHES = 65535 };

/* Overwrites dense matrices with their factors, and vectors with the solutions. All arrays are in
   device memory, and `info` has room for count + 1 values. */
gsyrk_status gs_solver_cholesky(const gs_queue *queue, gsyrk_type real, int side, int count,
                                void **matrices, void **vectors, int32_t *info);

void gs_solver_close(gs_engine *engine);
