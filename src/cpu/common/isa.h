/* Choosing among the builds of the kernels, by instruction set and type of arithmetic. */
#pragma once

#include "core/error.h"
#include "kernels/cpu/als/kernels.h"
#include "kernels/cpu/backward/kernels.h"
#include "kernels/cpu/eigh/kernels.h"
#include "kernels/cpu/gemm/kernels.h"
#include "kernels/cpu/gram/kernels.h"
#include "kernels/cpu/solve/kernels.h"

/* The kernels for one instruction set and one type of arithmetic. Integers have only gemm's. */
typedef struct gs_cpu_kernels {
  const gs_gram_kernels *gram;
  const gs_solve_kernels *solve;
  const gs_eigh_kernels *eigh;
  const gs_gemm_kernels *gemm;
  const gs_backward_kernels *backward;
} gs_cpu_kernels;

typedef struct gs_isa {
  const char *name;
  bool (*available)(void);
  /* Null, or an instruction set that is faster where a matrix's rows fit in its SIMD vectors. */
  const struct gs_isa *narrower;
  gs_cpu_kernels f32, f64, i64;
  const gs_als_kernels *als;
} gs_isa;

/* Finds the instruction set that the environment variable GSYRK_CPU_ISA names, or else the best
   that this processor has. */
gsyrk_status gs_isa_choose(const gs_isa **isa, gs_error *error);

/* The kernels for a problem's arithmetic and side. */
const gs_cpu_kernels *gs_isa_problem_kernels(const gs_isa *isa, const gsyrk_problem *problem);

/* The kernels for a product's arithmetic and columns. */
const gs_gemm_kernels *gs_isa_product_kernels(const gs_isa *isa, const gsyrk_product *product);
