/* Decoded chunks kept in a nameless temporary file, so that they need not be decoded again. It
 * only saves time: the caller decodes whatever is not there. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Opens a nameless file in TMPDIR or else in /var/tmp. Returns -1 unless the folder is on a disk
 * where `bytes` would take at most half of the free space, after `reserved_bytes` are set aside. */
int gs_temporary_file(double bytes, int64_t reserved_bytes);

typedef struct gs_spill gs_spill;

/* Makes such a file for `slots` chunks, or returns null. It takes disk space only as chunks are
 * put. */
gs_spill *gs_spill_open(int64_t slots, int64_t chunk_bytes, int64_t reserved_bytes);

/* Stores a chunk in the slot `number % slots`. This and those below accept a null spill. */
void gs_spill_put(gs_spill *spill, int64_t number, const void *chunk);

/* Reads `bytes` of a chunk, from `offset` on. Returns false if the file does not hold the chunk. */
bool gs_spill_get(const gs_spill *spill, int64_t number, int64_t offset, int64_t bytes, void *out);

/* Frees the spill and its disk space. */
void gs_spill_close(gs_spill *spill);
