/* Turns a command line into an output's record, and a record back into a command line. */
#pragma once

#include "ops/options.h"

/* Fills in all but the record's inputs and arithmetic. Free it even after a failure. */
gsyrk_status gs_record_make(const gs_settings *settings, gs_record *record, gs_error *error);

/* Frees what gs_record_make allocated. */
void gs_record_free(gs_record *record);

/* The shell command that continues a job, safe to paste and to show. The caller frees it. */
char *gs_continuing_command(const gs_record *record, const char *output);

/* Prints that command as status does, and adds it to the JSON report. */
gsyrk_status gs_show_how_to_continue(const gs_record *record, const char *output, bool running,
                                     gs_error *error);

/* The path from the root, without resolving links. The caller frees it. */
char *gs_absolute_path(const char *path);
