/* Opens HDF5 files for reading, and says what is wrong with a file that does not open. */
#pragma once

#include "io/array/file_set.h"
#include "io/h5.h"

/* Adds a file to the set, and takes the lock that keeps HDF5 in other programs from writing it. */
gsyrk_status gs_hdf5_add_file(gs_file_set *set, const char *path, gs_error *error);

/* Does that, and opens the file. */
gsyrk_status gs_hdf5_open_file(gs_file_set *set, const char *path, hid_t *file, gs_error *error);

/* Refuses a file or an object that HDF5 cannot decode, for this cause. */
gsyrk_status gs_hdf5_refuse_unreadable(const char *label, gs_text cause, gs_error *error);

/* Whether a file or group has a link at this path. The link may be broken. */
static inline bool gs_hdf5_has_link(hid_t group, const char *path) {
  return H5Lexists(group, path, H5P_DEFAULT) > 0;
}

/* The file that holds an object, after any external links. */
gs_path gs_hdf5_file_of(hid_t object);

/* Whether a file begins with the header that Julia's JLD2 writes. */
bool gs_hdf5_file_is_jld2(const char *path);
