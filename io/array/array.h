/* A numeric array in any file format. To use one: open it (as with gs_hdf5_open_array), say which
 * of its axes are rows and columns (gs_array_view), call gs_array_prepare, and then read rows with
 * the functions of read.h and indices.h. */
#pragma once

#include "io/array/chunk_cache.h"
#include "io/array/encoding.h"
#include "io/array/name.h"
#include "io/array/origin.h"
#include "io/array/reader.h"

/* The directions of a view. A matrix has rows and columns. In a stack of pages each page is one
 * row, which consists of the page's lines (its rows as stored) end to end, and GS_COLUMNS runs
 * along a line. */
enum { GS_ROWS, GS_LINES, GS_COLUMNS, GS_DIRECTIONS };

/* A summary of an array, for reports, the output's record and the memory budget. Its text is
 * escaped for display. */
typedef struct gs_array_info {
  const char *file, *dataset;
  const char *type; /* as stored: "f32", "u8", "bool" */
  int axes;         /* of `shape` */
  const int64_t *shape;
  int64_t compressed_rows; /* the rows of a compressed chunk; 0 if uncompressed */
  int64_t cache_bytes;     /* the size of its chunk cache in memory */
} gs_array_info;

/* Whether an array that may hold R's NA has been found to, and how that was read. */
typedef enum gs_na_state {
  GS_NA_NOT_MET,
  GS_NA_AS_NUMBER,
  GS_NA_AS_PADDING,
  GS_NA_NOTED
} gs_na_state;

typedef struct gs_array {
  /* Set by the format that opens it. */
  gs_array_name name;
  gs_origin origin;
  bool is_from_r;            /* R counts from 1 and stores by columns, but its packages may not */
  const char *index_base_by; /* the attribute that says what indices count from, or null */
  long double index_base;    /* what that says */
  gs_encoding encoding;
  gs_shape shape;
  const gs_array_reader *reader;
  void *reader_state;

  /* Set by gs_array_view. */
  int64_t rows, columns;
  int64_t line;            /* the columns in each line */
  int axis[GS_DIRECTIONS]; /* the stored axis of each direction; -1 for none */

  /* Set by gs_array_prepare. */
  gs_file_set *files;
  gs_storage storage;
  gs_array_info info;
  bool has_tall_chunks;  /* the compressed chunks that one row crosses do not fit in memory */
  gs_chunk_cache *cache; /* null unless the array is read by read_chunk */
  int64_t region_values; /* the most values that are read at a time */
  void *scratch;         /* holds region_values stored values for each thread that may read */
  _Atomic gs_na_state *na_state; /* null unless the encoding may hold NA; reads update it */

  int64_t spilled_bytes; /* the most that gs_array_will_read_twice puts in a temporary file */
} gs_array;

static inline bool gs_array_is_open(const gs_array *array) { return array->reader; }

/* Views the array as [rows, columns]. Returns false unless that is its shape, apart from axes of
 * length 1, or both are empty. */
bool gs_array_view(gs_array *array, int64_t rows, int64_t columns);

/* The same for a stack of `pages` matrices, each with `lines` rows of `line` values. */
bool gs_array_view_pages(gs_array *array, int64_t pages, int64_t lines, int64_t line);

/* Checks that the values were written, and sets up the reading. Call it once the array has a
 * view. */
gsyrk_status gs_array_prepare(gs_array *array, gs_file_set *files, gs_error *error);

/* The extent of a chunk in a direction of the view; 1 without chunks. */
int64_t gs_array_chunk_extent(const gs_array *array, int direction);

/* Turns a box along the view's directions into one along the stored axes. */
gs_box gs_array_stored_box(const gs_array *array, gs_box in_view);

/* How many rows of `row_bytes` to read at a time: near `bytes`, at least one, and whole chunks
 * where that is possible. */
int64_t gs_array_rows_per_read(const gs_array *array, int64_t row_bytes, int64_t bytes);

/* Says that the array is about to be read twice. If it is slow to decode, it is then kept in a
 * temporary file, provided that this leaves `reserved_bytes` of the disk free. */
void gs_array_will_read_twice(gs_array *array, int64_t reserved_bytes);

/* Records that a read has met what may be R's NA. It is thread-safe. */
void gs_array_met_na(const gs_array *array, gs_na_state read_as);

/* Frees the decoded chunks, when the array will not be read again soon. */
void gs_array_free_chunks(const gs_array *array);

/* Forgets all values that were read, so that the next read comes from the file. */
void gs_array_drop_cache(const gs_array *array);

/* Closes an array that is open, or one that failed to open, or a zeroed one. */
void gs_array_close(gs_array *array);
