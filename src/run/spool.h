/* Lists that are slow to decompress, kept from the first pass for the second in a nameless file
 * beside the output. It only saves time: what it lacks is read from the input again. All local. */
#pragma once

#include "io/output/names.h"
#include "run/plan.h"

typedef struct gs_spool gs_spool;

/* Null if the job would gain nothing, or the disk has no room to spare. */
gs_spool *gs_spool_open(const gs_plan *plan, const gs_names *names);

/* These take null. Blocks are put in rising order. */
void gs_spool_put(gs_spool *spool, int64_t block, const void *inputs);
bool gs_spool_get(const gs_spool *spool, int64_t block, void *inputs);
void gs_spool_close(gs_spool *spool);
