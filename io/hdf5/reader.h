/* Arrays in HDF5 files, which include those of MATLAB v7.3, Octave, JLD2, netCDF-4 and AnnData. */
#pragma once

#include "io/array/array.h"

/* Whether a file has anything at this name, even a broken link. False if it does not open. */
bool gs_hdf5_exists(const gs_array_name *name);

/* Refuses a file that does not open as HDF5, and otherwise adds it to the set. */
gsyrk_status gs_hdf5_check_file(gs_file_set *files, const char *path, gs_error *error);

/* Opens the array at array->name, and fills in its origin, encoding, shape and reader. Close the
 * array even after a failure. */
gsyrk_status gs_hdf5_open_array(gs_array *array, const gs_array_purpose *purpose,
                                gs_file_set *files, gs_error *error);
