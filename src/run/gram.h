/* The gram command as a job. */
#pragma once

#include "io/input/input.h"
#include "run/job.h"

typedef struct gs_gram_job {
  gs_job job; /* its parts are numbered by gs_role */
  gs_input *input;
} gs_gram_job;

/* Local. `with_rhs` adds the dataset of right-hand sides. */
gsyrk_status gs_gram_open(const gs_input_options *options, bool with_rhs, gs_job **job,
                          gs_error *error);

/* The input's name for a block's layout. */
gs_block_layout gs_gram_layout(const gs_gram_job *gram, const gs_block *block);
