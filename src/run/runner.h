/* A job from start to finish, or as far as it gets. */
#pragma once

#include "io/output/reader.h"
#include "run/pipeline.h"

typedef struct gs_orders {
  const char *output;
  gs_record record; /* without its inputs */
  gs_slice batches;
  gs_wishes wishes;
  double time_limit; /* infinite for none */
  bool force;
} gs_orders;

/* Whole on rank 0. */
typedef struct gs_report {
  int64_t batches, computed, bytes_written;
  gs_ledger_totals totals; /* of this run and earlier ones */
  gsyrk_device device;
  const char *broadcast;
  bool staged;
  gs_seconds seconds; /* each the slowest rank's */
} gs_report;

/* GS_STOPPED if the same command has more to do. GSYRK_INVALID and GSYRK_NO_DEVICE mean that
 * nothing was written. */
gsyrk_status gs_run(gs_job *job, const gs_orders *orders, gs_report *report, gs_error *error);
