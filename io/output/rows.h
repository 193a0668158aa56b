/* The HDF5 calls that the files of this folder share. */
#pragma once

#include "core/error.h"
#include "io/h5.h"
#include "io/output/format.h"

/* The caller closes these two. */
hid_t gs_mark_type(void);
hid_t gs_string_type(void);

/* The record's strings, and where they are stored. */
typedef struct gs_record_field {
  const char *owner, *name;
  size_t offset;
} gs_record_field;

enum { GS_RECORD_FIELDS = 6 };
extern const gs_record_field gs_record_fields[GS_RECORD_FIELDS];

/* Closes the space. */
gsyrk_status gs_put_attribute(hid_t file, const char *owner, const char *name, hid_t type,
                              hid_t space, const void *values, gs_error *error);

/* How many values were read: 0 if the attribute is missing, of another kind, or too long. */
int gs_get_attribute(hid_t file, const char *owner, const char *name, hid_t type, void *values,
                     int most);

/* Both move `count` entries of the first axis, and leave the cause of a failure in `error`. */
gsyrk_status gs_rows_read(hid_t dataset, hid_t type, int64_t first, int64_t count, void *rows,
                          gs_error *error);
gsyrk_status gs_rows_write(hid_t dataset, hid_t type, int64_t first, int64_t count,
                           const void *rows, gs_error *error);

/* Fails with "cannot VERB PATH: " and the cause that `error` already holds. */
gsyrk_status gs_cannot(const char *verb, const char *path, gs_error *error);

/* The same, with errno's cause. */
gsyrk_status gs_system_cannot(const char *verb, const char *path, gs_error *error);

/* Fails with the cause of the HDF5 call that just failed. Clear errno before that call. */
gsyrk_status gs_hdf5_failed(gs_error *error);
