/* The fused step of gs_als_ops. */
#pragma once

#include "core/backend.h"

gsyrk_status gs_cpu_fused_step(gs_engine *engine, void *stream, const gs_entry_pass *pass,
                               gs_error *error);
