/* A job's batches, cut into blocks of about equal cost. The cut depends on the job alone. */
#pragma once

#include "run/job.h"

/* The batches, or blocks, from start up to stop. */
typedef struct gs_slice {
  int64_t start, stop;
} gs_slice;

#define GS_ALL_BATCHES ((gs_slice){0, INT64_MAX})

/* What a rank holds for each block of the job: the arrays below, a hash, and a sum of costs. */
enum { GS_PLAN_BYTES_PER_BLOCK = 33 };

typedef struct gs_plan {
  gs_job *job;
  gs_slice range;                /* in the input's numbering */
  double batch_cost, entry_cost; /* in bytes moved, with arithmetic converted at a fixed rate */

  int64_t blocks;
  int64_t *firsts;  /* [blocks + 1], counted from the range's start */
  int64_t *offsets; /* [blocks + 1]: where each block's entries begin */
  bool *done;       /* [blocks] */

  /* The most that any block needs. */
  int64_t most_batches, most_entries, input_bytes, result_bytes;
} gs_plan;

/* Fits the range to the job, finds the longest list, and so completes the job's shapes. */
gsyrk_status gs_plan_begin(gs_job *job, gs_slice range, gs_plan *plan, gs_error *error);

/* Either replaces any earlier blocks, and leaves none done. */
gsyrk_status gs_plan_cut(gs_plan *plan, gs_error *error);
/* Takes the blocks of a file, whichever release cut them. `stored` counts on rank 0 only. */
gsyrk_status gs_plan_adopt(gs_plan *plan, const gs_contents *stored, gs_error *error);

/* The rest are local. */

void gs_plan_free(gs_plan *plan);

static inline int64_t gs_plan_batches(const gs_plan *plan) {
  return plan->range.stop - plan->range.start;
}

int64_t gs_plan_output_bytes(const gs_plan *plan);

double gs_plan_cost(const gs_plan *plan, int64_t block);

/* Laid out, and ready to read. */
gs_block gs_plan_block(const gs_plan *plan, int64_t block);

/* Points `results` into a buffer of gs_results_size bytes. */
void gs_results_place(const gs_dataset *datasets, int count, int64_t batches, void *buffer,
                      void **results);
int64_t gs_results_size(const gs_dataset *datasets, int count, int64_t batches);
