/* Sparse matrices in HDF5 files: groups as SciPy's users, AnnData, 10x, h5Seurat, MATLAB and
 * Octave save them. */
#pragma once

#include "io/array/sparse.h"

/* Describes the sparse matrix at a name. The layout is GS_NOT_SPARSE if there is none, or if it
 * cannot be opened. Every file on the way to it is added to the set. */
void gs_hdf5_find_sparse(const gs_array_name *name, gs_file_set *files, gs_sparse_matrix *matrix);

/* Whether `values` is a member of a sparse matrix of which `indices` is not a member. */
bool gs_hdf5_is_in_other_matrix(const gs_array_name *values, const gs_array_name *indices);
