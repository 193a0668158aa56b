/* A stored solution and its flag against their definition. */
#pragma once

#include "run/job.h"

/* solve's check_batch. Where rounding decides whether G is definite, either flag agrees. */
gsyrk_status gs_solve_check_batch(gs_job *job, const gs_block *block, const void *inputs,
                                  void *const *results, bool *agrees, gs_error *error);
