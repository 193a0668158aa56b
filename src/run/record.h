/* A job's record of its inputs, and whether a file's record is of the same job. All local. */
#pragma once

#include "run/fingerprint.h"

/* As JSON, which the caller frees; null if memory is short. */
char *gs_record_inputs(const gs_job *job, const gs_fingerprint *print);

/* GS_OTHER_JOB, with a list of what differs, as far as the fingerprint has got. `wanted` need not
 * have its inputs. */
gsyrk_status gs_record_compare(const gs_contents *stored, const gs_record *wanted,
                               const gs_job *job, const gs_fingerprint *print, gs_error *error);
