/* NumPy's .npz format: a zip archive of .npy files. The file as a whole may be a sparse matrix of
 * scipy.sparse.save_npz. */
#pragma once

#include "io/raw/file.h"

gs_raw_find gs_npz_find;
