/* An array whose values are computed: a number given in place of an array, or a stored range. */
#pragma once

#include "io/array/array.h"

/* Value i is first + i * step, but does not pass `limit`. */
typedef struct gs_range {
  double first, step, limit;
} gs_range;

/* Opens a range of f64 values with this shape. The array has its name, and no reader yet. */
gsyrk_status gs_array_open_range(gs_array *array, const gs_shape *shape, gs_range range,
                                 gs_error *error);
