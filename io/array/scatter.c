/* Moves values to their places. In memory that is one scatter. In a file it is a bucket sort, in
 * which a bucket is a range of places that fits in memory: entries are appended to their bucket's
 * part of the file together with their places, and at the end each bucket is put in order. */
#include "io/array/scatter.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "io/array/specialise.h"
#include "io/array/spill.h"
#include "kernels/problem.h"

enum {
  STEP_IN_MEMORY = 1 << 15,    /* a step's entries stay in the processor's cache */
  STEP_IN_FILE = 1 << 20,      /* long enough to give each bucket kilobytes to write */
  MIN_BUCKET_LENGTH = 1 << 17, /* a bucket that the processor's cache holds is sorted fastest */
  WANTED_BUCKETS = 1024, /* beyond about this many, buckets grow as far as the memory allows */
  WIDEST_VALUE = 8,
  BYTES_PER_ENTRY = 64 /* of the buffers here and the caller's, which hold a bucket or a step */
};

struct gs_scatter {
  gs_scatter_shape shape;
  /* Where each array begins, in the memory or in the file. The file also has one for the places. */
  int64_t start[GS_MAX_SCATTERED + 1];
  char *memory; /* null if the arrays are in the file */

  int file;
  int bucket_bits; /* a place's bucket is place >> bucket_bits */
  int64_t buckets, step;
  int64_t *filled;   /* for each bucket, the entries that it has */
  int64_t *run_ends; /* for each bucket, where its entries end when a step is sorted by bucket */
  uint32_t *places;  /* these three buffers each hold a bucket or a step */
  char *unsorted, *sorted;
};

int64_t gs_scatter_entry_bytes(const gs_scatter_shape *shape) {
  int64_t bytes = 0;
  for (int a = 0; a < shape->arrays; a++) bytes += shape->value_bytes[a];
  return bytes;
}

/* Each array has one place more than its length, which takes the entries that are dropped. */
static gs_scatter *create(const gs_scatter_shape *shape) {
  gs_scatter *s = malloc(sizeof *s);
  if (!s) return NULL;
  *s = (gs_scatter){.shape = *shape, .file = -1, .step = STEP_IN_MEMORY};
  for (int a = 0; a < shape->arrays; a++)
    s->start[a + 1] = s->start[a] + (shape->length + 1) * shape->value_bytes[a];
  return s;
}

gs_scatter *gs_scatter_in_memory(const gs_scatter_shape *shape) {
  gs_scatter *s = create(shape);
  if (s) s->memory = malloc((size_t)gs_max(s->start[shape->arrays], 1));
  if (s && s->memory) return s;
  gs_scatter_free(s);
  return NULL;
}

static int64_t bucket_length(const gs_scatter *s) { return INT64_C(1) << s->bucket_bits; }

static void free_buffers(gs_scatter *s) {
  free(s->filled);
  free(s->run_ends);
  free(s->places);
  free(s->unsorted);
  free(s->sorted);
  s->filled = s->run_ends = NULL;
  s->places = NULL;
  s->unsorted = s->sorted = NULL;
}

static int choose_bucket_bits(int64_t length, int64_t most) {
  int64_t wanted = gs_min(gs_max(length / WANTED_BUCKETS, MIN_BUCKET_LENGTH), most);
  return 63 - __builtin_clzll((uint64_t)wanted);
}

gs_scatter *gs_scatter_in_file(const gs_scatter_shape *shape, int64_t memory_bytes,
                               int64_t reserved_bytes) {
  gs_scatter *s = create(shape);
  if (!s) return NULL;
  int64_t most = gs_max(memory_bytes / BYTES_PER_ENTRY, 1);
  s->bucket_bits = choose_bucket_bits(shape->length, most);
  s->step = gs_min(most, STEP_IN_FILE);
  size_t buffered = (size_t)gs_max(s->step, bucket_length(s));
  s->buckets = gs_ceil_div(shape->length, bucket_length(s));
  s->file = gs_temporary_file(
      (double)shape->length * (double)(gs_scatter_entry_bytes(shape) + (int64_t)sizeof *s->places),
      reserved_bytes);
  s->filled = calloc((size_t)s->buckets + 1, sizeof *s->filled);
  s->run_ends = calloc((size_t)s->buckets + 1, sizeof *s->run_ends);
  s->places = calloc(buffered, sizeof *s->places);
  s->unsorted = calloc(buffered, WIDEST_VALUE);
  s->sorted = calloc(buffered, WIDEST_VALUE);
  if (s->file >= 0 && s->filled && s->run_ends && s->places && s->unsorted && s->sorted) return s;
  gs_scatter_free(s);
  return NULL;
}

int64_t gs_scatter_step(const gs_scatter *s) { return s->step; }

/* These two are for the places of a whole array, and for those within a bucket. */
static inline void scatter_wide(char *restrict to, const int64_t *places, const char *restrict from,
                                int64_t count, int64_t size) {
  for (int64_t e = 0; e < count; e++) memcpy(to + places[e] * size, from + e * size, (size_t)size);
}

static inline void scatter_narrow(char *restrict to, const uint32_t *places,
                                  const char *restrict from, int64_t count, int64_t size) {
  for (int64_t e = 0; e < count; e++) memcpy(to + places[e] * size, from + e * size, (size_t)size);
}

/* In the file, the array after the last holds the places. */
static int64_t value_bytes(const gs_scatter *s, int array) {
  return array < s->shape.arrays ? s->shape.value_bytes[array] : (int64_t)sizeof *s->places;
}

static bool write_values(const gs_scatter *s, int array, int64_t first, int64_t count,
                         const void *values) {
  int64_t size = value_bytes(s, array);
  return count == 0 || pwrite(s->file, values, (size_t)(count * size),
                              s->start[array] + first * size) == count * size;
}

bool gs_scatter_read(const gs_scatter *s, int array, int64_t first, int64_t count, void *values) {
  int64_t size = value_bytes(s, array), start = s->start[array] + first * size;
  if (!s->memory) return pread(s->file, values, (size_t)(count * size), start) == count * size;
  memcpy(values, s->memory + start, (size_t)(count * size));
  return true;
}

/* The entries that are dropped go to a bucket after the last. */
static int64_t bucket_of(const gs_scatter *s, int64_t place) {
  return place == s->shape.length ? s->buckets : place >> s->bucket_bits;
}

/* A counting sort of a step by bucket. It leaves each entry's new position in `places`, and the
 * places within the buckets, in the new order, in s->places. */
static void sort_by_bucket(gs_scatter *s, int64_t *places, int64_t count) {
  memset(s->run_ends, 0, (size_t)(s->buckets + 1) * sizeof *s->run_ends);
  for (int64_t e = 0; e < count; e++) s->run_ends[bucket_of(s, places[e])]++;
  for (int64_t b = 0, start = 0; b <= s->buckets; b++) {
    int64_t length = s->run_ends[b];
    s->run_ends[b] = start;
    start += length;
  }
  for (int64_t e = 0; e < count; e++) {
    int64_t position = s->run_ends[bucket_of(s, places[e])]++;
    s->places[position] = (uint32_t)(places[e] & (bucket_length(s) - 1));
    places[e] = position;
  }
}

static int64_t run_start(const gs_scatter *s, int64_t bucket) {
  return bucket ? s->run_ends[bucket - 1] : 0;
}

static bool append_runs(const gs_scatter *s, int array, const void *values) {
  for (int64_t b = 0; b < s->buckets; b++)
    if (!write_values(s, array, b * bucket_length(s) + s->filled[b],
                      s->run_ends[b] - run_start(s, b),
                      (const char *)values + run_start(s, b) * value_bytes(s, array)))
      return false;
  return true;
}

bool gs_scatter_put(gs_scatter *s, int64_t *places, void *const *values, int64_t count) {
  if (!s->memory) sort_by_bucket(s, places, count);
  for (int a = 0; a < s->shape.arrays; a++) {
    GS_WITH_CONSTANT(scatter_wide, s->shape.value_bytes[a],
                     s->memory ? s->memory + s->start[a] : s->sorted, places, values[a], count)
    if (!s->memory && !append_runs(s, a, s->sorted)) return false;
  }
  if (s->memory) return true;
  if (!append_runs(s, s->shape.arrays, s->places)) return false;
  for (int64_t b = 0; b < s->buckets; b++) s->filled[b] += s->run_ends[b] - run_start(s, b);
  return true;
}

bool gs_scatter_finish(gs_scatter *s) {
  for (int64_t b = 0; b < s->buckets; b++) {
    int64_t first = b * bucket_length(s), count = s->filled[b];
    if (!gs_scatter_read(s, s->shape.arrays, first, count, s->places)) return false;
    for (int a = 0; a < s->shape.arrays; a++) {
      if (!gs_scatter_read(s, a, first, count, s->unsorted)) return false;
      GS_WITH_CONSTANT(scatter_narrow, s->shape.value_bytes[a], s->sorted, s->places, s->unsorted,
                       count)
      if (!write_values(s, a, first, count, s->sorted)) return false;
    }
  }
  free_buffers(s);
  return true;
}

void gs_scatter_free(gs_scatter *s) {
  if (!s) return;
  free_buffers(s);
  if (s->file >= 0) close(s->file);
  free(s->memory);
  free(s);
}
