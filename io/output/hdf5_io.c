/* Reads and writes an output's attributes, and rows of its datasets, through HDF5. */
#include "io/output/hdf5_io.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "io/output/global_heap.h"
#include "io/output/system.h"

/* MPI-IO reports every failure of the disk in the same words, but leaves the cause in errno. */
gsyrk_status gs_hdf5_failed(gs_error *error) {
  int cause = errno;
  return GS_FAIL(error, GSYRK_FAILED, "%s",
                 gs_is_storage_error(cause) ? strerror(cause) : gs_h5_cause().text);
}

static hid_t string_type(size_t size, H5T_cset_t characters) {
  hid_t type = H5Tcopy(H5T_C_S1);
  H5Tset_size(type, size);
  H5Tset_cset(type, characters);
  return type;
}

hid_t gs_mark_type(int format) {
  hid_t streamed = H5Tarray_create2(H5T_STD_U64LE, 1, (hsize_t[]){GS_MAX_STREAMED});
  hid_t device = string_type(sizeof(gs_device_tag), H5T_CSET_ASCII);
  const struct {
    const char *name;
    hid_t type;
    int since;
  } fields[] = {{"checksum", H5T_STD_U64LE, 1},  {"streamed", streamed, 1},
                {"overflows", H5T_STD_I64LE, 1}, {"undefined_means", H5T_STD_I64LE, 1},
                {"failed", H5T_STD_I64LE, 1},    {"nonfinite", H5T_STD_I64LE, 2},
                {"device", device, 1},           {"pending", H5T_STD_U64LE, 2},
                {"seal", H5T_STD_U64LE, 1}};
  hid_t type = H5Tcreate(H5T_COMPOUND, (size_t)gs_mark_bytes(format));
  for (size_t f = 0, offset = 0; f < sizeof fields / sizeof *fields; f++) {
    if (fields[f].since > format) continue;
    H5Tinsert(type, fields[f].name, offset, fields[f].type);
    offset += H5Tget_size(fields[f].type);
  }
  H5Tclose(device);
  H5Tclose(streamed);
  return type;
}

gsyrk_status gs_attribute_write(hid_t file, const char *owner, const char *name, hid_t type,
                                int count, const void *values, gs_error *error) {
  hid_t space = count ? H5Screate_simple(1, (hsize_t[]){count}, NULL) : H5Screate(H5S_SCALAR);
  hid_t attribute =
      H5Acreate_by_name(file, owner, name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  bool failed = attribute < 0 || H5Awrite(attribute, type, values) < 0;
  gsyrk_status status = failed ? gs_hdf5_failed(error) : GSYRK_OK;
  H5Aclose(attribute);
  H5Sclose(space);
  return status;
}

gsyrk_status gs_strings_write(hid_t file, const char *owner, const char *name, int count,
                              const char *const *strings, gs_error *error) {
  hid_t type = string_type(H5T_VARIABLE, H5T_CSET_UTF8);
  gsyrk_status status = gs_attribute_write(file, owner, name, type, count, strings, error);
  H5Tclose(type);
  return status;
}

static hssize_t count_values(hid_t attribute) {
  hid_t space = H5Aget_space(attribute);
  hssize_t count = H5Sget_simple_extent_npoints(space);
  H5Sclose(space);
  return count;
}

bool gs_attribute_read(hid_t file, const char *owner, const char *name, hid_t type, void *value) {
  hid_t attribute = H5Aopen_by_name(file, owner, name, H5P_DEFAULT, H5P_DEFAULT);
  bool read = count_values(attribute) == 1 && H5Aread(attribute, type, value) >= 0;
  H5Aclose(attribute);
  return read;
}

static bool read_strings(hid_t file, hid_t attribute, size_t count, char **strings) {
  gs_heap_id *ids = calloc(count, sizeof *ids);
  bool read = ids && H5Aget_storage_size(attribute) == count * sizeof *ids &&
              H5Aread(attribute, gs_heap_id_type(), ids) >= 0;
  size_t done = 0;
  for (; read && done < count; done++) {
    strings[done] = gs_heap_read_string(file, ids[done]);
    read = strings[done] != NULL;
  }
  for (size_t s = 0; !read && s < done; s++) {
    free(strings[s]);
    strings[s] = NULL;
  }
  free(ids);
  return read;
}

int gs_strings_read(hid_t file, const char *owner, const char *name, int most, char **strings) {
  hid_t attribute = H5Aopen_by_name(file, owner, name, H5P_DEFAULT, H5P_DEFAULT);
  hid_t type = H5Aget_type(attribute);
  hssize_t count = count_values(attribute);
  bool read = count > 0 && count <= most && H5Tis_variable_str(type) > 0 &&
              read_strings(file, attribute, (size_t)count, strings);
  H5Tclose(type);
  H5Aclose(attribute);
  return read ? (int)count : 0;
}

gsyrk_status gs_dataset_create(hid_t file, const char *name, hid_t type, int rank,
                               const int64_t *shape, hid_t *dataset, gs_error *error) {
  hid_t space = H5Screate_simple(rank, (const hsize_t *)shape, NULL);
  hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_obj_track_times(creation, false);
  errno = 0;
  *dataset = H5Dcreate2(file, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
  gsyrk_status status = *dataset < 0 ? gs_hdf5_failed(error) : GSYRK_OK;
  H5Pclose(creation);
  H5Sclose(space);
  return status;
}

gsyrk_status gs_dataset_close(hid_t dataset, gsyrk_status status, gs_error *error) {
  errno = 0;
  return H5Dclose(dataset) < 0 && status == GSYRK_OK ? gs_hdf5_failed(error) : status;
}

static gsyrk_status transfer(hid_t dataset, hid_t type, int64_t first, int64_t count, void *into,
                             const void *from, gs_error *error) {
  hsize_t start[H5S_MAX_RANK] = {(hsize_t)first};
  hsize_t extent[H5S_MAX_RANK];
  hid_t stored = H5Dget_space(dataset);
  int rank = H5Sget_simple_extent_dims(stored, extent, NULL);
  extent[0] = (hsize_t)count;
  hid_t memory = H5Screate_simple(rank, extent, NULL);
  errno = 0;
  herr_t result = H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, extent, NULL);
  if (result >= 0 && H5Sget_simple_extent_npoints(memory) != 0)
    result = into ? H5Dread(dataset, type, memory, stored, H5P_DEFAULT, into)
                  : H5Dwrite(dataset, type, memory, stored, H5P_DEFAULT, from);
  gsyrk_status status = result < 0 ? gs_hdf5_failed(error) : GSYRK_OK;
  int cause = errno;
  H5Sclose(memory);
  H5Sclose(stored);
  errno = cause;
  return status;
}

gsyrk_status gs_rows_read(hid_t dataset, hid_t type, int64_t first, int64_t count, void *rows,
                          gs_error *error) {
  return transfer(dataset, type, first, count, rows, NULL, error);
}

gsyrk_status gs_rows_write(hid_t dataset, hid_t type, int64_t first, int64_t count,
                           const void *rows, gs_error *error) {
  /* MPI-IO fails a write that the system cut short, and a second try completes it or shows why not.
   * An error from the disk is never retried: it may be the only report of an earlier lost write. */
  gsyrk_status status = transfer(dataset, type, first, count, NULL, rows, error);
  if (status == GSYRK_OK || gs_is_storage_error(errno)) return status;
  return transfer(dataset, type, first, count, NULL, rows, error);
}
