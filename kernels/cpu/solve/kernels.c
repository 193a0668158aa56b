/* The table of solve's kernels, for one instruction set and one type of arithmetic. */
#include "kernels/cpu/solve/full_system.h"
#include "kernels/cpu/solve/group_further.h"
#include "kernels/cpu/solve/group_sums.h"
#include "kernels/cpu/solve/many_rows.h"
#include "kernels/cpu/solve/smaller_system.h"

const gs_solve_kernels KERNEL_TABLE(solve) = {
    .simd_width = SIMD_WIDTH,
    .solve_full = solve_full,
    .factor_full = factor_full,
    .solve_rows = solve_rows,
    .log_determinant = log_determinant,
    .solve_smaller = solve_smaller,
    .factor_base = factor_base,
    .sum_into_slot = sum_into_slot,
    .solve_group = solve_group,
    .solve_group_further = solve_group_further,
};
