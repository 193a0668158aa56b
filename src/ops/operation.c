/* The table of operations: the commands that compute an output. */
#include "ops/operation.h"

#include <string.h>

extern const gs_operation gs_gram_operation, gs_solve_operation, gs_eigh_operation,
    gs_gemm_operation, gs_als_operation, gs_recommend_operation;

const gs_operation *const gs_operations[] = {&gs_gram_operation,
                                             &gs_solve_operation,
                                             &gs_eigh_operation,
                                             &gs_gemm_operation,
                                             &gs_als_operation,
                                             &gs_recommend_operation,
                                             NULL};

const gs_operation *gs_operation_named(const char *name) {
  const gs_operation *const *operation = gs_operations;
  while (*operation && strcmp((*operation)->name, name) != 0) operation++;
  return *operation;
}
