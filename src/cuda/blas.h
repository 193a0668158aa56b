/* cuBLAS, loaded on first use. */
#pragma once

#include <library_types.h>

#include "cuda/runtime.h"

gsyrk_status gs_blas_open(gs_engine *engine, gs_error *error);
void gs_blas_close(gs_engine *engine);

cudaDataType gs_blas_type(gsyrk_type type);

/* One of `count` column-major matrices, `stride` values apart. */
typedef struct gs_blas_operand {
  const void *data;
  bool transposed;
  int64_t leading, stride;
} gs_blas_operand;

/* c = op(a) op(b) for each of `count` pairs; c is dense, and of the type of the arithmetic. */
typedef struct gs_blas_product {
  gsyrk_type operand_type;
  int64_t m, n, k, count;
  gs_blas_operand a, b;
  void *c;
} gs_blas_product;

gsyrk_status gs_blas_multiply(const gs_queue *queue, const gs_blas_product *product);
