/* The kernels that solve G x = b. Their matrices have the leading dimension gs_row_stride(side). */
#pragma once

#include "kernels/cpu/common/batch.h"

/* Rows of scratch for a system: G, or else a short list's vectors and its smaller system. */
GS_INLINE int64_t gs_system_rows(int64_t side) { return 3 * side + GS_MAX_SIMD_WIDTH; }

/* H = base + ridge I, factored once for the smaller systems of all batches. Its arrays are real. */
typedef struct gs_factored_base {
  void *matrix;       /* both triangles */
  void *inverse_root; /* the lower triangular T with T T' = inverse(H) */
  void *diagonal, *pivots;
  double norm; /* a lower bound on H's */
} gs_factored_base;

/* `system` is scratch of gs_system_rows(side) rows, and `scratch` has room for 16 more. */
typedef struct gs_solve_kernels {
  /* Solves with G's lower triangle, which it overwrites. In the outer form x holds b beforehand.
     Returns false if G is not positive definite, which leaves b in x, or if x is not finite. */
  bool (*solve_full)(const gs_batch *batch, const gs_submatrix *gram, void *x, void *scratch);
  /* Fills in `base`, whose arrays must be zero. Returns false if H is not positive definite. */
  bool (*factor_base)(const gsyrk_problem *problem, gs_factored_base *base, void *system,
                      void *scratch);
  /* Solves the outer form by the smaller system; `base` is null if the problem has none. Returns
     false if the result cannot be trusted, and the full system must decide. */
  bool (*solve_smaller)(const gs_batch *batch, const gs_factored_base *base, void *x, void *system,
                        void *scratch);
} gs_solve_kernels;
