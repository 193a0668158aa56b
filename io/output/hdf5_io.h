/* Reading and writing the attributes and datasets of an output through HDF5. */
#pragma once

#include "core/error.h"
#include "io/h5.h"
#include "io/output/format.h"

/* Fails with the cause of the HDF5 call that has just failed. Clear errno before that call. */
gsyrk_status gs_hdf5_failed(gs_error *error);

/* The compound type of a mark in this format. The caller closes it. */
hid_t gs_mark_type(int format);

/* Creates an attribute of the object at the path `owner`: a scalar if `count` is 0, else a list. */
gsyrk_status gs_attribute_write(hid_t file, const char *owner, const char *name, hid_t type,
                                int count, const void *values, gs_error *error);

/* The same for strings. They have variable length, so that h5py reads them as str and not bytes. */
gsyrk_status gs_strings_write(hid_t file, const char *owner, const char *name, int count,
                              const char *const *strings, gs_error *error);

/* Reads an attribute that holds one value. False if it is missing or holds anything else. */
bool gs_attribute_read(hid_t file, const char *owner, const char *name, hid_t type, void *value);

/* Reads an attribute of up to `most` such strings, and returns their count: 0 if it is missing or
 * damaged, or holds anything else. The file's driver must be sec2. The caller frees each string. */
int gs_strings_read(hid_t file, const char *owner, const char *name, int most, char **strings);

/* Creates a contiguous dataset whose values are all about to be written. */
gsyrk_status gs_dataset_create(hid_t file, const char *name, hid_t type, int rank,
                               const int64_t *shape, hid_t *dataset, gs_error *error);

/* Closes a dataset, which may write what HDF5 has buffered. Returns `status` if that is a failure.
 */
gsyrk_status gs_dataset_close(hid_t dataset, gsyrk_status status, gs_error *error);

/* These transfer `count` rows of a dataset, which are the entries of its first axis. */
gsyrk_status gs_rows_read(hid_t dataset, hid_t type, int64_t first, int64_t count, void *rows,
                          gs_error *error);
gsyrk_status gs_rows_write(hid_t dataset, hid_t type, int64_t first, int64_t count,
                           const void *rows, gs_error *error);
