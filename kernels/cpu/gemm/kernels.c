/* One build of the product's kernels, chosen as in ../kernels.c. GS_INTEGER makes the sums i64. */
#include "kernels/cpu/gemm/multiply.h"

#ifdef GS_INTEGER
const gs_gemm_kernels GS_KERNELS = {.lanes = LANES, .multiply = multiply};
#else
#include "kernels/cpu/gemm/finish.h"

const gs_gemm_kernels GS_KERNELS = {.lanes = LANES, .multiply = multiply, .finish = finish};
#endif
