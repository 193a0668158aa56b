/* Finds the values of Octave's variables, and reads what their groups say about them. */
#include "io/hdf5/octave.h"

#include <string.h>

#include "io/array/message.h"
#include "io/hdf5/attribute.h"
#include "io/hdf5/file.h"

/* Any object of the file serves to look the path up. */
static bool has_attribute_at(hid_t object, const char *path, const char *name) {
  return path[0] && H5Aexists_by_name(object, path, name, H5P_DEFAULT) > 0;
}

static bool is_variable(hid_t object, const char *path) {
  return has_attribute_at(object, path, "OCTAVE_NEW_FORMAT");
}

gs_path gs_octave_locate(hid_t file, const char *path) {
  gs_path located = {""};
  for (const char *part = path, *end = NULL; *part; part = end) {
    end = strchrnul(part + 1, '/');
    gs_path member = gs_path_prefix(part, end), as_given = located;
    GS_APPEND(as_given.text, "%s", member.text);
    bool skips_value = !gs_hdf5_has_link(file, as_given.text) && is_variable(file, located.text);
    GS_APPEND(located.text, "%s%s", skips_value ? "/value" : "", member.text);
  }
  if (is_variable(file, located.text)) GS_APPEND(located.text, "/value");
  return located;
}

/* The path of the variable whose value an object is; else empty. */
static gs_path variable_of(hid_t object) {
  gs_path path = {""};
  H5Iget_name(object, path.text, sizeof path.text);
  char *last = strrchr(path.text, '/');
  if (!last || strcmp(last, "/value") != 0) return (gs_path){""};
  *last = '\0';
  return is_variable(object, path.text) ? path : (gs_path){""};
}

gs_text gs_octave_type(hid_t object) {
  gs_path path = variable_of(object);
  if (!path.text[0]) return (gs_text){""};
  GS_APPEND(path.text, "/type");
  return gs_hdf5_dataset_text(object, path.text);
}

bool gs_octave_is_empty(hid_t dataset) {
  return has_attribute_at(dataset, variable_of(dataset).text, "OCTAVE_EMPTY_MATRIX");
}

long double gs_octave_read_range(hid_t dataset, gs_range *range) {
  long double length = -1;
  if (gs_hdf5_attribute_numbers(dataset, "OCTAVE_RANGE_NELEM", &length, 1) != 1) return -1;
  hid_t type = H5Tcreate(H5T_COMPOUND, sizeof *range), one = H5Screate(H5S_SCALAR);
  H5Tinsert(type, "base", offsetof(gs_range, first), H5T_NATIVE_DOUBLE);
  H5Tinsert(type, "increment", offsetof(gs_range, step), H5T_NATIVE_DOUBLE);
  H5Tinsert(type, "limit", offsetof(gs_range, limit), H5T_NATIVE_DOUBLE);
  *range = (gs_range){0};
  bool read = H5Dread(dataset, type, one, H5S_ALL, H5P_DEFAULT, range) >= 0;
  H5Sclose(one);
  H5Tclose(type);
  return read ? length : -1;
}
