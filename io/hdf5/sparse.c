/* Recognises an HDF5 group that holds a sparse matrix, and reads its layout and shape. */
#include "io/hdf5/sparse.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "io/hdf5/attribute.h"
#include "io/hdf5/conventions.h"
#include "io/hdf5/file.h"
#include "io/hdf5/object.h"
#include "io/hdf5/octave.h"

/* AnnData, its older versions, and the usual recipe for SciPy each have a name for the layout. */
static gs_sparse_layout stated_layout(hid_t group) {
  static const char *const names[] = {"encoding-type", "h5sparse_format", "format"};
  for (size_t at = 0; at < sizeof names / sizeof *names; at++) {
    gs_text text = gs_hdf5_attribute_text(group, names[at]);
    for (gs_sparse_layout layout = GS_CSR; layout <= GS_DIA; layout++)
      if (strncasecmp(text.text, gs_sparse_layout_name(layout), 3) == 0) return layout;
  }
  return GS_NOT_SPARSE;
}

/* Reads the extents that the group states. Returns false if they are not numbers, or not two. */
static bool read_shape(hid_t group, long double shape[2]) {
  int count = gs_hdf5_attribute_numbers(group, "shape", shape, 2);
  if (count == 0) count = gs_hdf5_attribute_numbers(group, "h5sparse_shape", shape, 2);
  if (count == 0 && gs_hdf5_has_link(group, "shape")) {
    hid_t dataset = H5Dopen2(group, "shape", H5P_DEFAULT);
    count = gs_hdf5_dataset_numbers(dataset, shape, 2);
    H5Dclose(dataset);
  }
  return count == 0 || (count == 2 && !isnan(shape[0]) && !isnan(shape[1]));
}

static hssize_t count_offsets(hid_t group) {
  hid_t offsets = H5Dopen2(group, "indptr", H5P_DEFAULT), space = H5Dget_space(offsets);
  hssize_t count = H5Sget_simple_extent_npoints(space);
  H5Sclose(space);
  H5Dclose(offsets);
  return count;
}

/* h5Seurat and 10x store CSC, and do not say so. h5Seurat has its own name for the shape, and 10x
 * keeps the names of its columns in the group. */
static const char *tool_of_csc(hid_t group) {
  if (gs_hdf5_has_attribute(group, "dims")) return "h5Seurat's CSC layout";
  return gs_hdf5_has_link(group, "barcodes") ? "10x's CSC layout" : NULL;
}

static void describe_scipy(hid_t group, gs_conventions *conventions, gs_sparse_matrix *matrix) {
  matrix->offsets = gs_array_name_member(&matrix->name, "indptr");
  matrix->indices = gs_array_name_member(&matrix->name, "indices");
  matrix->shape_is_damaged = !read_shape(group, matrix->shape);
  matrix->layout = stated_layout(group);
  if (matrix->layout) return;
  const char *tool = tool_of_csc(group);
  if (tool && gs_convention_applies(conventions, 2, tool, matrix->name.label)) {
    int count = gs_hdf5_attribute_numbers(group, "dims", matrix->shape, 2);
    matrix->shape_is_damaged |= count != 0 && count != 2;
    matrix->layout = GS_CSC;
    return;
  }
  long double lists = count_offsets(group) - 1, rows = matrix->shape[0], columns = matrix->shape[1];
  matrix->layout = lists == columns && lists != rows ? GS_CSC : GS_CSR;
  matrix->layout_is_assumed = isnan(rows) || rows == columns;
}

static void describe_octave(hid_t group, gs_sparse_matrix *matrix) {
  matrix->layout = GS_CSC;
  matrix->origin = GS_OCTAVE;
  matrix->offsets = gs_array_name_member(&matrix->name, "cidx");
  matrix->indices = gs_array_name_member(&matrix->name, "ridx");
  hid_t rows = H5Dopen2(group, "nr", H5P_DEFAULT);
  matrix->shape_is_damaged = gs_hdf5_dataset_numbers(rows, matrix->shape, 1) != 1;
  H5Dclose(rows);
}

static void describe_matlab(hid_t group, gs_sparse_matrix *matrix) {
  matrix->layout = GS_CSC;
  matrix->origin = GS_MATLAB;
  matrix->offsets = gs_array_name_member(&matrix->name, "jc");
  matrix->indices = gs_array_name_member(&matrix->name, "ir");
  matrix->shape_is_damaged =
      gs_hdf5_attribute_numbers(group, "MATLAB_sparse", matrix->shape, 1) < 0;
}

void gs_hdf5_find_sparse(const gs_array_name *name, gs_file_set *files, gs_sparse_matrix *matrix) {
  *matrix = (gs_sparse_matrix){.layout = GS_NOT_SPARSE,
                               .name = *name,
                               .values = gs_array_name_member(name, "data"),
                               .shape = {NAN, NAN}};
  hid_t file = H5I_INVALID_HID, group = H5I_INVALID_HID;
  gs_error ignored;
  if (gs_hdf5_open_file(files, name->file.text, &file, &ignored) != GSYRK_OK) return;
  gs_array_name stored = *name;
  stored.path = gs_octave_locate(file, name->path.text);
  /* Whatever does not open here is opened as a dense array next, which reports the failure. */
  bool opened = gs_hdf5_has_link(file, stored.path.text) &&
                gs_hdf5_open_object(file, &stored, &(gs_array_purpose){.option = ""}, files, &group,
                                    &ignored) == GSYRK_OK;
  const char *offsets = opened ? gs_hdf5_sparse_offsets(group) : NULL;
  if (offsets && strcmp(offsets, "indptr") == 0) describe_scipy(group, &files->conventions, matrix);
  if (offsets && strcmp(offsets, "jc") == 0) describe_matlab(group, matrix);
  if (offsets && strcmp(offsets, "cidx") == 0) describe_octave(group, matrix);
  H5Oclose(group);
  H5Fclose(file);
}

static hid_t open_parent(const gs_array_name *name) {
  hid_t file = H5Fopen(name->file.text, H5F_ACC_RDONLY, H5P_DEFAULT);
  hid_t group =
      H5Oopen(file, gs_octave_locate(file, gs_array_name_parent(name).path.text).text, H5P_DEFAULT);
  H5Fclose(file);
  return group;
}

/* Links can give a group many names, so its address and its file are compared. */
static bool is_same_object(hid_t one, hid_t other) {
  hobj_ref_t address = 0, other_address = 0;
  H5Rcreate(&address, one, ".", H5R_OBJECT, -1);
  H5Rcreate(&other_address, other, ".", H5R_OBJECT, -1);
  return address == other_address &&
         gs_is_same_file(gs_hdf5_file_of(one).text, gs_hdf5_file_of(other).text);
}

bool gs_hdf5_is_in_other_matrix(const gs_array_name *values, const gs_array_name *indices) {
  hid_t group = open_parent(values), other = open_parent(indices);
  bool differs = gs_hdf5_sparse_offsets(group) && !is_same_object(group, other);
  H5Oclose(other);
  H5Oclose(group);
  return differs;
}
