/* The gram and solve commands as jobs, which differ only in what becomes of G and b. */
#pragma once

#include "io/input/input.h"
#include "run/job.h"

typedef enum gs_gram_results { GS_MATRICES, GS_MATRICES_AND_RHS, GS_SOLUTIONS } gs_gram_results;

typedef struct gs_gram_job {
  gs_job job; /* its parts are numbered by gs_role */
  gs_input *input;
  gs_gram_results results;
} gs_gram_job;

/* Local. */
gsyrk_status gs_gram_open(const gs_input_options *options, gs_gram_results results, gs_job **job,
                          gs_error *error);

/* The input's name for a block's layout. */
gs_block_layout gs_gram_layout(const gs_gram_job *gram, const gs_block *block);
