/* Gives an array its view as rows, and chooses the sizes of its chunk cache and of its reads. */
#include "io/array/array.h"

#include <stdlib.h>

#include "io/array/message.h"
#include "io/array/threads.h"
#include "kernels/problem.h"

/* Unwritten values take no space, so without a limit a tiny file could take hours to read. */
#define MAX_UNWRITTEN_VALUES 0x1p36

enum {
  SMALL_REGION_BYTES = 256 << 10, /* stays in the processor's cache until it is converted */
  LARGE_REGION_BYTES = 4 << 20,   /* where each call of the reader has a high fixed cost */
  MAX_CHUNKS_IN_REGION = 1024,    /* HDF5 allocates kilobytes for each chunk of a read */
  TRANSPOSED_RUN_BYTES = 8 << 10,
  MAX_TRANSPOSED_RUNS = 2048, /* in a region */
  MAX_TRANSPOSED_READ_BYTES = 64 << 20,
  MAX_CACHED_CHUNKS = 1 << 16,
  MAX_CACHED_BYTES = 128 << 20,
  MAX_BYTES_PER_READ = 256 << 20
};

bool gs_array_view(gs_array *array, int64_t rows, int64_t columns) {
  return gs_array_view_pages(array, rows, 1, columns);
}

bool gs_array_view_pages(gs_array *array, int64_t pages, int64_t lines, int64_t line) {
  const gs_shape *shape = &array->shape;
  const int64_t wanted[] = {[GS_ROWS] = pages, [GS_LINES] = lines, [GS_COLUMNS] = line};
  array->rows = pages;
  array->columns = lines * line;
  array->line = line;
  array->axis[GS_ROWS] = array->axis[GS_LINES] = array->axis[GS_COLUMNS] = -1;
  if (pages == 0 || array->columns == 0) return shape->values == 0;
  int axis = 0;
  for (int direction = GS_ROWS; direction <= GS_COLUMNS; direction++) {
    if (wanted[direction] == 1) continue;
    while (axis < shape->axes && shape->extent[axis] == 1) axis++;
    if (axis == shape->axes || shape->extent[axis] != wanted[direction]) return false;
    array->axis[direction] = axis++;
  }
  return shape->values == pages * array->columns;
}

gs_box gs_array_stored_box(const gs_array *array, gs_box in_view) {
  gs_box box = {.count = {1, 1, 1}};
  for (int direction = 0; direction < GS_DIRECTIONS; direction++) {
    int axis = array->axis[direction];
    if (axis < 0) continue;
    box.start[axis] = in_view.start[direction];
    box.count[axis] = in_view.count[direction];
  }
  return box;
}

int64_t gs_array_chunk_extent(const gs_array *array, int direction) {
  int axis = array->axis[direction];
  return axis < 0 ? 1 : gs_max(array->storage.chunk[axis], 1);
}

static int64_t chunks_in_line(const gs_array *array) {
  return gs_ceil_div(array->line, gs_array_chunk_extent(array, GS_COLUMNS));
}

static int64_t chunks_in_row(const gs_array *array) {
  return gs_ceil_div(array->columns / array->line, gs_array_chunk_extent(array, GS_LINES)) *
         chunks_in_line(array);
}

/* Whether this many chunks fit the cache's limits. A single chunk is cached whatever its size. */
static bool chunks_fit(const gs_array *array, int64_t chunks) {
  return chunks == 1 ||
         chunks <= gs_min(MAX_CACHED_BYTES / array->storage.chunk_bytes, MAX_CACHED_CHUNKS);
}

static gs_chunk_cache *create_cache(const gs_array *array, int64_t rows, int64_t lines,
                                    int64_t columns, int64_t slots) {
  gs_box chunk = gs_array_stored_box(array, (gs_box){.count = {rows, lines, columns}});
  return gs_chunk_cache_create(array->reader, array->reader_state, &array->shape, chunk.count,
                               gs_stored_size(array->encoding.stored), slots);
}

/* Reading by rows decodes each chunk once only if all chunks that a row crosses are cached. */
static gsyrk_status set_up_cache(gs_array *array, gs_error *error) {
  const gs_storage *storage = &array->storage;
  int64_t in_row = chunks_in_row(array), in_line = chunks_in_line(array);
  if (!storage->compressed && in_line > MAX_CACHED_BYTES / storage->chunk_bytes) return GSYRK_OK;
  int64_t slots = chunks_fit(array, in_row) ? in_row : chunks_fit(array, in_line) ? in_line : 1;
  int64_t rows = gs_array_chunk_extent(array, GS_ROWS);
  array->has_tall_chunks = storage->compressed && slots < in_row && rows > 1;
  array->info.cache_bytes = slots * storage->chunk_bytes;
  if (storage->compressed) array->info.compressed_rows = rows;
  /* The reader's own cache is used for uncompressed chunks, and for a virtual dataset, whose
   * sources have no common grid of chunks. */
  if (!storage->compressed || storage->virtual_sources)
    return array->reader->set_cache(array->reader_state, slots, array->info.cache_bytes, error);
  array->cache = create_cache(array, rows, gs_array_chunk_extent(array, GS_LINES),
                              gs_array_chunk_extent(array, GS_COLUMNS), slots);
  if (!array->cache) return GS_OUT_OF_MEMORY(error);
  if (array->has_tall_chunks) gs_chunk_cache_spill_recent(array->cache, in_row);
  return GSYRK_OK;
}

static int64_t region_bytes(const gs_array *array) {
  const gs_storage *storage = &array->storage;
  bool chunked = storage->chunk[0] > 0;
  int64_t bytes = storage->virtual_sources || (chunked && !array->cache) ? LARGE_REGION_BYTES
                                                                         : SMALL_REGION_BYTES;
  if (storage->transposed && !array->cache)
    bytes = gs_max(bytes, gs_min(array->columns, MAX_TRANSPOSED_RUNS) * TRANSPOSED_RUN_BYTES);
  return chunked ? gs_min(bytes, MAX_CHUNKS_IN_REGION * storage->chunk_bytes) : bytes;
}

gsyrk_status gs_array_prepare(gs_array *array, gs_file_set *files, gs_error *error) {
  const gs_encoding *encoding = &array->encoding;
  array->info =
      (gs_array_info){.file = array->name.shown_file.text,
                      .dataset = array->name.shown_path.text,
                      .type = encoding->boolean ? "bool" : gs_stored_name(encoding->stored),
                      .axes = array->shape.axes,
                      .shape = array->shape.extent};
  array->files = files;
  GS_TRY(array->reader->prepare(array->reader_state, files, &array->storage, error));
  if (array->shape.values == 0) return GSYRK_OK;
  if (array->storage.written && array->storage.gap_values > MAX_UNWRITTEN_VALUES)
    return GS_REFUSE(error, array->name.label,
                     "claims the shape %s, but more than 2^36 of those values were never written; "
                     "write them, or resize it",
                     gs_shape_text(&array->shape).text);
  if (encoding->missing.may_hold_na) {
    array->na_state = calloc(1, sizeof *array->na_state);
    if (!array->na_state) return GS_OUT_OF_MEMORY(error);
  }
  if (array->storage.chunk[0]) GS_TRY(set_up_cache(array, error));
  int64_t size = gs_stored_size(encoding->stored);
  /* A small region would hold only a column or two of tall chunks, and so runs of that length. */
  bool is_tall = array->has_tall_chunks && array->cache;
  array->region_values = (is_tall ? LARGE_REGION_BYTES : region_bytes(array)) / size;
  int64_t threads = array->storage.is_thread_safe ? GS_MAX_READ_THREADS : 1;
  array->scratch = malloc((size_t)(threads * array->region_values * size));
  return array->scratch ? GSYRK_OK : GS_OUT_OF_MEMORY(error);
}

int64_t gs_array_rows_per_read(const gs_array *array, int64_t row_bytes, int64_t bytes) {
  row_bytes = gs_max(row_bytes, 1);
  int64_t rows = bytes / row_bytes, chunk = gs_array_chunk_extent(array, GS_ROWS);
  /* Each thread's rows lie in short runs, one for each column, and each run takes a system call. */
  if (array->storage.transposed && array->storage.is_thread_safe && array->shape.axes == 2) {
    int64_t run = TRANSPOSED_RUN_BYTES / gs_stored_size(array->encoding.stored);
    rows = gs_max(rows, gs_min(run * GS_MAX_READ_THREADS, MAX_TRANSPOSED_READ_BYTES / row_bytes));
  }
  if (rows >= chunk) return rows / chunk * chunk;
  /* Chunks that do not fit the cache may be decoded again for each read, so make fewer reads. */
  if (array->has_tall_chunks) rows = gs_min(chunk, gs_max(rows, MAX_BYTES_PER_READ / row_bytes));
  return gs_max(rows, 1);
}

void gs_array_will_read_twice(gs_array *array, int64_t reserved_bytes) {
  if (!array->storage.compressed || array->storage.decodes_fast || array->shape.values == 0) return;
  /* A virtual dataset has no chunks of its own, so groups of rows take their place. */
  if (!array->cache && !array->has_tall_chunks) {
    int64_t columns = gs_min(array->line, array->region_values);
    array->cache =
        create_cache(array, gs_min(array->region_values / columns, array->rows), 1, columns, 1);
  }
  if (!array->cache) return;
  gs_chunk_cache_spill_all(array->cache, reserved_bytes);
  array->spilled_bytes = array->shape.values * gs_stored_size(array->encoding.stored);
}

void gs_array_met_na(const gs_array *array, gs_na_state read_as) {
  if (*array->na_state == GS_NA_NOT_MET) *array->na_state = read_as;
}

void gs_array_free_chunks(const gs_array *array) { gs_chunk_cache_clear(array->cache); }

void gs_array_drop_cache(const gs_array *array) {
  gs_chunk_cache_clear(array->cache);
  if (gs_array_is_open(array)) array->reader->refresh(array->reader_state);
}

void gs_array_close(gs_array *array) {
  free(array->scratch);
  free((void *)array->na_state);
  gs_chunk_cache_destroy(array->cache);
  if (gs_array_is_open(array)) array->reader->close(array->reader_state);
}
