#pragma once

#include "cpu/common/isa.h"
#include "cpu/common/threads.h"

/* gsyrk_mean on the CPU. What it finds while computing is left in the threads' findings. */
gsyrk_status gs_cpu_mean(const gs_isa *isa, gs_threads threads, const gsyrk_problem *problem,
                         void *means, int64_t *counts, gs_error *error);
