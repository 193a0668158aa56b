/* The table of solve's kernels, for one instruction set and one type of arithmetic. */
#include "kernels/cpu/solve/full_system.h"
#include "kernels/cpu/solve/group_cholesky.h"
#include "kernels/cpu/solve/group_sums.h"
#include "kernels/cpu/solve/smaller_system.h"
#if GS_REAL_BITS == 64
#include "kernels/cpu/solve/base_eigen.h"
#endif

const gs_solve_kernels KERNEL_TABLE(solve) = {
    .simd_width = SIMD_WIDTH,
    .solve_full = solve_full,
    .solve_smaller = solve_smaller,
    .factor_base = factor_base,
#if GS_REAL_BITS == 64
    .diagonalize_base = diagonalize_base,
#endif
    .sum_into_slot = sum_into_slot,
    .solve_group = solve_group,
};
