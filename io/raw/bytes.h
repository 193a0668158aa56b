/* A range of the bytes of a file, or of a deflate stream once it is inflated. */
#pragma once

#include "io/raw/inflater.h"

typedef struct gs_bytes {
  int file;
  int64_t start, size;
  gs_inflater *inflater; /* null for the file's own bytes, which threads may read at once */
} gs_bytes;

/* Reads `count` bytes from the position `at` in the range. The message of a failure gives only the
 * cause. */
gsyrk_status gs_bytes_read(const gs_bytes *bytes, int64_t at, int64_t count, void *out,
                           gs_error *error);

/* The `size` bytes from `at` on, or as many of them as the range has. Neither is negative. */
gs_bytes gs_bytes_part(const gs_bytes *bytes, int64_t at, int64_t size);
