/* A stored Gram matrix against its definition. */
#pragma once

#include "run/job.h"

/* gram's check_batch. */
gsyrk_status gs_gram_check_batch(gs_job *job, const gs_block *block, const void *inputs,
                                 void *const *results, bool *agrees, gs_error *error);
