/* What a job would take, from shapes and offsets alone. */
#pragma once

#include "run/plan.h"

gsyrk_status gs_dry_run(gs_job *job, gs_slice batches, int64_t ranks, gs_error *error);
