/* Compares a stored result with its definition, for each operation. These are not collective, and
 * return GS_STOPPED if a signal interrupts them. */
#pragma once

#include "verify/reference.h"

/* Checks the results of an operation on lists, for the sample that `batch` was loaded from. */
typedef gsyrk_status gs_list_check(gs_reference *batch, gs_outcome *outcome, gs_error *error);

/* Loads the reference and calls `check`, and checks the mean and the count if the job has them.
 * `problem` describes the sample's one batch. Its source, base and response come from the sample.
 */
gsyrk_status gs_check_list(gs_sample *sample, const gsyrk_problem *problem, gs_list_check *check,
                           gs_outcome *outcome, gs_error *error);

gs_list_check gs_check_gram, gs_check_solve;

/* The same for the results of eigh. With `in_column_order`, its vectors are stored transposed. */
gsyrk_status gs_check_eigh(gs_reference *batch, const gsyrk_eigh_results *results,
                           bool in_column_order, gs_outcome *outcome, gs_error *error);

/* Checks one product. Its a, b and c point at one dense page each. */
gsyrk_status gs_check_gemm(const gsyrk_product *product, const void *result, gs_outcome *outcome);
