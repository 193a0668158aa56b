/* Arrays that are filled in any order and then read in order, in bounded memory. They have the same
 * length, and are filled together: each entry has a place, and a value for each array. */
#pragma once

#include <stdbool.h>

#include "core/error.h"

enum { GS_MAX_SCATTERED = 8 };

typedef struct gs_scatter_shape {
  int arrays;
  int64_t value_bytes[GS_MAX_SCATTERED];
  int64_t length;
} gs_scatter_shape;

typedef struct gs_scatter gs_scatter;

/* The bytes of one entry in all of the arrays. */
int64_t gs_scatter_entry_bytes(const gs_scatter_shape *shape);

/* Makes the arrays in memory. Returns null if there is not enough. */
gs_scatter *gs_scatter_in_memory(const gs_scatter_shape *shape);

/* Makes them in a temporary file, and uses up to `memory_bytes` while they are filled. Returns null
 * unless the disk has room, with `reserved_bytes` to spare. */
gs_scatter *gs_scatter_in_file(const gs_scatter_shape *shape, int64_t memory_bytes,
                               int64_t reserved_bytes);

/* How many entries to put at a time. */
int64_t gs_scatter_step(const gs_scatter *scatter);

/* Puts up to gs_scatter_step entries, and overwrites `places`. Each place below the length must be
 * given once. An entry whose place equals the length is dropped. If this or a function below
 * returns false, the temporary file has failed. */
bool gs_scatter_put(gs_scatter *scatter, int64_t *places, void *const *values, int64_t count);

/* Call it after the last entry is put, and before any is read. */
bool gs_scatter_finish(gs_scatter *scatter);

bool gs_scatter_read(const gs_scatter *scatter, int array, int64_t first, int64_t count,
                     void *values);

/* Frees the arrays and their disk space. Accepts null. */
void gs_scatter_free(gs_scatter *scatter);
