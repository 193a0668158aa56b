/* The text of one option's value, checked and converted. */
#pragma once

#include "cli/command.h"

gsyrk_status gs_value_parse(const gs_option *option, const char *text, gs_value *value,
                            gs_error *error);
