#include "io/input/inflate.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

#include "io/input/tiles.h"
#include "kernels/problem.h"

enum { BEST_DEFLATE_RATIO = 1032 };

struct gs_inflater {
  struct libdeflate_decompressor *decompressor;
  bool shuffled, misfit;
  int64_t size;                 /* of a value */
  int64_t rows, lines, columns; /* of a chunk */
  int64_t chunk_bytes, across, along_line;
  char *chunks;   /* one for each place across the array */
  int64_t held[]; /* for each place, 1 + the band that its chunk is from; 0 for none */
};

static bool has_our_filters(hid_t dataset, bool *shuffled) {
  hid_t creation = H5Dget_create_plist(dataset);
  int count = H5Pget_nfilters(creation);
  *shuffled = count == 2 &&
              H5Pget_filter2(creation, 0, NULL, NULL, NULL, 0, NULL, NULL) == H5Z_FILTER_SHUFFLE;
  bool ours = count == 1 + *shuffled && H5Pget_filter2(creation, *shuffled, NULL, NULL, NULL, 0,
                                                       NULL, NULL) == H5Z_FILTER_DEFLATE;
  H5Pclose(creation);
  return ours;
}

static bool is_stored_as_in_memory(const gs_array *array) {
  hid_t type = H5Dget_type(array->dataset);
  bool same = H5Tequal(type, array->element.memory_type) > 0;
  H5Tclose(type);
  return same;
}

gs_inflater *gs_inflater_create(const gs_array *array, int64_t chunk_bytes) {
  gs_inflater plan = {.size = gs_stored_size(array->element.stored),
                      .rows = gs_array_chunk(array, GS_ROWS),
                      .lines = gs_array_chunk(array, GS_LINES),
                      .columns = gs_array_chunk(array, GS_COLUMNS)};
  if (!has_our_filters(array->dataset, &plan.shuffled) || !is_stored_as_in_memory(array))
    return NULL;
  plan.chunk_bytes = plan.rows * plan.lines * plan.columns * plan.size;
  if (plan.chunk_bytes != chunk_bytes) return NULL; /* it is deeper than the array on some axis */
  plan.across = gs_array_row_chunks(array);
  plan.along_line = gs_array_line_chunks(array);
  gs_inflater *inflater = calloc(1, sizeof plan + (size_t)plan.across * sizeof *plan.held);
  if (inflater) *inflater = plan;
  return inflater;
}

void gs_inflater_rest(gs_inflater *inflater) {
  if (!inflater) return;
  free(inflater->chunks);
  inflater->chunks = NULL;
  memset(inflater->held, 0, (size_t)inflater->across * sizeof *inflater->held);
}

void gs_inflater_destroy(gs_inflater *inflater) {
  gs_inflater_rest(inflater);
  if (inflater) libdeflate_free_decompressor(inflater->decompressor);
  free(inflater);
}

/* Calls an inline function with its last argument a constant where it is a small power of two. */
#define WITH_CONSTANT(function, size, ...)                                                         \
  switch (size) {                                                                                  \
  case 2: function(__VA_ARGS__, 2); break;                                                         \
  case 4: function(__VA_ARGS__, 4); break;                                                         \
  case 8: function(__VA_ARGS__, 8); break;                                                         \
  case 16: function(__VA_ARGS__, 16); break;                                                       \
  default: function(__VA_ARGS__, size); break;                                                     \
  }

static inline void unshuffle(char *restrict values, const char *restrict planes, int64_t count,
                             int64_t size) {
  for (int64_t at = 0; at < count; at++)
    for (int64_t byte = 0; byte < size; byte++)
      values[at * size + byte] = planes[byte * count + at];
}

static inline void copy_rows(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                             int64_t rows, int64_t bytes) {
  for (int64_t row = 0; row < rows; row++)
    memcpy(to + row * to_stride, from + row * from_stride, (size_t)bytes);
}

/* False also if the writer skipped a filter for this chunk. */
static bool read_stored(hid_t dataset, const hsize_t *corner, void *stored, size_t bytes) {
  uint32_t skipped = 0;
#if H5_VERSION_GE(2, 0, 0)
  return H5Dread_chunk2(dataset, H5P_DEFAULT, corner, &skipped, stored, &bytes) >= 0 && !skipped;
#else
  (void)bytes;
  return H5Dread_chunk(dataset, H5P_DEFAULT, corner, &skipped, stored) >= 0 && !skipped;
#endif
}

static bool decode(gs_inflater *in, hid_t dataset, const hsize_t *corner, int64_t place) {
  hsize_t bytes = 0;
  if (H5Dget_chunk_storage_size(dataset, corner, &bytes) < 0 || bytes == 0 || bytes > UINT32_MAX)
    return false;
  in->misfit = (int64_t)bytes * BEST_DEFLATE_RATIO < in->chunk_bytes;
  if (in->misfit) return false;
  if (!in->chunks) in->chunks = malloc((size_t)(in->across * in->chunk_bytes));
  if (!in->chunks) return false;
  char *chunk = in->chunks + place * in->chunk_bytes;
  char *stored = malloc(bytes + (size_t)(in->shuffled ? in->chunk_bytes : 0));
  if (!stored) return false;
  char *inflated = in->shuffled ? stored + bytes : chunk;
  enum libdeflate_result result = LIBDEFLATE_BAD_DATA;
  if (read_stored(dataset, corner, stored, bytes))
    result = libdeflate_zlib_decompress(in->decompressor, stored, bytes, inflated,
                                        (size_t)in->chunk_bytes, NULL);
  in->misfit = result == LIBDEFLATE_SHORT_OUTPUT || result == LIBDEFLATE_INSUFFICIENT_SPACE;
  bool decoded = result == LIBDEFLATE_SUCCESS;
  if (decoded && in->shuffled)
    WITH_CONSTANT(unshuffle, in->size, chunk, inflated, in->chunk_bytes / in->size)
  free(stored);
  return decoded;
}

/* Null if it cannot be decoded here. */
static const char *chunk_at(const gs_array *array, int64_t band, int64_t place) {
  gs_inflater *in = array->inflater;
  if (in->held[place] != band + 1) {
    hsize_t corner[GS_MAX_RANK] = {0};
    gs_array_to_axes(array, band * in->rows, place / in->along_line * in->lines,
                     place % in->along_line * in->columns, corner);
    in->held[place] = decode(in, array->dataset, corner, place) ? band + 1 : 0;
  }
  return in->held[place] ? in->chunks + place * in->chunk_bytes : NULL;
}

/* The values of a row that follow one another within a chunk. */
typedef struct run {
  int64_t place, start, length; /* `start` counts within the chunk's row */
} run;

static run run_from(const gs_array *array, int64_t column) {
  const gs_inflater *in = array->inflater;
  int64_t line = column / array->line, along = column % array->line;
  run found = {.place = line / in->lines * in->along_line + along / in->columns,
               .start = line % in->lines * in->columns + along % in->columns};
  found.length = in->columns == array->line
                     ? in->lines * in->columns - found.start
                     : gs_min(in->columns - along % in->columns, array->line - along);
  return found;
}

bool gs_inflater_met_misfit(const gs_inflater *inflater) { return inflater && inflater->misfit; }

bool gs_inflate_tile(const gs_array *array, const gs_tile *tile, void *values) {
  gs_inflater *in = array->inflater;
  if (!in->decompressor) in->decompressor = libdeflate_alloc_decompressor();
  if (!in->decompressor) return false;
  int64_t row_bytes = in->chunk_bytes / in->rows;
  for (int64_t j = 0, rows = 0; j < tile->rows; j += rows) {
    int64_t row = tile->row + j;
    rows = gs_min(tile->rows - j, in->rows - row % in->rows);
    for (int64_t k = 0, columns = 0; k < tile->columns; k += columns) {
      run next = run_from(array, tile->column + k);
      columns = gs_min(tile->columns - k, next.length);
      const char *from = chunk_at(array, row / in->rows, next.place);
      if (!from) return false;
      from += row % in->rows * row_bytes + next.start * in->size;
      char *to = (char *)values + (j * tile->columns + k) * in->size;
      WITH_CONSTANT(copy_rows, columns * in->size, to, tile->columns * in->size, from, row_bytes,
                    rows)
    }
  }
  return true;
}
