#include "io/output/create.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "io/output/matlab.h"

/* Large datasets start on a stripe of a parallel file system, and so on a page. */
enum { ALIGNMENT = 1 << 20, ALIGNED_FROM = 16 << 20, STAT_BLOCK = 512 };

int64_t gs_free_bytes(const gs_names *names) {
  struct statvfs disk;
  if (statvfs(names->folder, &disk) != 0 || disk.f_blocks == 0) return INT64_MAX / 2; /* unknown */
  return (int64_t)(disk.f_bavail * disk.f_frsize);
}

static int64_t bytes_held(const char *path) {
  struct stat file;
  return stat(path, &file) == 0 && file.st_nlink == 1 ? file.st_blocks * STAT_BLOCK : 0;
}

gsyrk_status gs_output_check_space(const gs_names *names, int64_t bytes, gs_error *error) {
  int64_t room = gs_free_bytes(names) + bytes_held(names->finished) + bytes_held(names->partial);
  if (bytes <= room) return gs_output_check_size_limit(names->finished, bytes, error);
  gs_error_set(error, "%s: it needs %" PRId64 " bytes, and the disk has %" PRId64 " free",
               strerror(ENOSPC), bytes, room);
  return gs_cannot("create", names->finished, error);
}

gsyrk_status gs_output_check_size_limit(const char *path, int64_t bytes, gs_error *error) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || (rlim_t)bytes <= limit.rlim_cur) return GSYRK_OK;
  gs_error_set(error,
               "%s: it needs %" PRId64 " bytes, and the file-size limit (ulimit -f) is %" PRIu64,
               strerror(EFBIG), bytes, (uint64_t)limit.rlim_cur);
  return gs_cannot("write", path, error);
}

static hid_t list_space(int count) { return H5Screate_simple(1, (hsize_t[]){count}, NULL); }

static gsyrk_status put_record(hid_t file, hid_t string, const gs_contents *contents,
                               gs_error *error) {
  const gs_record *record = &contents->record;
  GS_TRY(gs_put_attribute(file, ".", "format_version", H5T_NATIVE_INT, H5Screate(H5S_SCALAR),
                          &(int){GS_FORMAT_VERSION}, error));
  for (const gs_record_field *f = gs_record_fields; f < gs_record_fields + GS_RECORD_FIELDS; f++)
    GS_TRY(gs_put_attribute(file, f->owner, f->name, string, H5Screate(H5S_SCALAR),
                            (const char *)record + f->offset, error));
  const char *names[GS_MAX_OUTPUTS];
  for (int d = 0; d < contents->dataset_count; d++) names[d] = contents->datasets[d].name;
  GS_TRY(gs_put_attribute(file, GS_BOOKKEEPING, "datasets", string,
                          list_space(contents->dataset_count), names, error));
  return gs_put_attribute(file, GS_BOOKKEEPING, "arguments", string,
                          list_space(record->argument_count), record->arguments, error);
}

/* Contiguous, placed at once and never filled: what a new file has not had written reads as 0. */
static gsyrk_status put_dataset(hid_t file, const char *name, hid_t type, int rank,
                                const int64_t *shape, const void *values, gs_error *error) {
  hid_t space = H5Screate_simple(rank, (const hsize_t *)shape, NULL);
  hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
  H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
  H5Pset_obj_track_times(creation, false);
  hid_t dataset = H5Dcreate2(file, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
  gsyrk_status status = dataset < 0 ? gs_hdf5_failed(error) : GSYRK_OK;
  if (status == GSYRK_OK && values) status = gs_rows_write(dataset, type, 0, *shape, values, error);
  if (H5Dclose(dataset) < 0 && status == GSYRK_OK) status = gs_hdf5_failed(error);
  H5Pclose(creation);
  H5Sclose(space);
  return status;
}

/* In a MAT-file a list becomes a row vector: a column for each batch, like the other results. */
static gsyrk_status put_array(hid_t file, const char *name, hid_t type, int rank,
                              const int64_t *shape, const void *values, gs_error *error) {
  if (!gs_is_matlab_file(file)) return put_dataset(file, name, type, rank, shape, values, error);
  const int64_t extents[] = {shape[0], rank > 1 ? shape[1] : 1, rank > 2 ? shape[2] : 1};
  rank = rank > 1 ? rank : 2;
  if (extents[0] && extents[1] && extents[2]) {
    GS_TRY(put_dataset(file, name, type, rank, extents, values, error));
  } else {
    const int64_t reversed[] = {extents[2], extents[1], extents[0]};
    GS_TRY(put_dataset(file, name, H5T_NATIVE_UINT64, 1, &(int64_t){rank}, reversed + 3 - rank,
                       error));
    GS_TRY(gs_matlab_set_empty(file, name, error));
  }
  return gs_matlab_set_class(file, name, gs_matlab_class(type), error);
}

static gsyrk_status put_ledger(hid_t file, int64_t blocks, gs_error *error) {
  hid_t type = gs_ledger_type(file);
  gsyrk_status status = put_array(file, GS_LEDGER_DATASET, type, gs_is_matlab_file(file) ? 2 : 1,
                                  (int64_t[]){blocks, sizeof(gs_mark)}, NULL, error);
  H5Tclose(type);
  return status;
}

static gsyrk_status put_contents(hid_t file, hid_t string, bool matlab, const gs_contents *contents,
                                 gs_error *error) {
  if (H5Gclose(H5Gcreate2(file, GS_BOOKKEEPING, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)) < 0)
    return gs_hdf5_failed(error);
  if (matlab) GS_TRY(gs_matlab_set_class(file, GS_BOOKKEEPING, "struct", error));
  GS_TRY(put_record(file, string, contents, error));
  GS_TRY(put_array(file, GS_BLOCKS_DATASET, H5T_NATIVE_INT64, 1, &(int64_t){contents->blocks + 1},
                   contents->firsts, error));
  GS_TRY(put_ledger(file, contents->blocks, error));
  for (const gs_dataset *d = contents->datasets; d < contents->datasets + contents->dataset_count;
       d++)
    GS_TRY(put_array(file, d->name, gs_h5_type(d->type), d->rank, d->shape, NULL, error));
  return GSYRK_OK;
}

static gsyrk_status write_draft(const gs_names *names, const gs_contents *contents,
                                gs_error *error) {
  hid_t string = gs_string_type();
  hid_t creation = H5Pcreate(H5P_FILE_CREATE);
  hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_libver_bounds(access, H5F_LIBVER_EARLIEST, H5F_LIBVER_V110);
  if (names->matlab) /* HDF5 aligns to no more than the user block's size */
    H5Pset_userblock(creation, GS_MATLAB_HEADER_BYTES);
  else
    H5Pset_alignment(access, ALIGNED_FROM, ALIGNMENT);
  H5Pset_file_locking(access, false, true);
  errno = 0;
  hid_t file = H5Fcreate(names->draft, H5F_ACC_EXCL, creation, access);
  gsyrk_status status =
      file < 0 ? gs_hdf5_failed(error) : put_contents(file, string, names->matlab, contents, error);
  if (H5Fclose(file) < 0 && status == GSYRK_OK) status = gs_hdf5_failed(error);
  H5Pclose(access);
  H5Pclose(creation);
  H5Tclose(string);
  return status;
}

/* Reserves and syncs it. Not posix_fallocate, which writes to every block where the file system
 * cannot reserve. */
static gsyrk_status complete_draft(const gs_names *names, gs_error *error) {
  int file = open(names->draft, O_RDWR | O_CLOEXEC);
  bool done = file >= 0 && (!names->matlab || gs_matlab_put_header(file)) &&
              (fallocate(file, 0, 0, lseek(file, 0, SEEK_END)) == 0 || errno == EOPNOTSUPP) &&
              fsync(file) == 0;
  gsyrk_status status = done ? GSYRK_OK : GS_FAIL(error, GSYRK_FAILED, "%s", strerror(errno));
  if (file >= 0) close(file);
  return status;
}

gsyrk_status gs_output_create(const gs_names *names, const gs_contents *contents, gs_error *error) {
  int64_t bytes = contents->firsts[contents->blocks] *
                  gs_result_bytes(contents->datasets, contents->dataset_count);
  if (bytes > gs_free_bytes(names)) GS_TRY(gs_remove(names->partial, error));
  if (bytes > gs_free_bytes(names)) GS_TRY(gs_remove(names->finished, error));
  if (write_draft(names, contents, error) != GSYRK_OK || complete_draft(names, error) != GSYRK_OK) {
    unlink(names->draft);
    return gs_cannot("create", names->partial, error);
  }
  gsyrk_status status = gs_remove(names->finished, error);
  if (status == GSYRK_OK) status = gs_move(names, names->draft, names->partial, error);
  if (status != GSYRK_OK) unlink(names->draft);
  return status;
}
