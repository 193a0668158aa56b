/* MAT-files of level 5, which MATLAB's save writes by default (-v7, deflated) and with -v6. Their
 * contents get the paths and shapes that they would have in a v7.3 file: a struct is a group, a
 * sparse matrix is a group of ir, jc and data, and an array's axes are reversed. */
#pragma once

#include "io/raw/file.h"

enum { GS_MAT_HEADER_BYTES = 128 };

/* Whether a file is of this format. `start` is its first bytes, and zeros past its end. */
bool gs_is_mat_5(const char start[GS_MAT_HEADER_BYTES]);

gs_raw_find gs_mat_find;
