/* One batch of gram computed from its definition, sharing no code with the library. */
#pragma once

#include "run/job.h"

/* The check_batch of a gs_gram_job. */
gsyrk_status gs_gram_check_batch(gs_job *job, const gs_block *block, const void *inputs,
                                 void *const *results, bool *agrees, gs_error *error);
