/* Checking callers' descriptors. Each gs_*_read also makes a copy with the defaults filled in. */
#pragma once

#include "core/error.h"
#include "core/types.h"

/* Checks a config. Null stands for every default. */
gsyrk_status gs_config_read(const gsyrk_config *given, gsyrk_config *config, gs_error *error);

/* Checks the part of a problem that does not depend on the operation. */
gsyrk_status gs_problem_read(const gsyrk_problem *given, gsyrk_problem *problem, gs_error *error);

/* Refuses a ridge, ridge_trace or rhs_value that would overflow the arithmetic's type. `names` is
   what the message calls those three. */
gsyrk_status gs_numbers_check(const gsyrk_problem *problem, const char *const names[3],
                              gs_error *error);

/* Checks what gram needs of a problem that gs_problem_read has passed, and checks its outputs. */
gsyrk_status gs_gram_check(const gsyrk_problem *problem, const void *gram, const void *rhs,
                           gs_error *error);

/* The same for the other operations. In the results of eigh, `vectors` is then null if and only if
   vector_count is 0. */
gsyrk_status gs_mean_check(const gsyrk_problem *problem, const void *mean, const int64_t *count,
                           gs_error *error);
gsyrk_status gs_solve_results_read(const gsyrk_problem *problem, const gsyrk_solve_results *given,
                                   gsyrk_solve_results *results, gs_error *error);
gsyrk_status gs_eigh_results_read(const gsyrk_problem *problem, const gsyrk_eigh_results *given,
                                  gsyrk_eigh_results *results, gs_error *error);

/* Checks a product and its output, and normalises it as kernels/product.h describes, except that
   m, n or batches may be 0. The result is for back ends, and must not be passed to this again. */
gsyrk_status gs_product_read(const gsyrk_product *given, const void *out, gsyrk_product *product,
                             gs_error *error);

/* Checks the size of the counts that a caller wants filled in, which may be null. */
gsyrk_status gs_counts_check(const gsyrk_counts *counts, gs_error *error);
