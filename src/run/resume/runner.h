/* Runs a job into an output file: it starts one, or continues the one that is there. */
#pragma once

#include "io/output/reader.h"
#include "run/pass/pipeline.h"

typedef struct gs_run_options {
  const char *output;
  gs_record record; /* without its inputs, which the runner hashes */
  gs_interval batches;
  double time_limit;   /* INFINITY for none */
  bool force;          /* replace an output that belongs to another job */
  bool continues_only; /* refuse to begin a new output */
} gs_run_options;

/* The steps of a run, which follow one another. */
typedef enum gs_run_step {
  GS_STEP_START, /* of the process and of MPI, and opening the inputs */
  GS_STEP_PLAN,
  GS_STEP_CHECK,
  GS_STEP_PLACE, /* mostly the wait for the GPU's driver */
  GS_STEP_BROADCAST,
  GS_STEP_OPEN, /* creating the output, or checking the one that is continued */
  GS_STEP_COMPUTE,
  GS_STEP_FINISH,
  GS_RUN_STEPS
} gs_run_step;

typedef struct gs_run_report {
  int64_t batches;                 /* in the job */
  int64_t computed, bytes_written; /* by this run */
  gs_ledger_totals totals;         /* of this run and earlier ones */
  const char *broadcast;
  bool staged;
  gs_timings seconds;         /* each the slowest rank's */
  double steps[GS_RUN_STEPS]; /* this rank's seconds in each */
} gs_run_report;

/* Computes the blocks that the output lacks, and gives it its final name. Returns GS_STOPPED if the
 * same command has more to do. GSYRK_INVALID and GSYRK_NO_DEVICE mean that nothing was written. */
gsyrk_status gs_run(gs_resources *resources, gs_job *job, const gs_run_options *options,
                    gs_run_report *report, gs_error *error);
