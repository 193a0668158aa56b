/* What an HDF5 dataset's values are, from its datatype and from other tools' attributes. */
#pragma once

#include "core/error.h"
#include "io/array/conventions.h"
#include "io/array/encoding.h"
#include "io/h5.h"

/* Sets `stored` and returns null if the dataset holds real numbers. Otherwise it returns what the
 * dataset holds, in words. */
const char *gs_hdf5_stored_type(hid_t dataset, gs_stored *stored);

/* Reads the type and the attributes that apply to it, apart from those about missing values.
 * Refuses anything but real numbers. */
gsyrk_status gs_hdf5_read_encoding(hid_t dataset, const char *label, gs_conventions *conventions,
                                   gs_encoding *encoding, gs_error *error);

/* The type to read the dataset as: its stored type, in this machine's byte order. The caller
 * closes it. */
hid_t gs_hdf5_memory_type(hid_t dataset, const gs_encoding *encoding);
