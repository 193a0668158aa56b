/* The output file as all ranks of a job see it: its lock, its ledger, and its changes of name.
 * Rank 0 makes the file system calls, and broadcasts what it finds. The others must not look for a
 * file before it exists, because NFS remembers "no such file" for 30 seconds or more. */
#pragma once

#include "io/output/lock.h"
#include "io/output/reader.h"
#include "io/output/writer.h"

typedef struct gs_job_output {
  gs_names names;
  gs_lock lock;
  const char *path;        /* the current file: one of the names, or null if there is none */
  gs_reader *reader;       /* of the current file, on rank 0 */
  gs_ledger_totals totals; /* as last read */
  uint64_t identity;       /* on rank 0: the current file's gs_contents_checksum */
} gs_job_output;

/* Sets the names, from OUTPUT or OUTPUT.partial. */
gsyrk_status gs_job_output_name(gs_job_output *output, const char *given, gs_error *error);

/* Takes the output lock, once the names are set. */
gsyrk_status gs_job_output_lock(gs_job_output *output, gs_error *error);

/* Makes the file at `path` the current one, or sets output->path to null if there is no such file.
 * Returns GS_OTHER_JOB if the file is not an output of gsyrk, or else GS_IS_MODEL. */
gsyrk_status gs_job_output_open(gs_job_output *output, const char *path, gs_error *error);

/* Opens another reader of the current file, which the caller closes even after a failure. On rank 0
 * it fails if some other output has taken that file's place. Not collective. */
gsyrk_status gs_job_output_reopen(const gs_job_output *output, gs_reader **reader, gs_error *error);

/* Closes the file and releases the lock. Call it even after a failure. */
void gs_job_output_close(gs_job_output *output);

/* Reads the totals again and, unless `done` is null, which of the `blocks` are marked. */
gsyrk_status gs_job_output_read_ledger(gs_job_output *output, bool *done, int64_t blocks,
                                       gs_error *error);

/* Whether, as last read, all `blocks` are marked and known to be on disk. */
bool gs_job_output_is_complete(const gs_job_output *output, int64_t blocks);

/* Makes a truncated file partial, makes its marks pending (to be checked again), and restores its
 * size. */
gsyrk_status gs_job_output_restore(gs_job_output *output, gs_error *error);

/* Records a gs_block_check for each block in the ledger. */
gsyrk_status gs_job_output_commit_checks(gs_job_output *output, const uint8_t *checks,
                                         gs_error *error);

/* Gives the current file another of its names. */
gsyrk_status gs_job_output_rename(gs_job_output *output, const char *path, gs_error *error);

typedef gsyrk_status gs_write_step(void *state, gs_writer *writer, gs_error *error);

/* Opens the current file for writing on all ranks, calls `write_step`, and closes the file. The
 * marks that were written are committed unless some rank failed. */
gsyrk_status gs_job_output_write(gs_job_output *output, const gs_contents *contents,
                                 gs_write_step *write_step, void *state, gs_error *error);
