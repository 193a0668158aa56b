/* verify --sample for a model. The last step of an epoch solves for each item's last block of
 * factors, so in those the gradient of the loss must vanish, apart from rounding. */
#pragma once

#include "io/model/reader.h"
#include "run/train/shares.h"

typedef struct gs_item_findings {
  int64_t sampled, inconclusive;
  int64_t first_wrong; /* an item, or -1 */
} gs_item_findings;

/* Checks up to `count` evenly spread items, without the library's kernels. Every rank has the model
 * open, and checks those whose ratings are in its share. */
gsyrk_status gs_check_items(const gs_model_reader *reader, const gs_shares *shares, int64_t count,
                            gs_item_findings *found, gs_error *error);
