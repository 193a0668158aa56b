/* Top lists, for a gsyrk_ranking that is checked, has its defaults filled in, and has a user. */
#pragma once

#include "als/queue.h"

/* gsyrk_top. A user's list is the same in any call. */
gsyrk_status gs_als_top(const gs_als_queue *queue, const gsyrk_ranking *ranking, int64_t *items,
                        float *scores);

/* The most scratch memory that it takes, besides that of gemm. */
int64_t gs_als_top_bytes(const gs_als_ops *ops, int64_t items, int64_t dim);

/* The users of a chunk. A call for a multiple of that leaves no chunk partly empty. */
int64_t gs_als_top_users(const gs_als_ops *ops, int64_t items, int64_t dim);
