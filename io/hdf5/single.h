/* What is asked of an HDF5 file as a whole. */
#pragma once

#include "io/array/name.h"

/* Whether a file has HDF5's signature, at its start or after a user block. */
bool gs_hdf5_has_signature(const char *path);

/* Whether the file at the name of a root group holds just one thing. If so, the name is changed to
 * that thing's. A root that is a sparse matrix is one thing too. */
bool gs_hdf5_find_single(gs_array_name *name);
