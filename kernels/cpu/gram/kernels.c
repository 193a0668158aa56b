/* The table of gram's kernels, for one instruction set and one type of arithmetic. */
#include "kernels/cpu/gram/center.h"
#include "kernels/cpu/gram/epilogue.h"
#include "kernels/cpu/gram/multiply.h"
#include "kernels/cpu/gram/points.h"
#include "kernels/cpu/gram/responses.h"
#include "kernels/cpu/gram/scan.h"
#include "kernels/cpu/gram/vector_sum.h"

const gs_gram_kernels KERNEL_TABLE(gram) = {
    .side_multiple = STEP_ROWS,
    .scan = scan,
    .set_center = set_center,
    .sum_vectors = sum_vectors,
    .sum_responses = sum_responses,
    .multiply = multiply,
    .finish_copy = finish_copy,
    .point_grams = point_grams,
    .divide = divide,
    .add_base = add_base,
    .clear_padding = clear_padding,
    .trace = trace,
    .add_ridge = add_ridge,
    .mirror = mirror,
    .store = store_submatrix,
};
