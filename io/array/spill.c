/* A nameless temporary file with a fixed number of slots, each of which holds one decoded chunk. */
#include "io/array/spill.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { MAX_SLOTS = 1 << 24 };

struct gs_spill {
  int file;
  int64_t slots, chunk_bytes;
  int64_t held[]; /* for each slot, 1 + the number of its chunk; 0 for none */
};

/* Opens a nameless file, or returns -1. It refuses tmpfs, where the file would use up memory. */
static int create_in(const char *folder, double needed_bytes) {
  struct statfs disk;
  if (!folder || statfs(folder, &disk) != 0 || disk.f_type == TMPFS_MAGIC ||
      needed_bytes > (double)disk.f_bavail * (double)disk.f_bsize)
    return -1;
  return open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
}

int gs_temporary_file(double bytes, int64_t reserved_bytes) {
  double needed_bytes = 2 * bytes + (double)reserved_bytes;
  int file = create_in(getenv("TMPDIR"), needed_bytes);
  return file >= 0 ? file : create_in("/var/tmp", needed_bytes);
}

gs_spill *gs_spill_open(int64_t slots, int64_t chunk_bytes, int64_t reserved_bytes) {
  gs_spill *spill =
      slots <= MAX_SLOTS ? calloc(1, sizeof *spill + (size_t)slots * sizeof *spill->held) : NULL;
  if (!spill) return NULL;
  spill->slots = slots;
  spill->chunk_bytes = chunk_bytes;
  spill->file = gs_temporary_file((double)slots * (double)chunk_bytes, reserved_bytes);
  if (spill->file >= 0) return spill;
  free(spill);
  return NULL;
}

void gs_spill_put(gs_spill *spill, int64_t number, const void *chunk) {
  if (!spill) return;
  int64_t slot = number % spill->slots, bytes = spill->chunk_bytes;
  bool written = pwrite(spill->file, chunk, (size_t)bytes, slot * bytes) == bytes;
  spill->held[slot] = written ? number + 1 : 0;
}

bool gs_spill_get(const gs_spill *spill, int64_t number, int64_t offset, int64_t bytes, void *out) {
  if (!spill) return false;
  int64_t slot = number % spill->slots;
  return spill->held[slot] == number + 1 &&
         pread(spill->file, out, (size_t)bytes, slot * spill->chunk_bytes + offset) == bytes;
}

void gs_spill_close(gs_spill *spill) {
  if (spill) close(spill->file);
  free(spill);
}
