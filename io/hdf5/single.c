/* Recognises HDF5 files, and those that hold a single array. */
#include "io/hdf5/single.h"

#include <string.h>

#include "io/array/message.h"
#include "io/hdf5/conventions.h"

bool gs_hdf5_has_signature(const char *path) { return H5Fis_hdf5(path) > 0; }

typedef struct root_members {
  int count;
  gs_path first;
} root_members;

static herr_t count_member(hid_t root, const char *name, const H5L_info_t *link, void *state) {
  (void)root, (void)link;
  root_members *members = state;
  if (name[0] == '#' || strcmp(name, "_types") == 0) return 0; /* MATLAB's and JLD2's own */
  if (members->count++ == 0) GS_APPEND(members->first.text, "%s", name);
  return members->count > 1;
}

bool gs_hdf5_find_single(gs_array_name *name) {
  hid_t file = H5Fopen(name->file.text, H5F_ACC_RDONLY, H5P_DEFAULT);
  hid_t root = H5Oopen(file, "/", H5P_DEFAULT);
  bool is_sparse = gs_hdf5_sparse_offsets(root);
  root_members members = {0};
  if (!is_sparse) H5Literate(root, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, count_member, &members);
  H5Oclose(root);
  H5Fclose(file);
  if (members.count == 1) *name = gs_array_name_member(name, members.first.text);
  return is_sparse || members.count == 1;
}
