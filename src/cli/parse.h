/* Command lines, read and explained from the table of options. */
#pragma once

#include "cli/command.h"
#include "run/placement.h"

/* `arguments` begin with the command's name, and must outlive the settings. */
gsyrk_status gs_parse(int count, char *const *arguments, gs_settings *settings, gs_error *error);

/* Of one command, or with null of the program. */
void gs_print_help(const gs_command *command);

gs_wishes gs_wishes_of(const gs_settings *settings);
gs_slice gs_batches_of(const gs_settings *settings);
gsyrk_type gs_out_type_of(const gs_settings *settings);
