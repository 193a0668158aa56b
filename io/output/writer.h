/* Blocks written into an existing output by all ranks, each on its own, through parallel HDF5.
 *
 * A block's data is written, then synced, and only then marked in the ledger.
 */
#pragma once

#include <mpi.h>

#include "core/error.h"
#include "io/output/format.h"

typedef struct gs_writer gs_writer;

/* The part of opening that can fail on one rank alone, for the ranks to agree on. The path and the
 * contents must outlive the writer. Close it even after a failure. */
gsyrk_status gs_writer_prepare(const char *path, const gs_contents *contents, gs_writer **writer,
                               gs_error *error);

/* Collective. */
gsyrk_status gs_writer_open(gs_writer *writer, MPI_Comm ranks, gs_error *error);

/* False while as much is unsynced as a kill may cost. */
bool gs_writer_has_room(const gs_writer *writer);

/* Writes a block's results, and keeps its mark until they are synced. Needs room. */
gsyrk_status gs_writer_put(gs_writer *writer, int64_t block, void *const *results,
                           const gs_mark *mark, gs_error *error);

/* Marks what has been synced, and begins a sync if one is due, or if `hurry`. Never waits: call it
 * often. `now` is in seconds. */
gsyrk_status gs_writer_tend(gs_writer *writer, double now, bool hurry, gs_error *error);

/* Whether every block that was put is marked, and every mark synced. */
bool gs_writer_is_settled(const gs_writer *writer);

/* How many batches this writer has marked. */
int64_t gs_writer_marked(const gs_writer *writer);

/* Blanks a block's mark, so that it is computed again. */
gsyrk_status gs_writer_unmark(gs_writer *writer, int64_t block, gs_error *error);

/* Collective once it is open. Syncs the file. Takes null. */
gsyrk_status gs_writer_close(gs_writer *writer, gs_error *error);
