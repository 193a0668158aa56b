/* A sample: one batch of an output, with the inputs that it was computed from. Nothing here is
 * collective. */
#pragma once

#include "run/pass/job.h"
#include "run/ranks/resident.h"
#include "verify/exact.h"

#define GS_NO_MEMORY_TO_RECOMPUTE(error)                                                           \
  GS_FAIL(error, GSYRK_NO_MEMORY, "out of memory to recompute a batch")

typedef struct gs_sample {
  gs_job *job;
  gs_call call; /* a block of this one batch, and its stored results; the operands are not set */
  const gs_resident_array *operands; /* their data is null unless they were worth loading */
  void *copies[GS_MAX_OPERANDS];     /* rows that were read from the input */
} gs_sample;

/* Recomputes a sample without the library, and compares that with its stored results. Returns
 * GS_STOPPED if a signal interrupts it. */
typedef gsyrk_status gs_sample_check(gs_sample *sample, gs_outcome *outcome, gs_error *error);

/* Points `values` at rows of an operand, without padding, until the next call for that operand.
 * Every call for one operand must ask for the same number of rows. */
gsyrk_status gs_sample_operand(gs_sample *sample, int operand, int64_t first, int64_t rows,
                               const void **values, gs_error *error);

/* The sample's stored values in the dataset of this name; null if the job has none. */
static inline void *gs_sample_result(const gs_sample *sample, const char *name) {
  return gs_job_result(sample->job, sample->call.results, name);
}

/* Frees the copies. */
void gs_sample_free(gs_sample *sample);
