#include "cpu/isa.h"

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

/* The best comes first. */
static const gs_isa isas[] = {
#ifdef __x86_64__
    {"avx512", has_avx512, &gs_avx512_f32, &gs_avx512_f64, &gs_avx512_gemm_f32, &gs_avx512_gemm_f64,
     &gs_avx512_gemm_i64, &isas[1]},
    {"avx2", has_avx2, &gs_avx2_f32, &gs_avx2_f64, &gs_avx2_gemm_f32, &gs_avx2_gemm_f64,
     &gs_avx2_gemm_i64, NULL},
#endif
    {"portable", always, &gs_portable_f32, &gs_portable_f64, &gs_portable_gemm_f32,
     &gs_portable_gemm_f64, &gs_portable_gemm_i64, NULL},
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

static const gs_cpu_kernels *kernels_of(const gs_isa *isa, const gsyrk_problem *problem) {
  return gs_real_type(problem) == GSYRK_F64 ? isa->f64 : isa->f32;
}

const gs_cpu_kernels *gs_isa_kernels(const gs_isa *isa, const gsyrk_problem *problem) {
  bool narrow = isa->narrower && gs_side(problem) <= kernels_of(isa->narrower, problem)->grain;
  return kernels_of(narrow ? isa->narrower : isa, problem);
}

static const gs_gemm_kernels *gemm_kernels_of(const gs_isa *isa, gsyrk_type sum) {
  return sum == GSYRK_F32 ? isa->gemm_f32 : sum == GSYRK_F64 ? isa->gemm_f64 : isa->gemm_i64;
}

const gs_gemm_kernels *gs_isa_gemm_kernels(const gs_isa *isa, const gsyrk_product *product) {
  gsyrk_type sum = gs_sum_type(product);
  bool narrow = isa->narrower && product->n <= gemm_kernels_of(isa->narrower, sum)->lanes;
  return gemm_kernels_of(narrow ? isa->narrower : isa, sum);
}
