/* A stand-in for the CUDA runtime, under the real plug-in. It computes nothing, and refuses the
 * launches that a card would refuse.
 *
 *   STAND_IN_CARD   compute capability, KiB of shared memory for a thread block, and count of
 *                   multiprocessors, as in "86 99 72". The default is an H100.
 *   STAND_IN_LOAD   the cudaError_t with which every kernel fails to load (0)
 */
#pragma once

#include "gsyrk.h"

/* What the stand-in has seen. */
typedef struct stand_in_record {
  int64_t launches;
  int64_t most_shared_bytes;  /* of one thread block */
  uint64_t digest;            /* of every launch's kernel and sizes */
  int64_t scratch_bytes;      /* allocated now */
  int64_t most_scratch_bytes; /* allocated at once, since a test last cleared it */
} stand_in_record;

GSYRK_API extern stand_in_record stand_in_seen;

/* Prints each kernel's limits, and returns the count of source files with no kernel in use. */
GSYRK_API int stand_in_list_kernels(void);
