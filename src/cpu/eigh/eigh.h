#pragma once

#include "cpu/common/isa.h"
#include "cpu/common/threads.h"

/* gs_backend.eigh on the CPU. What it finds while computing is left in the threads' findings. */
gsyrk_status gs_cpu_eigh(const gs_isa *isa, gs_threads threads, const gsyrk_problem *problem,
                         const gsyrk_eigh_results *results, gs_error *error);
