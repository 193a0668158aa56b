#include "io/output/format.h"

#include <xxhash.h>

#include "kernels/problem.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "hashes are of little-endian bytes");
_Static_assert(sizeof(gs_mark) == 80, "the seal is a hash of the row as it is stored");

int64_t gs_batch_bytes(const gs_dataset *dataset) {
  int64_t bytes = gs_type_size(dataset->type);
  /* In the order in which the reader checks for overflow, which matters if an extent is 0. */
  for (int axis = dataset->rank - 1; axis > 0; axis--) bytes *= dataset->shape[axis];
  return bytes;
}

int64_t gs_result_bytes(const gs_dataset *datasets, int count) {
  int64_t bytes = 0;
  for (int d = 0; d < count; d++) bytes += gs_batch_bytes(&datasets[d]);
  return bytes;
}

uint64_t gs_checksum(const gs_dataset *datasets, int count, void *const *results, int64_t batches) {
  uint64_t hash = 0;
  for (int d = 0; d < count; d++)
    hash = XXH3_64bits_withSeed(results[d], (size_t)(batches * gs_batch_bytes(&datasets[d])), hash);
  return hash;
}

/* Odd, so that a blank row is never sealed. */
static uint64_t seal_of(const gs_mark *mark, int64_t block) {
  return XXH3_64bits_withSeed(mark, offsetof(gs_mark, seal), (uint64_t)block) | 1U;
}

void gs_mark_seal(gs_mark *mark, int64_t block) { mark->seal = seal_of(mark, block); }

bool gs_mark_is_sealed(const gs_mark *mark, int64_t block) {
  return mark->seal == seal_of(mark, block);
}

void gs_warnings_add(gs_warnings *sum, const gs_warnings *more) {
  sum->overflows += more->overflows;
  sum->undefined_means += more->undefined_means;
  sum->failed += more->failed;
}
