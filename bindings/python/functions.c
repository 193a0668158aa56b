#include "functions.h"

static gsyrk_status call_gram(gsyrk_context *context, const gs_arguments *a) {
  return gsyrk_gram(context, &a->problem, a->gram.gram, a->gram.rhs);
}

static gsyrk_status call_solve(gsyrk_context *context, const gs_arguments *a) {
  return gsyrk_solve_into(context, &a->problem, &a->solve);
}

static gsyrk_status call_eigh(gsyrk_context *context, const gs_arguments *a) {
  return gsyrk_eigh(context, &a->problem, &a->eigh);
}

static gsyrk_status call_backward(gsyrk_context *context, const gs_arguments *a) {
  return gs_gram_backward(context, &a->problem, &a->backward);
}

static gsyrk_status call_gemm(gsyrk_context *context, const gs_arguments *a) {
  return gsyrk_gemm(context, &a->product, a->gemm.out);
}

const gs_function gs_functions[GS_FUNCTIONS] = {
    [GS_CALL_GRAM] = {"gram", gs_problem_fields, call_gram},
    [GS_CALL_SOLVE] = {"solve", gs_problem_fields, call_solve},
    [GS_CALL_EIGH] = {"eigh", gs_problem_fields, call_eigh},
    [GS_CALL_BACKWARD] = {"backward", gs_problem_fields, call_backward},
    [GS_CALL_GEMM] = {"gemm", gs_product_fields, call_gemm}};

/* A bad index spoils only its own batch, so the means of the others are still wanted. */
static gsyrk_status add_means(gsyrk_context *context, const gs_arguments *a, gsyrk_status so_far) {
  if (!a->mean.mean && !a->mean.count) return so_far;
  if (so_far != GSYRK_OK && so_far != GSYRK_BAD_INDEX) return so_far;
  gsyrk_status status = gsyrk_mean(context, &a->problem, a->mean.mean, a->mean.count);
  return status == GSYRK_OK ? so_far : status;
}

/* A checked call synchronizes even if it failed, so that nothing is left for the next call to
   report. */
gsyrk_status gs_function_run(const gs_function *function, gsyrk_context *context,
                             const gs_arguments *arguments, gsyrk_counts *counts) {
  gsyrk_status status = add_means(context, arguments, function->call(context, arguments));
  if (!counts) return status == GSYRK_BAD_INDEX ? GSYRK_OK : status;
  gsyrk_status found = gsyrk_synchronize(context, counts);
  return found == GSYRK_OK ? status : found;
}
