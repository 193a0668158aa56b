/* The source and the sink of a pass from input files to an output file. */
#pragma once

#include "io/output/writer.h"
#include "run/resume/input_hashes.h"

typedef struct gs_file_source {
  const gs_plan *plan;
  const gs_input_hashes *hashes;
} gs_file_source;

/* Reads each block from the job's inputs, and checks that it has not changed since it was hashed.
 */
gs_block_source gs_source_from_files(gs_file_source *files);

/* How a file records the kind of device that this rank computes on. */
gs_device_tag gs_device_tag_of(const gs_placement *placement);

typedef struct gs_file_sink {
  gs_writer *writer;
  const gs_placement *placement; /* each mark records the kind of device */
} gs_file_sink;

/* Writes each block, and marks it in the ledger once it is synced. */
gs_block_sink gs_sink_to_file(gs_file_sink *file);
