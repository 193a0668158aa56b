/* The shape of an HDF5 dataset. */
#pragma once

#include "io/array/shape.h"
#include "io/h5.h"

/* Reads the shape, also of the empty arrays that some tools store in ways of their own. */
gsyrk_status gs_hdf5_read_shape(hid_t dataset, const char *label, gs_shape *shape, gs_error *error);
