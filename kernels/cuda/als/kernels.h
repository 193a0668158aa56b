/* The kernels of ALS, as the C code that launches them sees them. kernels/als.h says what each
   computes. A persistent kernel takes any count of thread blocks. */
#pragma once

#include "kernels/als.h"
#include "kernels/cuda/common/launch.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gs_entry_pass_args {
  gs_entry_pass pass;
  gs_findings *findings;
} gs_entry_pass_args;

enum { GS_ENTRY_WINDOW = 256 }; /* the entries that a warp takes at a time */

/* The last needs both sides' rows to be aligned to 16 bytes, and a multiple of 4 columns. */
typedef enum gs_entry_products {
  GS_NO_PRODUCTS,
  GS_UNALIGNED_PRODUCTS,
  GS_ALIGNED_PRODUCTS
} gs_entry_products;

/* Persistent, with GS_BLOCK_WARPS warps. */
const void *gs_entry_pass_kernel(gs_entry_products products);

typedef struct gs_row_pass_args {
  gs_row_pass pass;
  gs_findings *findings;
} gs_row_pass_args;

enum { GS_ROW_PASS_WARPS = 8 }; /* one for each row */

const void *gs_row_pass_kernel(void);

/* Takes a gs_dense_term, and a thread block of GS_BLOCK_WARPS warps for each tile of the output. */
enum { GS_DENSE_ROWS = 128, GS_DENSE_COLUMNS = 64 };

const void *gs_dense_term_kernel(void);

/* These take the struct of their name, and are persistent, with GS_BLOCK_WARPS warps. */
const void *gs_combination_kernel(void);
const void *gs_counting_kernel(void);
const void *gs_chunk_sum_kernel(void);

/* Takes a gs_normalization, and GS_BLOCK_WARPS warps: one for each row of the output. */
const void *gs_normalization_kernel(void);

/* The items that a warp reads at a time, and the steps whose loads are in flight together. */
enum { GS_SELECTION_STEP = 8 * GS_WARP, GS_SELECTION_STEPS = 4 };
enum { GS_WAITING_ITEMS = GS_WARP + GS_SELECTION_STEPS * GS_SELECTION_STEP };

/* A thread block of one warp for each user. Shared memory holds 8 bytes for each candidate, and 4
 * for each item that waits for its score. */
typedef struct gs_selection_args {
  gs_top_selection selection;
  gs_findings *findings;
  int32_t
      candidates; /* a power of two, at least a step, and at least twice the top list's length */
} gs_selection_args;

/* `aligned` is as for GS_ALIGNED_PRODUCTS. */
const void *gs_selection_kernel(bool aligned);

#ifdef __cplusplus
}
#endif
