/* The table of the backward pass's kernels, for one instruction set and one type of arithmetic. */
#include "kernels/cpu/backward/inner.h"
#include "kernels/cpu/backward/list.h"
#include "kernels/cpu/backward/outer.h"

static void compute_piece(gs_backward_thread *thread, gs_range terms) {
  (thread->problem->form == GSYRK_INNER ? compute_inner_piece : compute_outer_piece)(thread, terms);
}

const gs_backward_kernels KERNEL_TABLE(backward) = {.open_list = open_list,
                                                    .compute_piece = compute_piece,
                                                    .apply_updates = apply_updates,
                                                    .add_from_divisor = add_from_divisor};
