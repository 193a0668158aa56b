/* The choice of instruction set. */
#pragma once

#include "core/error.h"
#include "kernels/cpu/gemm/kernels.h"

typedef struct gs_isa {
  const char *name;
  bool (*available)(void);
  const gs_cpu_kernels *f32, *f64;
  const gs_gemm_kernels *gemm_f32, *gemm_f64, *gemm_i64;
  const struct gs_isa *narrower; /* if set, better for a matrix whose rows fit in its vectors */
} gs_isa;

/* The one that the environment variable GSYRK_CPU_ISA names, or else the best that runs here. */
gsyrk_status gs_isa_choose(const gs_isa **isa, gs_error *error);

const gs_cpu_kernels *gs_isa_kernels(const gs_isa *isa, const gsyrk_problem *problem);
const gs_gemm_kernels *gs_isa_gemm_kernels(const gs_isa *isa, const gsyrk_product *product);
