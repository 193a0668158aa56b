/* The Gram matrix of one side's factors. */
#pragma once

#include "als/queue.h"
#include "als/ratings.h"

/* gsyrk_als_gram, for arguments that are checked. */
gsyrk_status gs_als_gram(const gs_als_queue *queue, const float *factors, int64_t rows, int64_t dim,
                         int64_t stride, float *gram);

/* The scratch memory that it takes, besides that of gram. */
int64_t gs_als_gram_bytes(int64_t rows, int64_t dim);

/* It is the sum of the matrices of `count` chunks, each of up to `length` consecutive rows. */
typedef struct gs_gram_chunks {
  int64_t count, length;
} gs_gram_chunks;

gs_gram_chunks gs_als_gram_chunks(int64_t rows, int64_t dim);

/* Writes those of some chunks to their places in `matrices`, which is [count, dim, dim]. */
gsyrk_status gs_als_chunk_grams(const gs_als_queue *queue, const float *factors, int64_t rows,
                                int64_t dim, int64_t stride, gs_als_range chunks, float *matrices);
