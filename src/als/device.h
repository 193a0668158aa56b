/* A CPU or a GPU with a stream and memory of its own, for callers whose arrays are on the host. */
#pragma once

#include "als/queue.h"

typedef struct gs_als_device {
  gs_als_queue queue;       /* each user sets its error */
  const gs_device_ops *gpu; /* null on the CPU */
  int threads;              /* for work on the host */
  void *copy_stream;
  char *staging; /* pinned, in two halves: the host fills one while the other is on its way */
} gs_als_device;

/* Makes the GPU the thread's current one. Close the device even after a failure. */
gsyrk_status gs_als_device_open(const gsyrk_config *given, gs_als_device *device, gs_error *error);
void gs_als_device_close(gs_als_device *device);

/* Allocates arrays as gs_als_allocate does, until gs_als_device_free. That waits for the stream. */
gsyrk_status gs_als_device_allocate(const gs_als_device *device, const gs_scratch_array *arrays,
                                    int count, void **memory);
void gs_als_device_free(const gs_als_device *device, void *memory);

/* Waits for the stream, and clears what its kernels have found. A bad index is a failure. */
gsyrk_status gs_als_device_wait(const gs_als_device *device);

/* `rows` rows of `bytes` each, which are `stride` bytes apart on the device and have no gaps on the
   host. A row takes at most 1 MiB, and an upload may write anything between the rows. */
typedef struct gs_row_layout {
  int64_t rows, bytes, stride;
} gs_row_layout;

static inline gs_row_layout gs_plain_bytes(int64_t bytes) { return (gs_row_layout){bytes, 1, 1}; }

/* These return when the copy is done. They neither wait for the stream's work nor hold it up. */
gsyrk_status gs_als_upload(const gs_als_device *device, void *to, const void *from,
                           gs_row_layout layout);
gsyrk_status gs_als_download(const gs_als_device *device, void *to, const void *from,
                             gs_row_layout layout);

/* The values from one row of factors to the next on a device, where rows are aligned to 16 bytes.
 */
static inline int64_t gs_als_stride(int64_t dim) { return gs_round_up(dim, 4); }

static inline gs_row_layout gs_factor_layout(int64_t rows, int64_t dim) {
  int64_t size = sizeof(float);
  return (gs_row_layout){rows, dim * size, gs_als_stride(dim) * size};
}
