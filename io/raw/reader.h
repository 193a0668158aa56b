/* Arrays in .npy, .npz, .safetensors, .fvecs and .fbin files and their like, and in MAT-files
 * before v7.3. */
#pragma once

#include "io/array/array.h"
#include "io/raw/formats.h"

/* Opens the array at array->name, transposed if the name says so, and fills in its origin,
 * encoding, shape and reader. The file must outlive it. `inflater` is set if it is deflated. Close
 * the array even after a failure. */
gsyrk_status gs_raw_open_array(gs_raw_file *file, gs_array *array, const gs_array_purpose *purpose,
                               gs_inflater **inflater, gs_error *error);
