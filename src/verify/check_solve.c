/* Checks the results of solve. */
#include "verify/checks.h"
#include "verify/solution.h"

gsyrk_status gs_check_solve(gs_reference *batch, gs_outcome *outcome, gs_error *error) {
  const gs_sample *sample = batch->sample;
  gsyrk_solve_results results = {.solution = gs_sample_result(sample, "solution"),
                                 .logdet = gs_sample_result(sample, "logdet"),
                                 .inverse = gs_sample_result(sample, "inverse")};
  bool flagged = gs_value_at(gs_sample_result(sample, "info"), GSYRK_I32, 0) != 0;
  gs_exact_matrix matrix;
  gsyrk_status status = gs_exact_matrix_load(batch, &matrix, error);
  if (status == GSYRK_OK) status = gs_check_solution(&matrix, &results, flagged, outcome, error);
  gs_exact_matrix_free(&matrix);
  return status;
}
