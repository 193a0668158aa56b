/* Each rank's blocks, from the input through the lanes to the disk, all stages at once. */
#pragma once

#include "io/output/writer.h"
#include "run/lane.h"

typedef struct gs_seconds {
  double read, broadcast, compute, write, total;
} gs_seconds;

/* Computes the blocks that are not done, and adds this rank's busy time to `seconds`.
 *
 * Past `time_limit`, counted from the program's start, a rank stops once it has written a block, so
 * that a job whose start is slow still advances. However this ends, what was written is marked if
 * it can be synced; only the ledger tells whether the job is finished.
 */
gsyrk_status gs_pipeline_run(const gs_workshop *shop, const gs_fingerprint *print,
                             gs_writer *writer, double time_limit, gs_seconds *seconds,
                             gs_error *error);
