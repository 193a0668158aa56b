/* A block: consecutive batches, and where their inputs lie in one buffer. */
#pragma once

#include "kernels/problem.h"

/* A part is a block's share of one input array, such as its indices or its weights. */
enum { GS_MAX_PARTS = 10, GS_PART_ALIGNMENT = 256 };

typedef struct gs_block {
  int64_t first; /* its first batch, in the input's numbering */
  int64_t batches, entries;
  int64_t start[GS_MAX_PARTS], size[GS_MAX_PARTS]; /* in bytes; size is 0 for an absent part */
  int64_t bytes;
} gs_block;

/* Places a part of `size` bytes after those that the block has so far. */
static inline void gs_block_append(gs_block *block, int part, int64_t size) {
  block->start[part] = block->bytes;
  block->size[part] = size;
  block->bytes += gs_round_up(size, GS_PART_ALIGNMENT);
}
