/* The notes that all commands make about their arrays. */
#pragma once

#include "io/array/indices.h"
#include "io/problem/notes.h"

/* Adds a line that points out a likely mistake. Lines past GS_MAX_NOTES are dropped. */
void gs_note(gs_input_notes *notes, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* A remark such as " (saved by MATLAB)"; empty for GS_PLAIN. */
const char *gs_origin_remark(gs_origin origin);

/* Adds to notes->reading which type an array is read as, if that is not its stored type. */
void gs_note_conversion(const gs_array *array, const char *option, gsyrk_type read_as,
                        gs_input_notes *notes);

/* Adds to notes->reading which conventions of netCDF and R were applied to an array. */
void gs_note_attributes(const gs_array *array, const char *option, gs_input_notes *notes);

/* Notes 0-based indices that look as if they counted from 1. `was_chosen` says that the user gave
 * the base. */
void gs_note_index_base(const gs_array *indices, const gs_index_rule *rule, bool was_chosen,
                        const gs_index_counts *counts, gs_input_notes *notes);

/* Notes unwritten values, tall chunks and attributes that are not applied. With `needs_values`, it
 * always checks whether the array holds only its fill value; otherwise only if the file cannot show
 * whether it was written. */
void gs_note_storage(const gs_array *array, bool needs_values, gs_input_notes *notes);
