/* What check=True does in a custom call. For the plain functions Python does this, but it cannot
 * see the values of a traced array. */
#pragma once

#include "xla_call.h"

/* Runs the call on the context's stream, and waits for it. */
gsyrk_status gs_xla_run_checked(gsyrk_context *context, const gs_xla_call *call, gs_error *error);
