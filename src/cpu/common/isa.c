#include "cpu/common/isa.h"

#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
/* Every processor with these two also has F16C. */
static bool has_avx2(void) {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

static bool has_avx512(void) {
  return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
         __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
}
#endif

static bool always(void) { return true; }

/* The tables that kernels/cpu defines for an instruction set, and their places in a gs_isa. */
#define DECLARE_KERNELS(isa)                                                                       \
  extern const gs_gram_kernels gs_##isa##_gram_f32, gs_##isa##_gram_f64;                           \
  extern const gs_solve_kernels gs_##isa##_solve_f32, gs_##isa##_solve_f64;                        \
  extern const gs_eigh_kernels gs_##isa##_eigh_f32, gs_##isa##_eigh_f64;                           \
  extern const gs_backward_kernels gs_##isa##_backward_f32, gs_##isa##_backward_f64;               \
  extern const gs_als_kernels gs_##isa##_als_f32;                                                  \
  extern const gs_gemm_kernels gs_##isa##_gemm_f32, gs_##isa##_gemm_f64, gs_##isa##_gemm_i64
#define KERNELS(isa)                                                                               \
  .f32 = {&gs_##isa##_gram_f32, &gs_##isa##_solve_f32, &gs_##isa##_eigh_f32, &gs_##isa##_gemm_f32, \
          &gs_##isa##_backward_f32},                                                               \
  .f64 = {&gs_##isa##_gram_f64, &gs_##isa##_solve_f64, &gs_##isa##_eigh_f64, &gs_##isa##_gemm_f64, \
          &gs_##isa##_backward_f64},                                                               \
  .i64 = {.gemm = &gs_##isa##_gemm_i64}, .als = &gs_##isa##_als_f32

DECLARE_KERNELS(avx512);
DECLARE_KERNELS(avx2);
DECLARE_KERNELS(portable);

/* The best comes first. */
static const gs_isa isas[] = {
#ifdef __x86_64__
    {"avx512", has_avx512, .narrower = &isas[1], KERNELS(avx512)},
    {"avx2", has_avx2, KERNELS(avx2)},
#endif
    {"portable", always, KERNELS(portable)},
};

gsyrk_status gs_isa_choose(const gs_isa **isa, gs_error *error) {
  const char *forced = getenv("GSYRK_CPU_ISA");
  bool any = !forced || !*forced;
  for (*isa = isas; *isa < isas + sizeof isas / sizeof *isas; ++*isa)
    if ((any || strcmp(forced, (*isa)->name) == 0) && (*isa)->available()) return GSYRK_OK;
  if (!any && (strcmp(forced, "avx512") == 0 || strcmp(forced, "avx2") == 0))
    return GS_FAIL(error, GSYRK_NO_DEVICE, "GSYRK_CPU_ISA is %s, which this processor lacks",
                   forced);
  return GS_FAIL(error, GSYRK_INVALID, "GSYRK_CPU_ISA must be avx512, avx2 or portable");
}

static const gs_cpu_kernels *kernels_of(const gs_isa *isa, gsyrk_type real) {
  return real == GSYRK_F32 ? &isa->f32 : real == GSYRK_F64 ? &isa->f64 : &isa->i64;
}

const gs_cpu_kernels *gs_isa_problem_kernels(const gs_isa *isa, const gsyrk_problem *problem) {
  gsyrk_type real = gs_real_type(problem);
  bool narrow =
      isa->narrower && gs_side(problem) <= kernels_of(isa->narrower, real)->gram->side_multiple;
  return kernels_of(narrow ? isa->narrower : isa, real);
}

const gs_gemm_kernels *gs_isa_product_kernels(const gs_isa *isa, const gsyrk_product *product) {
  gsyrk_type sum = gs_sum_type(product);
  bool narrow = isa->narrower && product->n <= kernels_of(isa->narrower, sum)->gemm->simd_width;
  return kernels_of(narrow ? isa->narrower : isa, sum)->gemm;
}
