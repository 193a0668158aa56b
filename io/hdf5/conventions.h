/* The attributes and names by which other tools say what an HDF5 object is. */
#pragma once

#include "io/array/array.h"
#include "io/h5.h"

/* Fills in the tool that saved a dataset, and what its attributes say of the index base. */
void gs_hdf5_describe_origin(hid_t dataset, gs_array *array);

/* Whether a dataset is a logical array from R's hdf5r. If so, it sets the stored value of NA. */
bool gs_hdf5_logical_na(hid_t dataset, long double *na);

/* Whether a dataset only stands for a netCDF dimension, and so has no values. */
bool gs_hdf5_is_netcdf_dimension(hid_t dataset);

/* If an object is a sparse matrix, the name of the member that holds its offsets: "indptr" for
 * SciPy's kind, "jc" for MATLAB's and "cidx" for Octave's. Otherwise null. */
const char *gs_hdf5_sparse_offsets(hid_t object);

/* Whether a name is that of the indices or values of a MATLAB sparse matrix with no entries. MATLAB
 * leaves those datasets out. */
bool gs_hdf5_is_omitted(hid_t file, const gs_array_name *name);
