#include "als/device.h"

#include <inttypes.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "core/descriptor.h"
#include "core/pages.h"

enum {
  HALF_BYTES = 16 << 20, /* of the staging memory */
  SLICE_BYTES = 1 << 20, /* that one thread copies */
  MOST_COPYING_THREADS = 14
};

gsyrk_status gs_als_device_open(const gsyrk_config *given, gs_als_device *device, gs_error *error) {
  *device = (gs_als_device){.queue.error = error};
  gs_als_queue *q = &device->queue;
  gsyrk_config config;
  GS_TRY(gs_config_read(given, &config, error));
  GS_TRY(gs_backend_find(config.device, &q->backend, error));
  GS_TRY(gs_als_check_backend(q->backend, error));
  device->threads = config.threads ? config.threads : omp_get_max_threads();
  const gs_device_ops *gpu = device->gpu = q->backend->device;
  if (gpu) {
    int count;
    GS_TRY(gpu->count(&count, error));
    GS_TRY(gpu->select(config.ordinal, error));
    GS_TRY(gpu->stream_create(&q->stream, error));
    GS_TRY(gpu->stream_create(&device->copy_stream, error));
    GS_TRY(
        gpu->allocate(GS_PINNED_MEMORY, 2 * (int64_t)HALF_BYTES, (void **)&device->staging, error));
  }
  gs_engine *engine;
  GS_TRY(q->backend->create(&config, &engine, error));
  q->engine = engine;
  return GSYRK_OK;
}

/* After a failure work may be pending, and its own failure adds nothing. */
static void drain(const gs_als_device *device, void *stream) {
  gs_error ignored;
  if (stream) (void)device->gpu->stream_wait(stream, &ignored);
}

void gs_als_device_close(gs_als_device *device) {
  void *streams[] = {device->queue.stream, device->copy_stream};
  for (int at = 0; at < 2; at++) {
    drain(device, streams[at]);
    if (streams[at]) device->gpu->stream_destroy(streams[at]);
  }
  if (device->queue.engine) device->queue.backend->destroy(device->queue.engine);
  if (device->staging) device->gpu->release(GS_PINNED_MEMORY, device->staging);
}

gsyrk_status gs_als_device_allocate(const gs_als_device *device, const gs_scratch_array *arrays,
                                    int count, void **memory) {
  gs_error *error = device->queue.error;
  int64_t bytes = gs_max(gs_als_bytes_of(arrays, count), GS_SCRATCH_ALIGNMENT);
  *memory = NULL;
  if (device->gpu)
    GS_TRY(device->gpu->allocate(GS_DEVICE_MEMORY, bytes, memory, error));
  else if (!(*memory = gs_allocate_pages(bytes)))
    return GS_FAIL(error, GSYRK_NO_MEMORY, "no memory for %" PRId64 " bytes", bytes);
  gs_als_lay_out(arrays, count, *memory);
  return GSYRK_OK;
}

void gs_als_device_free(const gs_als_device *device, void *memory) {
  drain(device, device->queue.stream);
  drain(device, device->copy_stream);
  if (!device->gpu)
    free(memory);
  else if (memory)
    device->gpu->release(GS_DEVICE_MEMORY, memory);
}

gsyrk_status gs_als_device_wait(const gs_als_device *device) {
  const gs_als_queue *q = &device->queue;
  gs_findings found;
  GS_TRY(q->backend->collect(q->engine, q->stream, &found, q->error));
  if (!found.fault) return GSYRK_OK;
  return GS_FAIL(q->error, GSYRK_BAD_INDEX, "the ratings have %s out of range: %" PRId64,
                 found.fault == GS_BAD_INDEX ? "an index" : "an offset", found.value);
}

/* One thread copies at a fraction of the speed of the link to a GPU, and into fresh pages more
   slowly still. */
static int copying_threads(const gs_als_device *device, int64_t slices) {
  return (int)gs_max(gs_min(gs_min(device->threads, MOST_COPYING_THREADS), slices), 1);
}

static void copy_rows(const gs_als_device *device, char *to, int64_t to_stride, const char *from,
                      int64_t from_stride, gs_row_layout layout) {
  int64_t step = SLICE_BYTES / layout.bytes;
#pragma omp parallel for num_threads(copying_threads(device, layout.rows / step))
  for (int64_t first = 0; first < layout.rows; first += step) {
    int64_t rows = gs_min(step, layout.rows - first);
    if (layout.stride == layout.bytes)
      memcpy(to + first * to_stride, from + first * from_stride, rows * layout.bytes);
    else
      for (int64_t row = first; row < first + rows; row++)
        memcpy(to + row * to_stride, from + row * from_stride, layout.bytes);
  }
}

/* The rows from `first` on that go through one half of the staging memory. */
typedef struct transfer {
  gs_row_layout layout;
  char *staged;
  int64_t on_device, on_host, bytes; /* where it begins in each, and its bytes on the device */
} transfer;

static int64_t count_transfers(gs_row_layout all) {
  return gs_ceil_div(all.rows, HALF_BYTES / all.stride);
}

static transfer transfer_at(const gs_als_device *device, gs_row_layout all, int64_t number) {
  int64_t most = HALF_BYTES / all.stride, first = number * most;
  int64_t rows = gs_min(most, all.rows - first);
  return (transfer){{rows, all.bytes, all.stride},
                    device->staging + number % 2 * HALF_BYTES,
                    first * all.stride,
                    first * all.bytes,
                    (rows - 1) * all.stride + all.bytes};
}

gsyrk_status gs_als_upload(const gs_als_device *device, void *to, const void *from,
                           gs_row_layout layout) {
  const gs_device_ops *gpu = device->gpu;
  gs_error *error = device->queue.error;
  if (!gpu) {
    copy_rows(device, to, layout.stride, from, layout.bytes, layout);
    return GSYRK_OK;
  }
  for (int64_t number = 0; number < count_transfers(layout); number++) {
    transfer t = transfer_at(device, layout, number);
    copy_rows(device, t.staged, layout.stride, (const char *)from + t.on_host, layout.bytes,
              t.layout);
    GS_TRY(gpu->stream_wait(device->copy_stream, error));
    GS_TRY(gpu->copy((char *)to + t.on_device, t.staged, t.bytes, device->copy_stream, error));
  }
  return gpu->stream_wait(device->copy_stream, error);
}

gsyrk_status gs_als_download(const gs_als_device *device, void *to, const void *from,
                             gs_row_layout layout) {
  const gs_device_ops *gpu = device->gpu;
  gs_error *error = device->queue.error;
  if (!gpu) {
    copy_rows(device, to, layout.bytes, from, layout.stride, layout);
    return GSYRK_OK;
  }
  for (int64_t number = 0, count = count_transfers(layout); number <= count; number++) {
    GS_TRY(gpu->stream_wait(device->copy_stream, error));
    if (number < count) {
      transfer t = transfer_at(device, layout, number);
      GS_TRY(gpu->copy(t.staged, (const char *)from + t.on_device, t.bytes, device->copy_stream,
                       error));
    }
    if (number == 0) continue;
    transfer t = transfer_at(device, layout, number - 1);
    copy_rows(device, (char *)to + t.on_host, layout.bytes, t.staged, layout.stride, t.layout);
  }
  return GSYRK_OK;
}
