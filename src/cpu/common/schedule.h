/* Sharing a problem's batches among threads, and giving each thread its scratch. */
#pragma once

#include "cpu/common/threads.h"

/* What the scheduler needs to know of an operation on gathered vectors. */
typedef struct gs_batch_operation {
  const gsyrk_problem *problem;
  /* Computes and writes some consecutive batches. */
  void (*compute)(const void *context, gs_threads threads, gs_range batches);
  /* Optional: called on each thread after its last batch. */
  void (*finish)(const void *context, gs_workspace *workspace);
  const void *context;
  int64_t own_bytes;   /* of gs_batch_arrays.own, in whole cache lines */
  double extra_terms;  /* the work after G is computed, as so many more terms of its sum */
  int64_t group;       /* optional: how many batches `compute` takes in the time of one */
  int64_t submatrices; /* how many pieces of G `compute` can give to different threads */
} gs_batch_operation;

/* Computes every batch once. Most go to a single thread, and one so large that the other threads
   would wait for it goes to all of them together. It fails if it is interrupted. */
gsyrk_status gs_compute_batches(gs_threads threads, const gs_batch_operation *operation,
                                gs_error *error);

/* The most memory that gs_compute_batches takes for each thread. */
double gs_batch_scratch_bytes(const gsyrk_problem *problem, int64_t own_bytes);
