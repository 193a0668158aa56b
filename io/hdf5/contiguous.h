/* Finds the bytes of a contiguous dataset in its file. Parallel HDF5 is not thread-safe, so only
 * such a dataset can be read on several threads. */
#pragma once

#include "io/h5.h"
#include "io/raw/contiguous.h"

/* Returns false, and leaves `array` alone, unless the file holds all values just as `memory_type`
 * does. The file descriptor is HDF5's, and is valid while the dataset is open. */
bool gs_hdf5_find_contiguous(hid_t dataset, hid_t memory_type, gs_contiguous *array);
