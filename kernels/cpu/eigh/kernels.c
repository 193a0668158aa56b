/* The table of eigh's kernels, for one instruction set and one type of arithmetic. */
#include "kernels/cpu/eigh/ql.h"
#include "kernels/cpu/eigh/results.h"

const gs_eigh_kernels KERNEL_TABLE(eigh) = {
    .move_padding_last = move_padding_last,
    .decompose = decompose,
    .write = write_results,
};
