/* Reads a dataset's shape. MATLAB, Octave and JLD2 each store that of an empty array in their own
 * way. */
#include "io/hdf5/shape.h"

#include "io/array/message.h"
#include "io/hdf5/attribute.h"
#include "io/hdf5/octave.h"

/* Each of these writes the extents and returns their number, or -1 if they cannot be read. */

static int extents_of_space(hid_t space, long double *extents) {
  hsize_t stored[H5S_MAX_RANK];
  int axes = H5Sget_simple_extent_dims(space, stored, NULL);
  for (int axis = 0; axis < axes; axis++) extents[axis] = stored[axis];
  return axes;
}

/* JLD2 gives an empty array a null dataspace, and its extents in an attribute. */
static int extents_of_null_space(hid_t dataset, long double *extents) {
  int axes = gs_hdf5_attribute_numbers(dataset, "dimensions", extents, H5S_MAX_RANK);
  return axes == 0 ? 1 : axes;
}

/* MATLAB and Octave store an empty array's extents, in their own order, in place of the values. */
static int extents_of_empty_matlab_array(hid_t dataset, long double *extents) {
  long double reversed[H5S_MAX_RANK];
  int axes = gs_hdf5_dataset_numbers(dataset, reversed, H5S_MAX_RANK);
  for (int axis = 0; axis < axes; axis++) extents[axis] = reversed[axes - 1 - axis];
  return axes;
}

gsyrk_status gs_hdf5_read_shape(hid_t dataset, const char *label, gs_shape *shape,
                                gs_error *error) {
  long double matlab_empty = 0, extents[H5S_MAX_RANK] = {0};
  gs_hdf5_attribute_numbers(dataset, "MATLAB_empty", &matlab_empty, 1);
  bool holds_extents = matlab_empty != 0 || gs_octave_is_empty(dataset);
  hid_t space = H5Dget_space(dataset);
  bool is_null = H5Sget_simple_extent_type(space) == H5S_NULL;
  int axes = holds_extents ? extents_of_empty_matlab_array(dataset, extents)
             : is_null     ? extents_of_null_space(dataset, extents)
                           : extents_of_space(space, extents);
  H5Sclose(space);
  GS_TRY(gs_shape_make(axes, extents, label, shape, error));
  if (shape->values == 0 || (!holds_extents && !is_null)) return GSYRK_OK;
  return GS_REFUSE(error, label, "%s", "its stored shape is damaged; save it again");
}
