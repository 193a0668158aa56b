#pragma once

#include "cpu/common/isa.h"
#include "cpu/common/threads.h"

/* The backward pass on the CPU. Its bits never depend on the threads. */
gsyrk_status gs_cpu_backward(const gs_isa *isa, gs_threads threads, const gsyrk_problem *problem,
                             const gs_backward *pass, gs_error *error);
