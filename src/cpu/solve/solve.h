#pragma once

#include "cpu/common/isa.h"
#include "cpu/common/threads.h"
#include "cpu/solve/base.h"

/* gsyrk_solve on the CPU. What it finds while computing is left in the threads' findings. */
gsyrk_status gs_cpu_solve(const gs_isa *isa, gs_threads threads, gs_base_cache *base,
                          const gsyrk_problem *problem, const gsyrk_solve_results *results,
                          gs_error *error);
