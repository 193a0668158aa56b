/* gsyrk als. It makes many passes and writes a model, so it has no gs_job, and is not in the table
 * of operations. */
#pragma once

#include "io/model/factors.h"
#include "ops/operation.h"

/* Only its name, help and options. */
extern const gs_operation gs_als_operation;

/* Checks the options, and gives their values. `init` is open if --init was given. */
gsyrk_status gs_als_settings_of(gs_settings *settings, const gs_factors_input *init,
                                gs_als_settings *als, gs_error *error);
