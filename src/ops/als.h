/* The settings of gsyrk als. */
#pragma once

#include "io/model/factors.h"
#include "ops/options.h"

/* Checks the options, and gives their values. `init` is open if --init was given. */
gsyrk_status gs_als_settings_of(gs_settings *settings, const gs_factors_input *init,
                                gs_als_settings *als, gs_error *error);
