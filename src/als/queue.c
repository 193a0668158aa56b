#include "als/queue.h"

#include <string.h>

#include "core/require.h"

enum { ALIGNMENT = 64 };

gsyrk_status gs_als_allocate(const gs_als_queue *queue, const gs_scratch_array *arrays, int count,
                             void **memory) {
  int64_t total = 0;
  for (int at = 0; at < count; at++) {
    total += gs_round_up(arrays[at].bytes, ALIGNMENT);
    if (total > GS_LARGEST_ARRAY)
      return GS_FAIL(queue->error, GSYRK_NO_MEMORY, "the call needs more than memory can hold");
  }
  *memory = NULL;
  if (total)
    GS_TRY(
        queue->backend->als->allocate(queue->engine, queue->stream, total, memory, queue->error));
  int64_t used = 0;
  for (int at = 0; at < count; at++) {
    void *address = arrays[at].bytes ? (char *)*memory + used : NULL;
    memcpy(arrays[at].pointer, &address, sizeof address);
    used += gs_round_up(arrays[at].bytes, ALIGNMENT);
  }
  return GSYRK_OK;
}

void gs_als_release(const gs_als_queue *queue, void *memory) {
  if (memory) queue->backend->als->release(queue->engine, queue->stream, memory);
}

gsyrk_status gs_als_scale(const gs_als_queue *queue, int64_t rows, int64_t columns, float scale,
                          const float *from, int64_t from_stride, float *out, int64_t out_stride) {
  gs_combination c = {rows, columns, .a = from, .a_stride = from_stride, .a_scale = scale};
  c.out = out;
  c.out_stride = out_stride;
  return rows ? GS_ENQUEUE(queue, combine, &c) : GSYRK_OK;
}

gsyrk_status gs_als_check_backend(const gs_backend *backend, gs_error *error) {
  if (backend->als) return GSYRK_OK;
  return GS_FAIL(error, GSYRK_NO_DEVICE, "this device's back end has no ALS or top lists");
}
