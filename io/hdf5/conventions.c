/* Recognises the HDF5 objects to which other tools give a special meaning. */
#include "io/hdf5/conventions.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "io/hdf5/attribute.h"
#include "io/hdf5/file.h"
#include "io/hdf5/octave.h"

/* The search of a file for a mark of R gives up after this many links. */
enum { MAX_SEARCHED_LINKS = 256 };

static gs_origin origin_of(hid_t dataset) {
  if (gs_hdf5_has_attribute(dataset, "MATLAB_class")) return GS_MATLAB;
  if (gs_octave_type(dataset).text[0]) return GS_OCTAVE;
  return gs_hdf5_file_is_jld2(gs_hdf5_file_of(dataset).text) ? GS_JULIA : GS_PLAIN;
}

/* UGRID's attribute, which some models write as text. NaN if it is not one number. */
static long double start_index(hid_t dataset) {
  long double base = NAN;
  if (gs_hdf5_attribute_numbers(dataset, "start_index", &base, 1) == 1) return base;
  gs_text text = gs_hdf5_attribute_text(dataset, "start_index");
  char *end = NULL;
  base = strtold(text.text, &end);
  return end == text.text || *end ? NAN : base;
}

bool gs_hdf5_logical_na(hid_t dataset, long double *na) {
  hid_t type = H5Dget_type(dataset);
  uint8_t stored = 0;
  bool found = H5Tget_class(type) == H5T_ENUM && H5Tget_size(type) == sizeof stored &&
               H5Tget_member_index(type, "TRUE") >= 0 && H5Tenum_valueof(type, "NA", &stored) >= 0;
  H5Tclose(type);
  if (found) *na = stored;
  return found;
}

/* The attributes are those of rhdf5 and of h5Seurat. */
static bool has_mark_of_r(hid_t object) {
  return gs_hdf5_has_attribute(object, "rhdf5-NA.OK") ||
         gs_hdf5_has_attribute(object, "storage.mode") ||
         H5Aexists_by_name(object, "/", "active.assay", H5P_DEFAULT) > 0 ||
         (H5Iget_type(object) == H5I_DATASET && gs_hdf5_logical_na(object, &(long double){0}));
}

typedef struct search_for_r {
  int links;
  bool found;
} search_for_r;

static herr_t look_for_r(hid_t group, const char *name, const H5L_info_t *link, void *state) {
  search_for_r *search = state;
  hid_t object = link->type == H5L_TYPE_HARD ? H5Oopen(group, name, H5P_DEFAULT) : H5I_INVALID_HID;
  search->found = object >= 0 && has_mark_of_r(object);
  H5Oclose(object);
  return search->found || ++search->links == MAX_SEARCHED_LINKS;
}

static bool is_from_r(hid_t dataset) {
  search_for_r search = {.found = has_mark_of_r(dataset)};
  if (!search.found)
    H5Lvisit_by_name(dataset, "/", H5_INDEX_NAME, H5_ITER_NATIVE, look_for_r, &search, H5P_DEFAULT);
  return search.found;
}

void gs_hdf5_describe_origin(hid_t dataset, gs_array *array) {
  array->origin = origin_of(dataset);
  array->is_from_r = is_from_r(dataset);
  if (gs_hdf5_has_attribute(dataset, "start_index")) {
    array->index_base_by = "start_index";
    array->index_base = start_index(dataset);
  } else if (gs_hdf5_has_attribute(dataset, "elem_type")) {
    array->index_base_by = "Exodus's elem_type";
    array->index_base = 1;
  }
}

bool gs_hdf5_is_netcdf_dimension(hid_t dataset) {
  return strstr(gs_hdf5_attribute_text(dataset, "NAME").text, "not a netCDF variable");
}

const char *gs_hdf5_sparse_offsets(hid_t object) {
  if (H5Iget_type(object) != H5I_GROUP) return NULL;
  if (gs_hdf5_has_link(object, "indptr")) return "indptr";
  if (gs_hdf5_has_link(object, "cidx")) return "cidx";
  return gs_hdf5_has_link(object, "jc") ? "jc" : NULL;
}

bool gs_hdf5_is_omitted(hid_t file, const gs_array_name *name) {
  const char *member = gs_array_name_last(name);
  return (strcmp(member, "ir") == 0 || strcmp(member, "data") == 0) &&
         !gs_hdf5_has_link(file, name->path.text) &&
         H5Aexists_by_name(file, gs_array_name_parent(name).path.text, "MATLAB_sparse",
                           H5P_DEFAULT) > 0;
}
