#include "run/gram_check.h"

#include <math.h>

#include "kernels/problem.h"
#include "run/definition.h"

static bool element_agrees(const gs_definition *b, const void *gram, int64_t j, int64_t k) {
  const gsyrk_problem *p = &b->p;
  gs_exact expected = gs_gram_element(b, j, k);
  gs_exact scale = sqrtl(b->scales[j]) * sqrtl(b->scales[k]);
  if (scale < fabsl(expected)) scale = fabsl(expected); /* a base need not be definite */
  gs_exact lower =
      gs_value_at(gram, p->out_type, (p->packed ? gs_triangle(j) : j * gs_side(p)) + k);
  gs_exact upper = p->packed ? lower : gs_value_at(gram, p->out_type, k * gs_side(p) + j);
  return (lower == upper || (isnan(lower) && isnan(upper))) &&
         gs_is_close(lower, p->out_type, expected, scale, b->real, b->terms);
}

static bool matrix_agrees(const gs_definition *b, const void *gram) {
  for (int64_t j = 0; j < gs_side(&b->p); j++)
    for (int64_t k = 0; k <= j; k++)
      if (!element_agrees(b, gram, j, k)) return false;
  return true;
}

static bool rhs_agrees(const gs_definition *b, const void *rhs) {
  for (int64_t j = 0; j < b->p.dim; j++)
    if (!gs_is_close(gs_value_at(rhs, b->p.out_type, j), b->p.out_type, gs_rhs_element(b, j, false),
                     gs_rhs_element(b, j, true), b->real, b->count))
      return false;
  return true;
}

gsyrk_status gs_gram_check_batch(gs_job *job, const gs_block *block, const void *inputs,
                                 void *const *results, bool *agrees, gs_error *error) {
  gs_definition b;
  gsyrk_status status = gs_definition_load(job, block, inputs, &b, error);
  *agrees = status == GSYRK_OK && matrix_agrees(&b, results[0]) &&
            (job->dataset_count == 1 || rhs_agrees(&b, results[1]));
  gs_definition_free(&b);
  return status;
}
