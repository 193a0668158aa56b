/* The gs_array_reader of evenly spaced values, which no file holds. */
#include "io/array/range.h"

#include <math.h>
#include <stdlib.h>

#include "io/array/message.h"
#include "kernels/problem.h"

typedef struct range_array {
  gs_range range;
  gs_shape shape;
} range_array;

static gsyrk_status prepare(void *state, gs_file_set *files, gs_storage *storage, gs_error *error) {
  (void)state, (void)files, (void)error;
  *storage = (gs_storage){.written = true, .is_thread_safe = true};
  return GSYRK_OK;
}

static double value_at(gs_range range, int64_t at) {
  double value = range.first + (double)at * range.step;
  return range.step > 0 ? fmin(value, range.limit) : fmax(value, range.limit);
}

static gsyrk_status read_box(void *state, const gs_box *box, void *values, gs_error *error) {
  (void)error;
  const range_array *array = state;
  const gs_range range = array->range;
  const int64_t *start = box->start, *count = box->count, *extent = array->shape.extent;
  double *out = values;
  if (range.step == 0) {
    for (int64_t at = 0; at < count[0] * count[1] * count[2]; at++) out[at] = range.first;
    return GSYRK_OK;
  }
  for (int64_t i = start[0]; i < start[0] + count[0]; i++)
    for (int64_t j = start[1]; j < start[1] + count[1]; j++)
      for (int64_t k = start[2]; k < start[2] + count[2]; k++)
        *out++ = value_at(range, (i * gs_max(extent[1], 1) + j) * gs_max(extent[2], 1) + k);
  return GSYRK_OK;
}

static void refresh(void *state) { (void)state; }

static const gs_array_reader reader = {
    .prepare = prepare, .read = read_box, .refresh = refresh, .close = free};

gsyrk_status gs_array_open_range(gs_array *array, const gs_shape *shape, gs_range range,
                                 gs_error *error) {
  range_array *state = malloc(sizeof *state);
  if (!state) return GS_OUT_OF_MEMORY(error);
  *state = (range_array){range, *shape};
  array->encoding = gs_encoding_of(GS_F64);
  array->shape = *shape;
  array->reader = &reader;
  array->reader_state = state;
  return GSYRK_OK;
}
