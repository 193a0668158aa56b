/* The check of what a Cholesky factorisation gives, for solve and for eigh with a right-hand side.
 */
#pragma once

#include "verify/matrix.h"

/* Checks the solution, and the logdet and the inverse unless they are null. It reads `flagged` in
 * place of the results' info. Returns GS_STOPPED on a signal. */
gsyrk_status gs_check_solution(const gs_exact_matrix *matrix, const gsyrk_solve_results *results,
                               bool flagged, gs_outcome *outcome, gs_error *error);
