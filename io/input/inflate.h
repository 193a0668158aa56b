/* A faster way to read gzip chunks. A job reads its lists twice, to check them and to use them;
 * with libdeflate the two passes cost less than one through HDF5's zlib, and need memory for one
 * band. */
#pragma once

#include <stdbool.h>

#include "io/h5.h"

typedef struct gs_array gs_array;
typedef struct gs_tile gs_tile;
typedef struct gs_inflater gs_inflater;

/* Null unless the filters are gzip, or shuffle then gzip, and the values need no conversion. */
gs_inflater *gs_inflater_create(const gs_array *array, int64_t chunk_bytes);

/* Both take null. The first only frees the band, until it is needed again. */
void gs_inflater_rest(gs_inflater *inflater);
void gs_inflater_destroy(gs_inflater *inflater);

/* False leaves the tile to HDF5, which knows about unwritten and unfiltered chunks, and says what
 * is wrong with a damaged one. */
bool gs_inflate_tile(const gs_array *array, const gs_tile *tile, void *values);

/* Whether it failed at a chunk that inflates to the wrong size. HDF5 must not be given that one: it
 * would read past its buffer. Takes null. */
bool gs_inflater_met_misfit(const gs_inflater *inflater);
