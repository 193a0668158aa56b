/* Blocks dealt out to ranks by cost. Each rank gets one run of blocks, which is what compressed
 * inputs and parallel file systems like best. Every rank works out the same deal by itself. */
#pragma once

#include "run/plan.h"

/* Local: rank r gets the blocks from starts[r] up to starts[r + 1]. Blocks that are `done`, which
 * may be null, cost nothing. No such deal has a smaller largest share. */
gsyrk_status gs_deal(const gs_plan *plan, const bool *done, int64_t ranks, int64_t *starts,
                     gs_error *error);

/* This rank's run of blocks. */
gsyrk_status gs_deal_mine(const gs_plan *plan, const bool *done, gs_slice *blocks, gs_error *error);
