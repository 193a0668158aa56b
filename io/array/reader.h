/* What a file format implements so that its arrays can be read.
 *
 * A format opens an array by filling in the first fields of a gs_array: its name, encoding, shape
 * and reader. A reader delivers values in the stored type and this machine's byte order. It
 * converts nothing, and knows nothing of rows, batches or options. Of the gs_array it may keep a
 * pointer only to the name, since the rest changes when the array is transposed or regrouped. */
#pragma once

#include "io/array/file_set.h"
#include "io/array/shape.h"

/* A rectangular part of an array, along its stored axes. Past the last axis, start is 0 and count
 * is 1. */
typedef struct gs_box {
  int64_t start[GS_MAX_AXES], count[GS_MAX_AXES];
} gs_box;

/* How the values lie in the file. */
typedef struct gs_storage {
  bool written;         /* at least in part */
  bool has_gaps;        /* parts that were never written, and read as the fill value */
  double gap_values;    /* about how many values those hold */
  bool allocated_early; /* the file had space for all values before any was written */
  char fill[8];         /* the stored value that unwritten parts read as */

  bool loses_missing_values; /* its virtual sources mark some that it does not mark itself */
  bool transposed;           /* values that are neighbours along the last axis lie far apart */

  int64_t virtual_sources; /* the datasets that a virtual dataset maps; else 0 */
  /* The extents of a chunk, or zeros without chunks. For a virtual dataset, the largest among its
   * sources. */
  int64_t chunk[GS_MAX_AXES];
  int64_t chunk_bytes; /* of a whole decoded chunk, also where it reaches past the array */
  bool compressed;     /* or filtered in another way */
  bool decodes_fast;   /* decoding a chunk again is faster than using a temporary file */

  bool is_thread_safe; /* several threads may call the reader's `read` at once */
} gs_storage;

/* A format's functions. `state` is the array's reader_state. If a read fails, the message gives
 * only the cause, and the caller adds the array's name. */
typedef struct gs_array_reader {
  /* Checks that the values are really there, and adds any further files that hold them to the set.
   * It is called once, before any of the others except close. */
  gsyrk_status (*prepare)(void *state, gs_file_set *files, gs_storage *storage, gs_error *error);

  /* Asks the reader to cache this many chunks. It is called for chunked arrays that are read
   * through `read`. */
  gsyrk_status (*set_cache)(void *state, int64_t chunks, int64_t bytes, gs_error *error);

  /* Reads a box into `values`, without gaps. */
  gsyrk_status (*read)(void *state, const gs_box *box, void *values, gs_error *error);

  /* The same for a chunk of a compressed array. The box may reach past the array, and the values
   * are laid out for all of it. */
  gsyrk_status (*read_chunk)(void *state, const gs_box *box, void *values, gs_error *error);

  /* Frees the buffers of read_chunk until it is called again. */
  void (*free_buffers)(void *state);

  /* Forgets what it has cached, so that the next read comes from the file. */
  void (*refresh)(void *state);

  void (*close)(void *state);
} gs_array_reader;
