/* One pass of the backward kernel over all entries. */
#pragma once

#include "cuda/common/runtime.h"
#include "kernels/cuda/backward/kernels.h"

/* Rows of adjacent values. */
gs_table gs_table_of(const void *values, gsyrk_type type, int64_t columns, int64_t stride);

/* Everything in `args` is set but the tasks and the arrays of rows. */
gsyrk_status gs_enqueue_entries(const gs_queue *queue, gs_backward_args args, bool deterministic);
