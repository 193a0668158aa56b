#include "als/queue.h"

#include <string.h>

#include "core/require.h"

int64_t gs_als_bytes_of(const gs_scratch_array *arrays, int count) {
  int64_t total = 0;
  for (int at = 0; at < count; at++)
    total = gs_min(total + gs_round_up(arrays[at].bytes, GS_SCRATCH_ALIGNMENT), GS_LARGEST_ARRAY);
  return total;
}

void gs_als_lay_out(const gs_scratch_array *arrays, int count, char *memory) {
  int64_t used = 0;
  for (int at = 0; at < count; at++) {
    void *address = arrays[at].bytes ? memory + used : NULL;
    memcpy(arrays[at].pointer, &address, sizeof address);
    used += gs_round_up(arrays[at].bytes, GS_SCRATCH_ALIGNMENT);
  }
}

gsyrk_status gs_als_allocate(const gs_als_queue *queue, const gs_scratch_array *arrays, int count,
                             void **memory) {
  int64_t bytes = gs_als_bytes_of(arrays, count);
  *memory = NULL;
  if (bytes) GS_TRY(GS_ENQUEUE(queue, allocate, bytes, memory));
  gs_als_lay_out(arrays, count, *memory);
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
