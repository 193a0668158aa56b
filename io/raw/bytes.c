/* Reads a range of a file with pread, or of a deflate stream with its inflater. */
#include "io/raw/bytes.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "kernels/problem.h"

gsyrk_status gs_bytes_read(const gs_bytes *bytes, int64_t at, int64_t count, void *out,
                           gs_error *error) {
  if (at < 0 || count < 0 || count > bytes->size - at)
    return GS_FAIL(error, GSYRK_INVALID, "it ends too early");
  if (bytes->inflater && count > 0)
    return gs_inflater_read(bytes->inflater, bytes->start + at, count, out, error);
  for (int64_t done = 0; done < count;) {
    ssize_t got = TEMP_FAILURE_RETRY(
        pread(bytes->file, (char *)out + done, (size_t)(count - done), bytes->start + at + done));
    if (got <= 0)
      return GS_FAIL(error, GSYRK_INVALID, "%s", got ? strerror(errno) : "it ends too early");
    done += got;
  }
  return GSYRK_OK;
}

gs_bytes gs_bytes_part(const gs_bytes *bytes, int64_t at, int64_t size) {
  gs_bytes part = *bytes;
  at = gs_min(at, bytes->size);
  part.start += at;
  part.size = gs_min(size, bytes->size - at);
  return part;
}
