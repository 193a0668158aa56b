/* Asks HDF5 for the file descriptor and the offset of a contiguous dataset. */
#include "io/hdf5/contiguous.h"

#include "io/hdf5/shape.h"

/* The descriptor of the file that holds a dataset, or -1 if its end lies before `end`. Only the
 * default driver has one, and HDF5_DRIVER may choose another. */
static int descriptor_of(hid_t dataset, haddr_t end) {
  hid_t file = H5Iget_file_id(dataset), access = H5Fget_access_plist(file);
  hsize_t size = 0;
  void *handle = NULL;
  if (H5Pget_driver(access) == H5FD_SEC2 && H5Fget_filesize(file, &size) >= 0 && end <= size)
    H5Fget_vfd_handle(file, H5P_DEFAULT, &handle);
  H5Pclose(access);
  H5Fclose(file);
  return handle ? *(int *)handle : -1;
}

static bool is_stored_as(hid_t dataset, hid_t memory_type) {
  hid_t creation = H5Dget_create_plist(dataset), type = H5Dget_type(dataset);
  bool same = H5Pget_layout(creation) == H5D_CONTIGUOUS && H5Pget_external_count(creation) == 0 &&
              H5Tequal(type, memory_type) > 0;
  H5Tclose(type);
  H5Pclose(creation);
  return same;
}

bool gs_hdf5_find_contiguous(hid_t dataset, hid_t memory_type, gs_contiguous *array) {
  gs_shape shape;
  if (!is_stored_as(dataset, memory_type) ||
      gs_hdf5_read_shape(dataset, "", &shape, &(gs_error){0}) != GSYRK_OK)
    return false;
  int64_t value_bytes = (int64_t)H5Tget_size(memory_type), size = shape.values * value_bytes;
  haddr_t start = H5Dget_offset(dataset);
  if (size == 0 || start > INT64_MAX || H5Dget_storage_size(dataset) != (hsize_t)size) return false;
  int file = descriptor_of(dataset, start + (haddr_t)size);
  if (file < 0) return false;
  *array = (gs_contiguous){.bytes = {.file = file, .start = (int64_t)start, .size = size},
                           .shape = shape,
                           .value_bytes = value_bytes};
  return true;
}
