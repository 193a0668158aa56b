/* A numeric dataset, whoever saved it: opened, seen as a matrix, made ready, then read by rows. */
#pragma once

#include "io/input/element.h"
#include "io/input/inflate.h"
#include "io/input/place.h"
#include "io/input/shape.h"
#include "io/input/storage.h"

typedef enum gs_origin { GS_PLAIN, GS_MATLAB, GS_JULIA } gs_origin;

enum { GS_ROWS, GS_COLUMNS };

typedef struct gs_array {
  gs_place place;
  hid_t dataset;
  gs_origin origin;
  gs_element element;
  gs_shape shape;
  gs_array_identity identity;

  int64_t rows, columns; /* of the view */
  int axis[2];           /* the stored axis of the rows and of the columns; -1 for none */

  gs_storage storage;
  bool band_too_large;   /* a row of compressed chunks does not fit the cache */
  gs_inflater *inflater; /* optional */
  int64_t tile_values;
  void *scratch; /* for one tile */
} gs_array;

/* Takes over the place, and reads type and shape. Close the array even after a failure. */
gsyrk_status gs_array_open(gs_array *array, const gs_place *place, gs_file_set *files,
                           const gs_wanted *wanted, gs_error *error);

/* Takes a zeroed array too. */
void gs_array_close(gs_array *array);

static inline bool gs_array_is_open(const gs_array *array) { return array->place.file > 0; }

/* Sees the array as [rows, columns], if that is its shape apart from axes of length 1, or if both
 * are empty. */
bool gs_array_view(gs_array *array, int64_t rows, int64_t columns);

/* Checks that the values are there, and sets up the reading. To spare a second pass the
 * decompression, up to `keep` bytes of chunks stay in memory. */
gsyrk_status gs_array_prepare(gs_array *array, gs_file_set *files, int64_t keep, gs_error *error);

/* The extent of a chunk along GS_ROWS or GS_COLUMNS; 1 without chunks. */
int64_t gs_array_chunk(const gs_array *array, int direction);

/* Puts a number for the rows and one for the columns on their stored axes. */
void gs_array_to_axes(const gs_array *array, int64_t for_rows, int64_t for_columns, hsize_t *axes);
