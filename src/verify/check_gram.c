/* Checks a Gram matrix, and the right-hand side if there is one, against the reference. */
#include <math.h>

#include "kernels/problem.h"
#include "verify/checks.h"

static gs_outcome compare_element(const gs_reference *batch, const void *gram, int64_t j, int64_t k,
                                  gs_exact expected) {
  const gsyrk_problem *p = &batch->p;
  gs_exact lower =
      gs_value_at(gram, p->out_type, (p->packed ? gs_triangle(j) : j * batch->side) + k);
  gs_exact upper = p->packed ? lower : gs_value_at(gram, p->out_type, k * batch->side + j);
  if (lower != upper && !(isnan(lower) && isnan(upper))) return GS_DISAGREES;
  gs_exact scale = sqrtl(batch->scales[j]) * sqrtl(batch->scales[k]);
  if (scale < fabsl(expected)) scale = fabsl(expected); /* a base need not be definite */
  gs_outcome outcome =
      gs_compare_sum(lower, p->out_type, expected, scale, batch->real, batch->terms);
  return outcome == GS_DISAGREES && j == k && batch->ridge_in_doubt ? GS_INCONCLUSIVE : outcome;
}

gsyrk_status gs_check_gram(gs_reference *batch, gs_outcome *outcome, gs_error *error) {
  const void *gram = gs_sample_result(batch->sample, "gram");
  const void *rhs = batch->divisor <= 0 ? NULL : gs_sample_result(batch->sample, "rhs");
  *outcome = GS_AGREES;
  gsyrk_type type = batch->p.out_type;
  for (int64_t j = 0; j < batch->side && *outcome != GS_DISAGREES; j++) {
    const gs_exact *row = NULL;
    GS_TRY(gs_reference_row(batch, j, &row, error));
    for (int64_t k = 0; k <= j; k++)
      *outcome = gs_worse(*outcome, compare_element(batch, gram, j, k, row[k]));
    if (rhs)
      *outcome =
          gs_worse(*outcome, gs_compare_sum(gs_value_at(rhs, type, j), type, batch->rhs[j],
                                            batch->rhs_scales[j], batch->real, batch->count));
  }
  return GSYRK_OK;
}
