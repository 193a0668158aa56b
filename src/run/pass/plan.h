/* Cuts a job's batches into blocks of about equal cost. The blocks depend on the job alone, and not
 * on the ranks, so any number of ranks can continue an output. */
#pragma once

#include "run/pass/job.h"

/* The batches, or blocks, from start up to but not including stop. */
typedef struct gs_interval {
  int64_t start, stop;
} gs_interval;

#define GS_ALL_BATCHES ((gs_interval){0, INT64_MAX})

/* The memory of a rank for each block of the job: the arrays below, a hash, and a sum of costs. */
enum { GS_PLAN_BYTES_PER_BLOCK = 33 };

typedef struct gs_plan {
  gs_job *job;
  gs_interval range;             /* the batches to compute, in the input's numbering */
  double batch_cost, entry_cost; /* in bytes moved, with arithmetic converted at a fixed rate */

  int64_t blocks;
  int64_t *firsts;  /* [blocks + 1]: each block's first batch, counted from range.start */
  int64_t *offsets; /* [blocks + 1]: each block's first entry */
  bool *done;       /* [blocks] */

  /* The most that any block needs. */
  int64_t max_batches, max_entries, input_bytes, result_bytes;
} gs_plan;

/* Fits the range to the input, finds the longest list, and completes the shapes of the job's
 * datasets. Free the plan even after a failure. */
gsyrk_status gs_plan_begin(gs_job *job, gs_interval range, gs_plan *plan, gs_error *error);

/* Frees the plan's arrays. */
void gs_plan_free(gs_plan *plan);

/* Cuts the range into blocks, none of them done. It replaces any earlier blocks. */
gsyrk_status gs_plan_cut(gs_plan *plan, gs_error *error);

/* The same, but takes the blocks of an output, whichever release cut them. Only rank 0 reads
 * `stored`. */
gsyrk_status gs_plan_from_file(gs_plan *plan, const gs_contents *stored, gs_error *error);

/* The number of batches in the plan's range. */
static inline int64_t gs_plan_batches(const gs_plan *plan) {
  return plan->range.stop - plan->range.start;
}

/* The size of all results. */
int64_t gs_plan_output_bytes(const gs_plan *plan);

/* Whether every block is done. */
bool gs_plan_is_done(const gs_plan *plan);

/* The cost of a block, in the unit of batch_cost. */
double gs_plan_cost(const gs_plan *plan, int64_t block);

/* A block's batches and the layout of its parts, ready to be read. */
gs_block gs_plan_block(const gs_plan *plan, int64_t block);

/* The size of one buffer that holds `batches` batches of each dataset. */
int64_t gs_results_size(const gs_dataset *datasets, int count, int64_t batches);

/* Points each of `results` at its dataset's place in such a buffer. */
void gs_results_place(const gs_dataset *datasets, int count, int64_t batches, void *buffer,
                      void **results);

/* Says that this rank is about to read these blocks, and no others. */
void gs_plan_expect(const gs_plan *plan, gs_interval blocks);
