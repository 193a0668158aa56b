/* The benchmark's products, the ways to compute them, and the check of their results. */
#pragma once

#include <jansson.h>

#include "kernels/product.h"

/* Dense row-major pages of f32 or f64, computed `repeats` times over. */
typedef struct products {
  gsyrk_product p;
  char *out;
  int repeats;
  gsyrk_context *context;
} products;

/* As many pages as fill about `bytes`, and at least one. Ends the program on failure. */
products products_make(gsyrk_type type, const int shape[3], int64_t bytes, int threads);
void products_free(products *work);

typedef enum multiplier { GSYRK, OPENBLAS, LIBXSMM, LIBXSMM_PREFETCHING, MULTIPLIERS } multiplier;

/* Seconds for each page, by `clock`. Ends the program if a sample of the results is wrong. */
double timed_products(multiplier way, const products *work, int clock);

/* Prints the tables, and adds them to the report. */
void bench_gemm(json_t *report);
