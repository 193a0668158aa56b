/* The kernels of the backward pass, as the C code that launches them sees them. kernels/backward.h
   has the formulas. */
#pragma once

#include "kernels/backward.h"
#include "kernels/cuda/gram/kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Lists: a warp for each, in thread blocks of GS_BLOCK_WARPS ---- */

/* What all entries of a list share. */
typedef struct gs_list_factors {
  double scale;      /* 1 / d, or 0 if the batch has no matrix */
  double per_weight; /* 1 / sum(w), or 0 if it has no mean */
  double diagonal;   /* what dt adds to the diagonal of H */
} gs_list_factors;

typedef struct gs_backward_lists {
  gs_gram_call call;
  gs_backward backward;
  gs_list_factors *factors; /* [batches] */
  void *mean;               /* null, or real [batches, dim]: the whole gradient of the mean */
} gs_backward_lists;

/* Writes the factors and wanted.trace, and starts `mean` at given.mean. */
const void *gs_list_factors_kernel(gsyrk_type real);

/* Adds to wanted.weights what reaches them through a divisor that is their sum. */
const void *gs_divisor_gradient_kernel(gsyrk_type real);

/* ---- Entries: a thread block for each task, which is up to GS_WARP_TILE entries of a list ---- */

/* Each warp needs shared memory for so many reals, which are half a tile. */
enum { GS_BACKWARD_WARPS = 8, GS_STAGED_VALUES = GS_WARP_TILE * GS_WARP_TILE / 2 };

/* A matrix, or one for each batch, that is read or added to in quads. */
typedef struct gs_table {
  void *values; /* null stands for zeros, or for a gradient that is not wanted */
  gsyrk_type type;
  int32_t rows, columns; /* `rows` only where each batch has a matrix */
  int32_t aligned;       /* each quad is whole, and can be moved at once */
  int64_t batch_stride, row_stride, column_stride;
} gs_table;

typedef struct gs_backward_args {
  gs_gram_call call;
  const gs_list_factors *factors;     /* null if every scale is 1 */
  gs_table source, gram, left, right; /* a packed `gram` has its one stride as column_stride */
  /* A response y counts as further dimensions of x, and db as further rows of dG. Then dy and the
     response's share of dx and dw all come from the product with H. */
  gs_table response, response_db;
  /* A row for each batch: db for a plain right-hand side. Or, if spreads_mean, the gradient of the
     mean, and then there is no product. */
  gs_table vector;
  int32_t spreads_mean;

  struct {
    gs_table source, response, centers;
    void *weights, *rhs;
  } wanted;
  /* If these are set, the first two wanted tables have a row for each entry of the launch's tasks,
     and `centers` one for each task. These arrays then get the row that each stands for. */
  int64_t *entry_rows, *task_rows;
  int64_t first_task, tasks;
} gs_backward_args;

GS_INLINE int gs_tiles_of(const gs_table *table) {
  return (int)(((uint32_t)table->columns + GS_WARP_TILE - 1) / GS_WARP_TILE);
}

/* Ragged lists have at most this many tasks. Some of those are empty. */
GS_INLINE int64_t gs_backward_tasks(const gsyrk_problem *p) {
  if (p->offsets) return p->entries / GS_WARP_TILE + p->batches + 1;
  return p->batches * gs_ceil_div(p->length, GS_WARP_TILE);
}

/* Takes up to GS_BACKWARD_WARPS warps, which share out the tiles, and any number of thread blocks.
 */
const void *gs_backward_kernel(gsyrk_type real, gsyrk_form form);

/* ---- Adding rows in a fixed order: any number of thread blocks, of GS_BACKWARD_WARPS ---- */

/* to[rows[i]] += from[i], in the order of i, except where rows[i] is negative. */
typedef struct gs_ordered_add {
  gs_table from, to;
  const int64_t *rows;
  int64_t count;
} gs_ordered_add;

const void *gs_ordered_add_kernel(gsyrk_type real);

#ifdef __cplusplus
}
#endif
