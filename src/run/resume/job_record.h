/* Describes a job's inputs for the output's record, and compares a stored record with a job. */
#pragma once

#include "run/resume/input_hashes.h"

/* The record's JSON for the inputs, which the caller frees; null if memory runs out. */
char *gs_record_inputs(const gs_job *job, const gs_input_hashes *hashes);

/* Adds to a list each option that differs between two JSON objects. A wanted value of null stands
 * for any. */
void gs_compare_options(const char *stored, const char *wanted, gs_error *differences);

/* Returns GS_OTHER_JOB, with a list of what differs, unless the file is this job's. Hashes that are
 * not known yet are not compared, and wanted->inputs is not used. Not collective. */
gsyrk_status gs_record_compare(const gs_contents *stored, const gs_record *wanted,
                               const gs_job *job, const gs_input_hashes *hashes, gs_error *error);
