/* Files from Octave's save -hdf5. A variable is a group with the members `type` and `value`. The
 * value of a struct is a group of variables, and that of a sparse matrix a group of arrays. */
#pragma once

#include "io/array/range.h"
#include "io/h5.h"

/* Where a path leads if it may leave out `value`, as Octave's own names do: "/s/x" is
 * "/s/value/x/value". A path that passes no variable of Octave's stays as it is. */
gs_path gs_octave_locate(hid_t file, const char *path);

/* The type of the variable whose value an object is, such as "int32 matrix"; else empty. */
gs_text gs_octave_type(hid_t object);

/* Whether a dataset holds the extents of an empty variable in place of its values. */
bool gs_octave_is_empty(hid_t dataset);

/* Reads a variable such as 0:4:100, of which only the ends and the step are stored. Returns its
 * length, or -1 if the dataset is no such range. */
long double gs_octave_read_range(hid_t dataset, gs_range *range);
