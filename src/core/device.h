/* Memory, streams and broadcasts on a GPU. The CUDA plug-in provides these functions, so that the
 * program need not link CUDA. */
#pragma once

#include "core/error.h"
#include "kernels/problem.h"

typedef struct gs_device_info {
  char name[256];
  unsigned char uuid[16]; /* tells GPUs apart when every rank sees its own as number 0 */
  int capability;         /* 90 for sm_90 */
  int64_t memory;
} gs_device_info;

typedef enum gs_memory { GS_DEVICE_MEMORY, GS_PINNED_MEMORY } gs_memory;

/* An NCCL communicator, and the ncclUniqueId by which ranks join it. */
typedef struct gs_group gs_group;
typedef struct gs_group_id {
  char bytes[128];
} gs_group_id;

/* A part of an array, in bytes. It may be empty. */
typedef struct gs_piece {
  int64_t offset, bytes;
} gs_piece;

/* A library call takes no more scratch memory than this, beyond a few batches' worth, twice the
   size of its own indices, and a real for each batch whose divisor is a sum. A solve or eigh takes
   up to twice as much. */
#define GS_DEVICE_SCRATCH_BYTES (INT64_C(128) << 20)

/* With a base, a solve may also keep a transformed copy of the source of up to this size. */
#define GS_SOLVE_COPY_BYTES (INT64_C(1) << 30)

/* The size of that copy for a problem with a base, or 0 if it has none. Centring after the
   transform would lose digits, and the lists of a call must have more entries than the source has
   vectors to gain. */
static inline int64_t gs_transformed_source_bytes(const gsyrk_problem *p) {
  enum { LARGEST_SIDE_WITHOUT = 32 };
  if (p->centering || p->dim <= LARGEST_SIDE_WITHOUT || p->vectors > p->entries) return 0;
  int64_t row_bytes = gs_round_up(p->dim, 16) * gs_type_size(gs_real_type(p));
  return p->vectors <= GS_SOLVE_COPY_BYTES / row_bytes ? p->vectors * row_bytes : 0;
}

/* At sides whose matrices are too large for shared memory, eigh takes as much to have more of them
   in progress. */
static inline int64_t gs_eigh_extra_bytes(int64_t side) {
  return side > 256 ? GS_SOLVE_COPY_BYTES : 0;
}

/* What gsyrk_config.solve_scratch allows. */
static inline int64_t gs_solve_scratch(const gsyrk_config *config) {
  return config->solve_scratch ? config->solve_scratch
                               : 2 * GS_DEVICE_SCRATCH_BYTES + GS_SOLVE_COPY_BYTES;
}

typedef struct gs_device_ops {
  /* Counts the visible GPUs. With none, it fails with GSYRK_NO_DEVICE. */
  gsyrk_status (*count)(int *count, gs_error *error);
  gsyrk_status (*describe)(int ordinal, gs_device_info *info, gs_error *error);
  /* Chooses the device of this thread's later calls. Fails on one that the kernels cannot use. */
  gsyrk_status (*select)(int ordinal, gs_error *error);

  /* Finds how many bytes of the device's memory are free. */
  gsyrk_status (*free_memory)(int64_t *bytes, gs_error *error);
  gsyrk_status (*allocate)(gs_memory kind, int64_t bytes, void **memory, gs_error *error);
  void (*release)(gs_memory kind, void *memory);

  gsyrk_status (*stream_create)(void **stream, gs_error *error);
  void (*stream_destroy)(void *stream);
  gsyrk_status (*stream_wait)(void *stream, gs_error *error);
  /* Makes later work on `stream` wait for the work that is now on `earlier`. The host does not. */
  gsyrk_status (*stream_follow)(void *stream, void *earlier, gs_error *error);
  /* Enqueues a copy in any direction. It overlaps other work if the host's side is pinned. */
  gsyrk_status (*copy)(void *to, const void *from, int64_t bytes, void *stream, gs_error *error);

  /* Loads NCCL; fails if it is missing. It is not collective, so the ranks can agree on the outcome
   * before any of them joins. */
  gsyrk_status (*group_load)(gs_error *error);
  /* Called by one rank, which passes the id to the others. */
  gsyrk_status (*group_id)(gs_group_id *id, gs_error *error);
  /* Joins the communicator. This and its later calls fail after `timeout` seconds of waiting. */
  gsyrk_status (*group_join)(const gs_group_id *id, int rank, int ranks, double timeout,
                             gs_group **group, gs_error *error);
  /* Enqueues a broadcast, in place, of device memory. */
  gsyrk_status (*group_broadcast)(gs_group *group, void *memory, int64_t bytes, int root,
                                  void *stream, gs_error *error);
  /* Enqueues an all-gather, in place, of uneven pieces: rank r has pieces[r] of `memory`. */
  gsyrk_status (*group_gather)(gs_group *group, void *memory, const gs_piece *pieces, void *stream,
                               gs_error *error);
  /* stream_wait for a stream that holds broadcasts: it notices a failed or stalled peer. */
  gsyrk_status (*group_wait)(gs_group *group, void *stream, gs_error *error);
  /* Destroys the communicator without waiting for the peers, and cancels its pending broadcasts. */
  void (*group_leave)(gs_group *group);
} gs_device_ops;
