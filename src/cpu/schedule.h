/* Deals a problem's batches out to threads. */
#pragma once

#include "cpu/team.h"

typedef void gs_batch_task(const gs_team *team, int64_t number, const void *context);

/* Runs the task once for each batch: most on a single worker, and a batch that would keep the
   others waiting on the whole team. */
gsyrk_status gs_for_each_batch(const gs_team *team, const gsyrk_problem *problem,
                               gs_operation operation, gs_batch_task *task, const void *context,
                               gs_error *error);
