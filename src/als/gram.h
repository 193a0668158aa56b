/* The Gram matrix of one side's factors. */
#pragma once

#include "als/queue.h"

/* gsyrk_als_gram, for arguments that are checked. */
gsyrk_status gs_als_gram(const gs_als_queue *queue, const float *factors, int64_t rows, int64_t dim,
                         int64_t stride, float *gram);

/* The scratch memory that it takes, besides that of gram. */
int64_t gs_als_gram_bytes(int64_t rows, int64_t dim);
