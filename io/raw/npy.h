/* NumPy's .npy format: one array after a header. */
#pragma once

#include "io/raw/file.h"

#define GS_NPY_MAGIC "\x93NUMPY"

gs_raw_find gs_npy_find;

/* Describes the array that these bytes hold. A member that is refused for its type still has its
 * bytes. */
void gs_npy_describe(const gs_bytes *bytes, gs_raw_member *member);
