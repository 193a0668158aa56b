/* The kernels that solve G x = b. Their matrices have the leading dimension gs_row_stride(side). */
#pragma once

#include "kernels/cpu/common/batch.h"

/* The rows after G's own in which its factors continue. */
enum { GS_FACTOR_ROWS = GS_MAX_SIMD_WIDTH };

/* Rows of scratch for a system: G, its factors and its inverse, or else a list's vectors and its
   smaller system. With a base the vectors are held twice. */
GS_INLINE int64_t gs_system_rows(const gsyrk_problem *p) {
  return (p->base ? 3 : 2) * gs_round_up(gs_side(p), GS_MAX_SIMD_WIDTH) + GS_FACTOR_ROWS;
}

/* The base, prepared once for the smaller systems of all batches. If they share one ridge, the base
   here includes it, and inverse(base) = T T'. Otherwise the columns of T are its eigenvectors. */
typedef struct gs_factored_base {
  void *matrix;        /* both triangles, as reals */
  void *transform;     /* T, as reals; lower triangular if the ridge is shared */
  void *diagonal;      /* reals */
  void *pivots;        /* reals: lower bounds on the pivots of Cholesky's method */
  double *eigenvalues; /* null if the ridge is shared */
  double norm;         /* a lower bound on the largest eigenvalue */
  double trace;
} gs_factored_base;

/* Systems up to this side are solved in groups, with one batch in each SIMD element. */
enum { GS_MAX_GROUP_SIDE = 16 };

/* One batch's sums within a group, as rows of GS_MAX_GROUP_SIDE reals: the lower triangle of its
   products, and then b for each response. The last row is for the logdet. */
enum {
  GS_MAX_GROUP_RESPONSES = 16,
  GS_SLOT_B = GS_MAX_GROUP_SIDE * GS_MAX_GROUP_SIDE,
  GS_SLOT_LOGDET = GS_SLOT_B + GS_MAX_GROUP_RESPONSES * GS_MAX_GROUP_SIDE,
  GS_SLOT_VALUES = GS_SLOT_LOGDET + GS_MAX_GROUP_SIDE
};

/* Consecutive batches that are solved together. */
typedef struct gs_group {
  const gsyrk_problem *problem;
  gs_range batches;                  /* at most simd_width */
  int64_t counts[GS_MAX_SIMD_WIDTH]; /* of each list's entries; 0 or less leaves a batch out */
  double divisors[GS_MAX_SIMD_WIDTH];
  void *slots; /* [simd_width, GS_SLOT_VALUES] */
} gs_group;

/* `system` is scratch of gs_system_rows rows, and `scratch` is that of two panels. */
typedef struct gs_solve_kernels {
  int64_t simd_width;

  /* Solves with G's lower triangle, which it overwrites. In the outer form x holds b beforehand.
     Returns false if G is not positive definite, which leaves b in x, or if x is not finite. */
  bool (*solve_full)(const gs_batch *batch, const gs_submatrix *gram, void *x, void *scratch);
  /* Replaces G's lower triangle by its factors. Returns false if G is not positive definite. */
  bool (*factor_full)(const gs_batch *batch, const gs_submatrix *gram);
  /* Replaces each of up to GS_MAX_SIMD_WIDTH rows, a b, by its x; the rows that follow, up to that
     many, are scratch. With fewer columns than G, b is 0 in the others, and x is not found there.
     Returns whether every x is finite. */
  bool (*solve_rows)(const gs_submatrix *factors, const gs_submatrix *rows, void *scratch);
  double (*log_determinant)(const gs_submatrix *factors);
  /* Solves by the smaller system; `base` is null if the problem has none. No weight may be
     negative. x has a row for each response. Returns false if the result cannot be trusted. */
  bool (*solve_smaller)(const gs_batch *batch, const gs_factored_base *base, void *x, void *system,
                        void *scratch);

  /* Fills in `base` for a shared ridge. Its arrays must be zero. Returns false if base plus ridge
     is not positive definite. */
  bool (*factor_base)(const gsyrk_problem *problem, gs_factored_base *base, void *system,
                      void *scratch);

  /* Fills a batch's slot. Its sums must have from 1 to GS_PART_TERMS terms, and the source at least
     one vector. Its indices need not have been checked or counted. Returns the count of entries, or
     -1 if an index is out of range. */
  int64_t (*sum_into_slot)(const gs_batch *batch, void *slot, void *scratch);
  /* Writes each solution to the start of its slot. Returns a mask with bit i set if batch i was
     solved. The solutions of the others are 0. */
  uint32_t (*solve_group)(const gs_group *group, void *scratch);
  /* The same for a solve that is not plain, and with no padding in G. Each x replaces its b, and
     the inverse the products. The slots of the batches that were not solved hold nothing of use. */
  uint32_t (*solve_group_further)(const gs_group *group, const gsyrk_solve_results *wanted,
                                  void *scratch);
} gs_solve_kernels;
