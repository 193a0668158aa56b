/* Computes the sizes and checksums of an output's structures, and encodes and decodes its marks
 * (the records of finished blocks). */
#include "io/output/format.h"

#include <string.h>
#include <xxhash.h>

#include "kernels/problem.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "hashes are of little-endian bytes");
_Static_assert(sizeof(gs_mark) == 96 && sizeof(gs_mark_1) == 80, "marks are stored as they are");

const gs_record_field gs_record_fields[GS_RECORD_FIELDS] = {
    {".", "gsyrk_version", offsetof(gs_record, version), 1},
    {".", "command", offsetof(gs_record, command), 1},
    {".", "options", offsetof(gs_record, options), 1},
    {".", "reading", offsetof(gs_record, reading), 1},
    {".", "inputs", offsetof(gs_record, inputs), 1},
    {GS_JOB_GROUP, "directory", offsetof(gs_record, directory), 1},
    {GS_JOB_GROUP, "arithmetic", offsetof(gs_record, arithmetic), 2}};

int64_t gs_batch_bytes(const gs_dataset *dataset) {
  int64_t bytes = gs_type_size(dataset->type);
  /* Last axis first, as in the overflow check when a file is opened. In another order, a shape
   * with an extent of 0 could pass that check and overflow here. */
  for (int axis = dataset->rank - 1; axis > 0; axis--) bytes *= dataset->shape[axis];
  return bytes;
}

int64_t gs_result_bytes(const gs_dataset *datasets, int count) {
  int64_t bytes = 0;
  for (int d = 0; d < count; d++) bytes += gs_batch_bytes(&datasets[d]);
  return bytes;
}

int64_t gs_block_batches(const gs_contents *contents, int64_t block) {
  return contents->firsts[block + 1] - contents->firsts[block];
}

uint64_t gs_checksum(const gs_dataset *datasets, int count, void *const *results, int64_t batches) {
  uint64_t hash = 0;
  for (int d = 0; d < count; d++)
    hash = XXH3_64bits_withSeed(results[d], (size_t)(batches * gs_batch_bytes(&datasets[d])), hash);
  return hash;
}

static uint64_t hash_string(const char *text, uint64_t seed) {
  return text ? XXH3_64bits_withSeed(text, strlen(text), seed) : seed;
}

uint64_t gs_record_checksum(const gs_record *record, uint64_t seed) {
  uint64_t hash = seed;
  for (int f = 0; f < GS_RECORD_FIELDS; f++)
    hash = hash_string(*(char *const *)((const char *)record + gs_record_fields[f].offset), hash);
  for (int a = 0; a < record->argument_count; a++) hash = hash_string(record->arguments[a], hash);
  return hash;
}

uint64_t gs_contents_checksum(const gs_contents *contents) {
  uint64_t hash = XXH3_64bits(contents->firsts, (size_t)(contents->blocks + 1) * sizeof(int64_t));
  hash = gs_record_checksum(&contents->record, hash);
  for (int d = 0; d < contents->dataset_count; d++)
    hash = hash_string(contents->datasets[d].name, hash);
  return hash;
}

int64_t gs_mark_bytes(int format) { return format == 1 ? sizeof(gs_mark_1) : sizeof(gs_mark); }

/* A seal is odd, so that a blank row is never valid. */
static uint64_t seal_of(const void *row, int64_t block, int format) {
  size_t sealed = (size_t)gs_mark_bytes(format) - sizeof(uint64_t);
  return XXH3_64bits_withSeed(row, sealed, (uint64_t)block) | 1U;
}

void gs_mark_encode(const gs_mark *mark, int64_t block, int format, void *row) {
  if (format == 1) {
    gs_mark_1 *old = memcpy(row, mark, offsetof(gs_mark_1, device));
    old->device = mark->device;
    old->seal = seal_of(row, block, format);
  } else {
    gs_mark *stored = memcpy(row, mark, sizeof *mark);
    stored->seal = seal_of(row, block, format);
  }
}

gs_mark gs_mark_decode(const void *row, int64_t block, int format) {
  gs_mark mark = {0};
  if (format == 1) {
    const gs_mark_1 *old = row;
    memcpy(&mark, old, offsetof(gs_mark_1, device));
    mark.device = old->device;
    mark.seal = old->seal;
  } else {
    mark = *(const gs_mark *)row;
  }
  return mark.seal == seal_of(row, block, format) ? mark : (gs_mark){0};
}

void gs_warnings_add(gs_warnings *sum, const gs_warnings *more) {
  sum->overflows += more->overflows;
  sum->undefined_means += more->undefined_means;
  sum->failed += more->failed;
  sum->nonfinite += more->nonfinite;
}
