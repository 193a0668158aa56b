/* The ids of users or of items, which go from the ratings to a model and on to its top lists. */
#pragma once

#include "als/settings.h"
#include "io/array/name.h"

/* All zero if there are none. */
typedef struct gs_ids {
  char *text; /* each id and a terminating zero, end to end */
  int64_t count, bytes;
  bool integers; /* they were stored as whole numbers, and are written as int64 */
} gs_ids;

/* "user_ids" or "item_ids". */
const char *gs_ids_name(gs_als_side side);

/* Reads `count` ids, as strings or as numbers, if an HDF5 file has a dataset of this name. It
 * refuses any other number of them, unless `count` is -1. Free the ids even after a failure. */
gsyrk_status gs_ids_read(const gs_array_name *name, int64_t count, gs_ids *ids, gs_error *error);

/* The same for an open dataset, which is an hid_t. `label` names it in messages. */
gsyrk_status gs_ids_read_dataset(int64_t dataset, const char *label, int64_t count, gs_ids *ids,
                                 gs_error *error);

void gs_ids_free(gs_ids *ids);

/* The ids from `first` up to `end`, or to the last. They share the text of `ids`. */
gs_ids gs_ids_slice(const gs_ids *ids, int64_t first, int64_t end);

uint64_t gs_ids_hash(const gs_ids *ids);

/* Sets places[i] to the position in `known` of the first id with the text of `wanted`'s id i, or to
 * -1. */
gsyrk_status gs_ids_match(const gs_ids *wanted, const gs_ids *known, int64_t *places,
                          gs_error *error);

/* Writes ids as a dataset, with the attribute `checksum`, into a file that one process has open.
 * `file` is an hid_t. The message gives only the cause. */
gsyrk_status gs_ids_write(int64_t file, const char *name, const gs_ids *ids, gs_error *error);
