/* The table of ALS's kernels, for one instruction set. */
#include "kernels/cpu/als/fused_step.h"
#include "kernels/cpu/als/passes.h"
#include "kernels/cpu/als/select.h"

const gs_als_kernels KERNEL_TABLE(als) = {
    .find_bad_index = find_bad_index,
    .entry_pass = entry_pass,
    .row_pass = row_pass,
    .combine = combine,
    .select = select_items,
    .simd_width = SIMD_WIDTH,
    .fused_step_bytes = fused_step_bytes,
    .fused_step = fused_step,
};
