/* What a job says about the conventions of its inputs, and which version an output was begun under.
 * See io/array/conventions.h. */
#pragma once

#include "io/output/format.h"
#include "run/pass/job.h"

/* The version that a record states. Release 0.1 stated none, and is version 1. */
int64_t gs_recorded_conventions(const gs_record *record);

/* The earliest version among OUTPUT and OUTPUT.partial; the latest if neither is an output. */
int64_t gs_output_conventions(const char *output);

/* Warns if the job skips conventions that its inputs use. Not collective. */
void gs_warn_of_skipped_conventions(const gs_job *job);

/* Notes each array in which some rank has met what may be R's NA since the last call. */
void gs_note_possible_na(const gs_job *job);
