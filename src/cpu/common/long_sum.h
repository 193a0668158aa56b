/* Sums that are cut into parts of GS_PART_TERMS terms, which threads can compute side by side. */
#pragma once

#include "cpu/common/threads.h"

typedef struct gs_long_sum {
  /* Computes the part for some terms, using the workspace of the thread that it runs on. */
  void (*compute)(void *context, gs_workspace *workspace, gs_range terms, void *part);
  /* Adds a part to the total. It is called for one part at a time, in the order of the terms. */
  void (*add)(void *context, const void *part);
  void *context;
  void *part; /* room for one */
  int64_t part_bytes;
} gs_long_sum;

/* Computes and adds every part of `terms`. The result does not depend on the number of threads.
 * After an interrupt the later parts are missing. */
void gs_sum_in_parts(gs_threads threads, gs_range terms, const gs_long_sum *sum);
