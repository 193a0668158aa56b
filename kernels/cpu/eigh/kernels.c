/* The table of eigh's kernels, for one instruction set and one type of arithmetic. */
#include "kernels/cpu/eigh/group.h"
#include "kernels/cpu/eigh/group_results.h"
#include "kernels/cpu/eigh/single.h"
#include "kernels/cpu/eigh/write.h"

const gs_eigh_kernels KERNEL_TABLE(eigh) = {
    .simd_width = SIMD_WIDTH,
    .move_padding_last = move_padding_last,
    .decompose = decompose,
    .decompose_group = decompose_group,
    .write = write_results,
    .write_group = write_group,
};
