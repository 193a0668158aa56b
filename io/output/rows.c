#include "io/output/rows.h"

#include <errno.h>
#include <string.h>

const gs_record_field gs_record_fields[GS_RECORD_FIELDS] = {
    {".", "gsyrk_version", offsetof(gs_record, version)},
    {".", "command", offsetof(gs_record, command)},
    {".", "options", offsetof(gs_record, options)},
    {".", "reading", offsetof(gs_record, reading)},
    {".", "inputs", offsetof(gs_record, inputs)},
    {GS_BOOKKEEPING, "directory", offsetof(gs_record, directory)}};

hid_t gs_mark_type(void) {
  hid_t streamed = H5Tarray_create2(H5T_STD_U64LE, 1, (hsize_t[]){GS_MAX_STREAMED});
  hid_t device = H5Tcopy(H5T_C_S1);
  H5Tset_size(device, sizeof(gs_device_tag));
  hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(gs_mark));
  H5Tinsert(type, "checksum", offsetof(gs_mark, checksum), H5T_STD_U64LE);
  H5Tinsert(type, "streamed", offsetof(gs_mark, streamed), streamed);
  H5Tinsert(type, "overflows", offsetof(gs_mark, warnings.overflows), H5T_STD_I64LE);
  H5Tinsert(type, "undefined_means", offsetof(gs_mark, warnings.undefined_means), H5T_STD_I64LE);
  H5Tinsert(type, "failed", offsetof(gs_mark, warnings.failed), H5T_STD_I64LE);
  H5Tinsert(type, "device", offsetof(gs_mark, device), device);
  H5Tinsert(type, "seal", offsetof(gs_mark, seal), H5T_STD_U64LE);
  H5Tclose(device);
  H5Tclose(streamed);
  return type;
}

hid_t gs_string_type(void) {
  hid_t type = H5Tcopy(H5T_C_S1);
  H5Tset_size(type, H5T_VARIABLE);
  H5Tset_cset(type, H5T_CSET_UTF8);
  return type;
}

gsyrk_status gs_cannot(const char *verb, const char *path, gs_error *error) {
  return GS_FAIL(error, GSYRK_FAILED, "cannot %s %s: %s", verb, gs_shown(path).text, error->text);
}

gsyrk_status gs_system_cannot(const char *verb, const char *path, gs_error *error) {
  gs_error_set(error, "%s", strerror(errno));
  return gs_cannot(verb, path, error);
}

/* MPI-IO reports every failure of the storage in the same words, but leaves errno behind. */
gsyrk_status gs_hdf5_failed(gs_error *error) {
  int cause = errno;
  bool storage = cause == ENOSPC || cause == EDQUOT || cause == EFBIG || cause == EIO ||
                 cause == EROFS || cause == ESTALE;
  return GS_FAIL(error, GSYRK_FAILED, "%s", storage ? strerror(cause) : gs_h5_cause().text);
}

gsyrk_status gs_put_attribute(hid_t file, const char *owner, const char *name, hid_t type,
                              hid_t space, const void *values, gs_error *error) {
  hid_t attribute =
      H5Acreate_by_name(file, owner, name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  bool failed = attribute < 0 || H5Awrite(attribute, type, values) < 0;
  gsyrk_status status = failed ? gs_hdf5_failed(error) : GSYRK_OK;
  H5Aclose(attribute);
  H5Sclose(space);
  return status;
}

int gs_get_attribute(hid_t file, const char *owner, const char *name, hid_t type, void *values,
                     int most) {
  hid_t attribute = H5Aopen_by_name(file, owner, name, H5P_DEFAULT, H5P_DEFAULT);
  hid_t space = H5Aget_space(attribute);
  hssize_t count = H5Sget_simple_extent_npoints(space);
  bool read = count > 0 && count <= most && H5Aread(attribute, type, values) >= 0;
  H5Sclose(space);
  H5Aclose(attribute);
  return read ? (int)count : 0;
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
  H5Sclose(memory);
  H5Sclose(stored);
  return status;
}

gsyrk_status gs_rows_read(hid_t dataset, hid_t type, int64_t first, int64_t count, void *rows,
                          gs_error *error) {
  return transfer(dataset, type, first, count, rows, NULL, error);
}

gsyrk_status gs_rows_write(hid_t dataset, hid_t type, int64_t first, int64_t count,
                           const void *rows, gs_error *error) {
  /* MPI-IO fails a write that the system cut short. A second try completes it or shows why not. */
  if (transfer(dataset, type, first, count, NULL, rows, error) == GSYRK_OK) return GSYRK_OK;
  return transfer(dataset, type, first, count, NULL, rows, error);
}
