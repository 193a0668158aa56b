/* Hashes of a job's input values, by which an output recognises its job. They depend on the values
 * and the blocks, but not on the ranks or on how the values are stored. */
#pragma once

#include "run/pass/operands.h"
#include "run/pass/pass.h"

typedef struct gs_input_hashes {
  bool has_parts, has_operands; /* which of these are known so far */
  uint64_t parts[GS_MAX_PARTS];
  uint64_t operands[GS_MAX_OPERANDS];  /* on rank 0 only */
  bool streamed_differs[GS_MAX_PARTS]; /* from its hash in the mark of some finished block */
  uint64_t *blocks; /* [blocks]: fingerprints, to notice if a block changes during the job */
  int rechecks;     /* how often the inputs were hashed again, because a file was touched */
} gs_input_hashes;

/* Has the ranks read, check and hash the parts of all blocks. Streamed parts are read only for the
 * blocks that are done, and compared with their marks in the output at `path`. */
gsyrk_status gs_hash_parts(const gs_plan *plan, const char *path, gs_input_hashes *hashes,
                           gs_error *error);

/* Takes the hashes that were found while the operands were loaded. */
void gs_input_hashes_set_operands(gs_input_hashes *hashes, const gs_operands *operands);

/* Hashes the parts and the operands, without keeping any values. */
gsyrk_status gs_hash_inputs(const gs_plan *plan, const char *path, gs_input_hashes *hashes,
                            gs_error *error);

/* Frees the hashes, and zeroes the struct. */
void gs_input_hashes_free(gs_input_hashes *hashes);

/* Whether an input file was touched, so that the ranks must call gs_recheck_inputs before they
 * compute any more. */
bool gs_input_hashes_are_in_doubt(const gs_job *job, const gs_input_hashes *hashes);

/* Reads the slot's block, fails if it no longer has its hash, and puts the hashes of the streamed
 * parts in its mark. Returns GS_STOPPED if the hashes are in doubt. Not collective. */
gsyrk_status gs_read_hashed_block(const gs_plan *plan, const gs_input_hashes *hashes, gs_slot *slot,
                                  gs_error *error);

/* Whether any of the job's parts is streamed. */
bool gs_has_streamed_parts(const gs_job *job);
