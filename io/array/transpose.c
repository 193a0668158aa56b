/* A gs_array_reader that wraps another, and transposes what that reads. It lies below the chunk
 * cache, which therefore sees an ordinary array with transposed chunks. */
#include "io/array/transpose.h"

#include <stdlib.h>

#include "io/array/message.h"
#include "io/array/transpose_matrix.h"
#include "kernels/problem.h"

enum {
  TILE_BYTES = 256 << 10, /* stays in the processor's cache until it is transposed */
  CACHE_LINE_BYTES = 64
};

typedef struct transposer {
  const gs_array_reader *reader; /* of the array as it is stored */
  void *state;
  int axes;
  int64_t value_bytes;
  gs_file_set *virtual_files; /* null unless the array is a virtual dataset */
} transposer;

/* A box of a stack of matrices as they are stored. A 2-D array is a stack of one. */
typedef struct stored_box {
  int64_t page, row, column, pages, rows, columns;
} stored_box;

static void swap_last_two(int64_t *extents, int axes) {
  int64_t last = extents[axes - 1];
  extents[axes - 1] = extents[axes - 2];
  extents[axes - 2] = last;
}

static stored_box stored_box_of(const transposer *t, const gs_box *box) {
  const int64_t *start = box->start, *count = box->count;
  if (t->axes == 2) return (stored_box){0, start[1], start[0], 1, count[1], count[0]};
  return (stored_box){start[0], start[2], start[1], count[0], count[2], count[1]};
}

static gs_box box_of(const transposer *t, stored_box b) {
  if (t->axes == 2) return (gs_box){{b.row, b.column, 0}, {b.rows, b.columns, 1}};
  return (gs_box){{b.page, b.row, b.column}, {b.pages, b.rows, b.columns}};
}

/* Transposes `tile`, whose values are at `from`, into its place among those of `whole`. */
static void place_tile(char *values, stored_box whole, const char *from, stored_box tile,
                       int64_t size) {
  for (int64_t page = 0; page < tile.pages; page++) {
    int64_t line = (tile.page + page - whole.page) * whole.columns + tile.column - whole.column;
    gs_transpose_matrix(values + (line * whole.rows + tile.row - whole.row) * size, whole.rows,
                        from + page * tile.rows * tile.columns * size, tile.rows, tile.columns,
                        size);
  }
}

/* The extents of the tiles in which a box is read. Their stored rows are as long as possible, since
 * each may take a system call. */
static stored_box tile_extents(stored_box whole, int64_t size) {
  int64_t values = TILE_BYTES / size;
  stored_box tile = {0};
  tile.columns = gs_min(whole.columns, values / gs_min(whole.rows, CACHE_LINE_BYTES / size));
  tile.rows = gs_min(whole.rows, values / tile.columns);
  tile.pages = gs_min(whole.pages, values / (tile.rows * tile.columns));
  return tile;
}

static gsyrk_status read_tiles(const transposer *t, stored_box whole, char *buffer, void *values,
                               gs_error *error) {
  stored_box most = tile_extents(whole, t->value_bytes), tile;
  int64_t end_page = whole.page + whole.pages, end_row = whole.row + whole.rows,
          end_column = whole.column + whole.columns;
  for (tile.page = whole.page; tile.page < end_page; tile.page += most.pages)
    for (tile.column = whole.column; tile.column < end_column; tile.column += most.columns)
      for (tile.row = whole.row; tile.row < end_row; tile.row += most.rows) {
        tile.pages = gs_min(most.pages, end_page - tile.page);
        tile.rows = gs_min(most.rows, end_row - tile.row);
        tile.columns = gs_min(most.columns, end_column - tile.column);
        gs_box box = box_of(t, tile);
        GS_TRY(t->reader->read(t->state, &box, buffer, error));
        place_tile(values, whole, buffer, tile, t->value_bytes);
      }
  return GSYRK_OK;
}

/* The caller has noted the rows of the transposed array, which are not those of the files. */
static void note_read(const transposer *t, stored_box whole) {
  gs_box box = box_of(t, whole);
  if (t->virtual_files)
    gs_file_set_note_read(t->virtual_files,
                          (gs_row_range){box.start[0], box.start[0] + box.count[0]});
}

static gsyrk_status read_box(void *state, const gs_box *box, void *values, gs_error *error) {
  const transposer *t = state;
  stored_box whole = stored_box_of(t, box);
  note_read(t, whole);
  char *buffer = malloc(TILE_BYTES);
  gsyrk_status status =
      buffer ? read_tiles(t, whole, buffer, values, error) : GS_OUT_OF_MEMORY(error);
  free(buffer);
  return status;
}

static gsyrk_status read_chunk(void *state, const gs_box *box, void *values, gs_error *error) {
  const transposer *t = state;
  stored_box whole = stored_box_of(t, box);
  gs_box chunk = box_of(t, whole);
  note_read(t, whole);
  char *buffer = malloc((size_t)(whole.pages * whole.rows * whole.columns * t->value_bytes));
  if (!buffer) return GS_OUT_OF_MEMORY(error);
  gsyrk_status status = t->reader->read_chunk(t->state, &chunk, buffer, error);
  if (status == GSYRK_OK) place_tile(values, whole, buffer, whole, t->value_bytes);
  free(buffer);
  return status;
}

static gsyrk_status prepare(void *state, gs_file_set *files, gs_storage *storage, gs_error *error) {
  transposer *t = state;
  GS_TRY(t->reader->prepare(t->state, files, storage, error));
  swap_last_two(storage->chunk, t->axes);
  storage->transposed = true;
  if (storage->virtual_sources) t->virtual_files = files;
  return GSYRK_OK;
}

static gsyrk_status set_cache(void *state, int64_t chunks, int64_t bytes, gs_error *error) {
  const transposer *t = state;
  return t->reader->set_cache(t->state, chunks, bytes, error);
}

static void free_buffers(void *state) {
  const transposer *t = state;
  t->reader->free_buffers(t->state);
}

static void refresh(void *state) {
  const transposer *t = state;
  t->reader->refresh(t->state);
}

static void close_array(void *state) {
  transposer *t = state;
  t->reader->close(t->state);
  free(t);
}

static const gs_array_reader reader = {.prepare = prepare,
                                       .set_cache = set_cache,
                                       .read = read_box,
                                       .read_chunk = read_chunk,
                                       .free_buffers = free_buffers,
                                       .refresh = refresh,
                                       .close = close_array};

gsyrk_status gs_array_transpose(gs_array *array, gs_error *error) {
  if (array->shape.axes < 2) return GSYRK_OK;
  transposer *t = malloc(sizeof *t);
  if (!t) return GS_OUT_OF_MEMORY(error);
  *t = (transposer){.reader = array->reader,
                    .state = array->reader_state,
                    .axes = array->shape.axes,
                    .value_bytes = gs_stored_size(array->encoding.stored)};
  array->reader = &reader;
  array->reader_state = t;
  swap_last_two(array->shape.extent, t->axes);
  return GSYRK_OK;
}
