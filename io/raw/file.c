/* Keeps the inflaters of an open file, and closes it. */
#include "io/raw/file.h"

#include <stdlib.h>
#include <unistd.h>

#include "io/array/message.h"
#include "kernels/problem.h"

typedef struct gs_raw_stream {
  int64_t start;
  gs_inflater *inflater;
  bool is_kept; /* only the first of the list may not be */
  struct gs_raw_stream *next;
} raw_stream;

static void drop_first_stream(gs_raw_file *file) {
  raw_stream *first = file->streams;
  file->streams = first->next;
  gs_inflater_destroy(first->inflater);
  free(first);
}

gsyrk_status gs_raw_file_inflate(gs_raw_file *file, gs_deflated stream, int64_t size,
                                 gs_bytes *bytes, gs_error *error) {
  raw_stream *found = file->streams;
  while (found && found->start != stream.start) found = found->next;
  if (!found) {
    if (file->streams && !file->streams->is_kept) drop_first_stream(file);
    found = malloc(sizeof *found);
    if (!found) return GS_OUT_OF_MEMORY(error);
    *found = (raw_stream){stream.start, gs_inflater_create(stream), .next = file->streams};
    file->streams = found;
  }
  *bytes = (gs_bytes){.size = gs_min(size, stream.size * GS_MAX_DEFLATE_RATIO),
                      .inflater = found->inflater};
  return found->inflater ? GSYRK_OK : GS_OUT_OF_MEMORY(error);
}

void gs_raw_file_keep(gs_raw_file *file, const gs_bytes *bytes) {
  if (file->streams && file->streams->inflater == bytes->inflater) file->streams->is_kept = true;
}

void gs_raw_file_close(gs_raw_file *file) {
  for (gs_raw_file *next = NULL; file; file = next) {
    next = file->next;
    while (file->streams) drop_first_stream(file);
    close(file->bytes.file);
    free(file);
  }
}
