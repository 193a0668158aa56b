/* Batched products on the CPU. */
#pragma once

#include "cpu/isa.h"
#include "cpu/team.h"

gsyrk_status gs_cpu_gemm(const gs_isa *isa, gs_worker *workers, int threads,
                         const gsyrk_product *product, void *out, gs_error *error);
