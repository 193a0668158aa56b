/* ALS's half step and its loss, for a gsyrk_als that is checked, has its defaults filled in, and
 * has at least one row. */
#pragma once

#include "als/queue.h"

/* The outputs of gsyrk_als_loss. Either may be null. */
typedef struct gs_row_losses {
  double *fit, *penalty;
} gs_row_losses;

/* The columns that a step solves for at a time by default. */
int32_t gs_als_default_block(const gs_als_ops *ops, int64_t dim);

/* gsyrk_als_step, and then gsyrk_als_loss. After a step in blocks the loss costs little, since the
   scores are at hand. */
gsyrk_status gs_als_step(const gs_als_queue *queue, const gsyrk_als *als, gs_row_losses losses);

gsyrk_status gs_als_loss(const gs_als_queue *queue, const gsyrk_als *als, gs_row_losses losses);

/* The most scratch memory that those two take, besides that of a solve, and on the CPU a copy
   of one block of the other side. */
int64_t gs_als_step_bytes(const gsyrk_als *als);
