/* An array whose values lie one after the other in a file, in row-major order. */
#pragma once

#include "io/array/reader.h"
#include "io/raw/bytes.h"

typedef struct gs_contiguous {
  gs_bytes bytes;
  gs_shape shape;
  int64_t value_bytes;
  bool rows_have_length; /* each row of a matrix follows its number of values, in 32 bits */
} gs_contiguous;

/* Reads a box into `values`, without gaps. It is thread-safe if reading the bytes is. */
gsyrk_status gs_contiguous_read(const gs_contiguous *array, const gs_box *box, void *values,
                                gs_error *error);
