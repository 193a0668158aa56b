/* Where ALS's work is enqueued, and the scratch memory of one call. */
#pragma once

#include "core/backend.h"

typedef struct gs_als_queue {
  const gs_backend *backend;
  gs_engine *engine;
  void *stream;
  gs_error *error;
} gs_als_queue;

/* Calls a function of gs_als_ops, with the arguments between its stream and its error. */
#define GS_ENQUEUE(queue, function, ...)                                                           \
  (queue)->backend->als->function((queue)->engine, (queue)->stream, __VA_ARGS__, (queue)->error)

/* One of the arrays that share an allocation. */
typedef struct gs_scratch_array {
  void *pointer; /* the address of the pointer that receives it, which is null for 0 bytes */
  int64_t bytes;
} gs_scratch_array;

enum { GS_SCRATCH_ALIGNMENT = 64 };

/* The bytes that arrays take when each is aligned so, and setting their pointers within as many. */
int64_t gs_als_bytes_of(const gs_scratch_array *arrays, int count);
void gs_als_lay_out(const gs_scratch_array *arrays, int count, char *memory);

/* Allocates such arrays in stream order. Release them through *memory, which may be null. */
gsyrk_status gs_als_allocate(const gs_als_queue *queue, const gs_scratch_array *arrays, int count,
                             void **memory);
void gs_als_release(const gs_als_queue *queue, void *memory);

/* Sets out = scale * from, for `rows` by `columns` values. A null `from` gives zeros. */
gsyrk_status gs_als_scale(const gs_als_queue *queue, int64_t rows, int64_t columns, float scale,
                          const float *from, int64_t from_stride, float *out, int64_t out_stride);

/* Fails unless the back end has the functions of gs_als_ops. */
gsyrk_status gs_als_check_backend(const gs_backend *backend, gs_error *error);
