/* Random access to a deflate stream, by copies of zlib's state. Checkpoints are copies at even
 * distances, which bound the cost of a seek. The cursors that seeks leave behind are kept too, so
 * that many places can be read in turn, as the rows of a transposed array are. */
#include "io/raw/inflater.h"

#include <errno.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "io/array/message.h"
#include "kernels/problem.h"

enum {
  CHECKPOINTS = 256, /* a cursor takes 40 KiB */
  LEFT_CURSORS = GS_MAX_INTERLEAVED_READS + 16,
  MIN_CHECKPOINT_DISTANCE = 256 << 10,
  BUFFER_BYTES = 32 << 10
};

typedef struct cursor {
  z_stream z; /* total_in and total_out are its position */
  uint32_t crc;
  bool at_end;
} cursor;

struct gs_inflater {
  gs_deflated stream;
  bool is_checked;
  cursor *current; /* only its input is in the buffer */
  cursor *kept[CHECKPOINTS + LEFT_CURSORS];
  int next_left;
  unsigned char input[BUFFER_BYTES], skipped[BUFFER_BYTES];
};

static void free_cursor(cursor **place) {
  if (*place) inflateEnd(&(*place)->z);
  free(*place);
  *place = NULL;
}

/* Copies a cursor or, for null, makes one at the start. Returns null if memory is short. */
static cursor *new_cursor(const gs_inflater *inflater, cursor *from) {
  cursor *made = calloc(1, sizeof *made);
  if (!made) return NULL;
  if (from) *made = *from;
  int window = inflater->stream.is_zlib ? MAX_WBITS : -MAX_WBITS;
  if ((from ? inflateCopy(&made->z, &from->z) : inflateInit2(&made->z, window)) == Z_OK)
    return made;
  free(made);
  return NULL;
}

static void keep_checkpoint(gs_inflater *inflater) {
  int64_t distance = gs_max(inflater->stream.size / CHECKPOINTS + 1, MIN_CHECKPOINT_DISTANCE);
  int64_t number = (int64_t)inflater->current->z.total_in / distance;
  if (number > 0 && !inflater->kept[number])
    inflater->kept[number] = new_cursor(inflater, inflater->current);
}

static gsyrk_status refill(gs_inflater *inflater, gs_error *error) {
  z_stream *z = &inflater->current->z;
  int64_t at = (int64_t)z->total_in, count = gs_min(BUFFER_BYTES, inflater->stream.size - at);
  keep_checkpoint(inflater);
  ssize_t got = TEMP_FAILURE_RETRY(
      pread(inflater->stream.file, inflater->input, (size_t)count, inflater->stream.start + at));
  if (got < 0) return GS_FAIL(error, GSYRK_INVALID, "%s", strerror(errno));
  z->next_in = inflater->input;
  z->avail_in = (uInt)got;
  return GSYRK_OK;
}

/* Inflates at least one step of at most `count` bytes. */
static gsyrk_status advance(gs_inflater *inflater, unsigned char *out, int64_t count,
                            gs_error *error) {
  cursor *c = inflater->current;
  if (c->z.avail_in == 0) GS_TRY(refill(inflater, error));
  c->z.next_out = out;
  c->z.avail_out = (uInt)gs_min(count, INT32_MAX);
  int result = c->at_end ? Z_BUF_ERROR : inflate(&c->z, Z_NO_FLUSH);
  if (!inflater->stream.is_zlib)
    c->crc = libdeflate_crc32(c->crc, out, (size_t)(c->z.next_out - out));
  if (result == Z_OK) return GSYRK_OK;
  if (result != Z_STREAM_END)
    return GS_FAIL(error, GSYRK_INVALID, "the compressed data %s%s",
                   result == Z_BUF_ERROR ? "ends too early" : "is damaged: ",
                   result == Z_BUF_ERROR ? ""
                   : c->z.msg            ? c->z.msg
                                         : zError(result));
  c->at_end = true;
  inflater->is_checked = inflater->stream.is_zlib || c->crc == inflater->stream.crc;
  if (inflater->is_checked) return GSYRK_OK;
  return GS_FAIL(error, GSYRK_INVALID, "the compressed data is damaged: incorrect CRC");
}

static int64_t position_of(const cursor *c) { return c ? (int64_t)c->z.total_out : -1; }

/* Makes the nearest cursor at or before `at` the current one, and keeps the one that was. */
static gsyrk_status seek(gs_inflater *inflater, int64_t at, gs_error *error) {
  cursor **kept = inflater->kept, *left = inflater->current;
  if (position_of(left) == at) return GSYRK_OK;
  cursor *nearest = position_of(left) <= at ? left : NULL;
  cursor **place = NULL;
  for (int k = 0; k < CHECKPOINTS + LEFT_CURSORS; k++) {
    if (position_of(kept[k]) > at || position_of(kept[k]) < position_of(nearest)) continue;
    nearest = kept[k];
    place = k >= CHECKPOINTS && position_of(nearest) == at ? &kept[k] : NULL;
  }
  if (!place) {
    nearest = new_cursor(inflater, nearest);
    if (!nearest) return GS_OUT_OF_MEMORY(error);
    place = &kept[CHECKPOINTS + inflater->next_left];
    inflater->next_left = (inflater->next_left + 1) % LEFT_CURSORS;
    free_cursor(place);
  }
  *place = left;
  inflater->current = nearest;
  nearest->z.avail_in = 0;
  return GSYRK_OK;
}

gsyrk_status gs_inflater_read(gs_inflater *inflater, int64_t at, int64_t count, void *out,
                              gs_error *error) {
  GS_TRY(seek(inflater, at, error));
  for (int64_t now = position_of(inflater->current); now < at + count;
       now = position_of(inflater->current))
    GS_TRY(now < at
               ? advance(inflater, inflater->skipped, gs_min(at - now, BUFFER_BYTES), error)
               : advance(inflater, (unsigned char *)out + (now - at), at + count - now, error));
  return GSYRK_OK;
}

gsyrk_status gs_inflater_check(gs_inflater *inflater, gs_error *error) {
  if (!inflater->is_checked) GS_TRY(seek(inflater, INT64_MAX, error));
  while (!inflater->is_checked) GS_TRY(advance(inflater, inflater->skipped, BUFFER_BYTES, error));
  return GSYRK_OK;
}

gs_inflater *gs_inflater_create(gs_deflated stream) {
  gs_inflater *inflater = calloc(1, sizeof *inflater);
  if (inflater) inflater->stream = stream;
  return inflater;
}

void gs_inflater_reset(gs_inflater *inflater) {
  for (int k = 0; k < CHECKPOINTS + LEFT_CURSORS; k++) free_cursor(&inflater->kept[k]);
  free_cursor(&inflater->current);
  inflater->is_checked = false;
}

void gs_inflater_destroy(gs_inflater *inflater) {
  if (inflater) gs_inflater_reset(inflater);
  free(inflater);
}
