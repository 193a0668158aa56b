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

/* Persistent, with GS_BLOCK_WARPS warps. `aligned` says that both sides' rows are aligned to 16
   bytes, and that the columns are a multiple of 4. */
const void *gs_entry_pass_kernel(bool aligned);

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

/* A thread block of one warp for each user. Shared memory holds 8 bytes for each candidate. */
typedef struct gs_selection_args {
  gs_top_selection selection;
  gs_findings *findings;
  int32_t candidates; /* a power of two, and at least 2 GS_WARP more than the top list's length */
} gs_selection_args;

const void *gs_selection_kernel(void);

#ifdef __cplusplus
}
#endif
