/* Reads an array of any format with its last two axes swapped. */
#pragma once

#include "io/array/array.h"

/* Swaps the last two axes of an array that is open and has no view yet. As in NumPy, an array of
 * fewer axes stays as it is. */
gsyrk_status gs_array_transpose(gs_array *array, gs_error *error);
