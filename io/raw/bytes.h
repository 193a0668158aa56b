/* A range of a file's bytes. */
#pragma once

#include "core/error.h"

typedef struct gs_bytes {
  int file;
  int64_t start, size;
} gs_bytes;

/* Reads `count` bytes from the position `at` in the range. The message of a failure gives only the
 * cause. */
gsyrk_status gs_bytes_read(const gs_bytes *bytes, int64_t at, int64_t count, void *out,
                           gs_error *error);
