/* Reads strings and numbers from the attributes of HDF5 objects. */
#include "io/hdf5/attribute.h"

bool gs_hdf5_has_attribute(hid_t object, const char *name) { return H5Aexists(object, name) > 0; }

/* Counts the values of a dataspace, and closes it. */
static hssize_t count_values(hid_t space) {
  hssize_t count = H5Sget_simple_extent_npoints(space);
  H5Sclose(space);
  return count;
}

static bool read_values(hid_t source, hid_t type, void *values) {
  if (H5Iget_type(source) == H5I_ATTR) return H5Aread(source, type, values) >= 0;
  return H5Dread(source, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0;
}

/* The single string of an attribute or a dataset. It closes the type and the dataspace. */
static gs_text read_text(hid_t source, hid_t type, hid_t space) {
  gs_text text = {""};
  bool is_one_string = count_values(space) == 1 && H5Tget_class(type) == H5T_STRING;
  if (is_one_string && H5Tis_variable_str(type) > 0) {
    char *stored = NULL;
    if (read_values(source, type, (void *)&stored) && stored) text = gs_shown(stored);
    H5free_memory(stored);
  } else if (is_one_string && H5Tget_size(type) < sizeof text.text &&
             read_values(source, type, text.text)) {
    text = gs_shown(text.text);
  }
  H5Tclose(type);
  return text;
}

gs_text gs_hdf5_attribute_text(hid_t object, const char *name) {
  if (!gs_hdf5_has_attribute(object, name)) return (gs_text){""};
  hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
  gs_text text = read_text(attribute, H5Aget_type(attribute), H5Aget_space(attribute));
  H5Aclose(attribute);
  return text;
}

gs_text gs_hdf5_dataset_text(hid_t group, const char *path) {
  hid_t dataset = H5Dopen2(group, path, H5P_DEFAULT);
  gs_text text = read_text(dataset, H5Dget_type(dataset), H5Dget_space(dataset));
  H5Dclose(dataset);
  return text;
}

int gs_hdf5_attribute_numbers(hid_t object, const char *name, long double *numbers, int capacity) {
  if (!gs_hdf5_has_attribute(object, name)) return 0;
  hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
  hssize_t count = count_values(H5Aget_space(attribute));
  bool read =
      count > 0 && count <= capacity && H5Aread(attribute, H5T_NATIVE_LDOUBLE, numbers) >= 0;
  H5Aclose(attribute);
  return read ? (int)count : -1;
}

int gs_hdf5_dataset_numbers(hid_t dataset, long double *numbers, int capacity) {
  hssize_t count = count_values(H5Dget_space(dataset));
  bool read = count > 0 && count <= capacity &&
              H5Dread(dataset, H5T_NATIVE_LDOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers) >= 0;
  return read ? (int)count : -1;
}

size_t gs_hdf5_attribute_width(hid_t object, const char *name) {
  if (!gs_hdf5_has_attribute(object, name)) return 0;
  hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
  hid_t type = H5Aget_type(attribute);
  size_t width = H5Tget_size(type);
  H5Tclose(type);
  H5Aclose(attribute);
  return width;
}
