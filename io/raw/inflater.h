/* Reads any part of a deflate stream in a file, in bounded memory. Reading in order inflates each
 * byte once. It is not thread-safe. The message of a failure gives only the cause. */
#pragma once

#include <stdbool.h>

#include "core/error.h"

/* Deflate cannot shrink data by more than this. */
enum { GS_MAX_DEFLATE_RATIO = 1032 };

/* This many places can be read in turn, each going on from where it stopped, at no extra cost. */
enum { GS_MAX_INTERLEAVED_READS = 1024 };

typedef struct gs_deflated {
  int file;
  int64_t start, size;
  bool is_zlib; /* it has zlib's header and checksum; else it is raw, as in a zip archive */
  uint32_t crc; /* of a raw stream's inflated bytes */
} gs_deflated;

typedef struct gs_inflater gs_inflater;

/* Returns null if memory is short. */
gs_inflater *gs_inflater_create(gs_deflated stream);

/* Reads `count` inflated bytes from the position `at`. */
gsyrk_status gs_inflater_read(gs_inflater *inflater, int64_t at, int64_t count, void *out,
                              gs_error *error);

/* Inflates whatever no read has reached yet, since the stream's one checksum is at its end. */
gsyrk_status gs_inflater_check(gs_inflater *inflater, gs_error *error);

/* Forgets all that it has read. */
void gs_inflater_reset(gs_inflater *inflater);

/* Accepts null. */
void gs_inflater_destroy(gs_inflater *inflater);
