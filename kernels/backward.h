/* The backward pass of gram: from the gradients of a loss with respect to each batch's G, b and
 * mean, those with respect to the problem's arrays. The gradients of a solve and of eigh reduce to
 * it. Below, dA is the gradient with respect to A, and the other names are those of gsyrk_problem.
 *
 * With H = dS + dS', where dS = dG + dt I if trace(S) is positive and dS = dG if not:
 *
 *     outer   dx_j = w_j H x_j / d + r_j db       dw_j = x_j' H x_j / 2d       dr_j = db . x_j
 *     inner   dx_j = sum_k H[j,k] x_k / d
 *
 * A response has r_j = w_j y_j / d for each of its columns, so dr_j goes on to dw_j and dy_j. The
 * centre gets dc = -sum(dx_j). Where that is the mean, it goes on to the vectors and the weights,
 * and so does the gradient of a divisor that is a sum.
 */
#pragma once

#include "kernels/problem.h"

/* Arrays are real and row-major, in the memory of the device, and each may be null.
 *
 * Padding and bad indices are left out, and get no gradient. Bad offsets are safe, but make all
 * gradients unreliable. The forward call has reported both, so this one need not. G and b of a
 * batch that is NaN because of its weights' sum are constants, and so is a mean where that sum is
 * 0: their gradients are not read. The problem's ridges and prior are not read either, and its base
 * only for the trace.
 */
typedef struct gs_backward {
  /* The gradients of the results, where null stands for zeros. dG need not be symmetric. */
  struct {
    const void *gram;        /* dG, [batches, side, side], or as packed as G is */
    gsyrk_type gram_type;    /* any float type, but f64 only if the arithmetic is */
    int64_t gram_strides[3]; /* in values, and not negative; a packed dG uses the first two */
    /* In place of `gram`, both [batches, rank, side]: dG = -sum_k left_k right_k', as after a
       solve. The problem is not packed. */
    const void *left, *right;
    int64_t rank;
    const void *t;    /* dt, [batches]: ridge_trace times the trace of dG */
    const void *b;    /* [batches, responses, dim]; outer only */
    const void *mean; /* [batches, dim]; only with GSYRK_CENTER_MEAN */
    /* [batches]. Where it is not 0 the list is left out, so that a NaN in it does not spread. */
    const int32_t *skip;
  } given;

  /* The gradients of the inputs, where null means "not wanted". The caller fills them with zeros
     once, and may then make several calls, each for other batches of the same lists. */
  struct {
    void *source; /* [vectors, source_stride], of which `dim` values are added to */
    int64_t source_stride;
    void *response; /* [vectors, responses], added to */
    void *weights;  /* shaped like the indices; only the entries of these lists are written */
    void *rhs;      /* the same, also where the problem has only rhs_value */
    void *centers;  /* [batches, dim]; only with GSYRK_CENTER_GIVEN */
    void *trace;    /* [batches]: dt where trace(S) is positive, and else 0; only with dt */
  } wanted;

  /* If not 0, the bits are the same in every run and for any count of threads. */
  int32_t deterministic;
} gs_backward;
