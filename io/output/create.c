/* Creates a new output file at its full size, with all of its HDF5 metadata, on one rank. */
#include "io/output/create.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "io/output/global_heap.h"
#include "io/output/matlab.h"
#include "io/output/record.h"
#include "io/output/system.h"

/* Large datasets start on a stripe boundary of a parallel file system. */
enum { ALIGNMENT = 1 << 20, ALIGNED_FROM = 16 << 20, STAT_BLOCK = 512 };

int64_t gs_free_bytes(const gs_names *names) {
  struct statvfs disk;
  if (statvfs(names->folder, &disk) != 0 || disk.f_blocks == 0) return INT64_MAX / 2; /* unknown */
  return (int64_t)(disk.f_bavail * disk.f_frsize);
}

static int64_t bytes_freed_by_removing(const char *path) {
  struct stat file;
  return stat(path, &file) == 0 && file.st_nlink == 1 ? file.st_blocks * STAT_BLOCK : 0;
}

gsyrk_status gs_output_check_space(const gs_names *names, int64_t bytes, gs_error *error) {
  int64_t room = gs_free_bytes(names) + bytes_freed_by_removing(names->finished) +
                 bytes_freed_by_removing(names->partial);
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

static gsyrk_status write_attributes(hid_t file, const gs_contents *contents, gs_error *error) {
  GS_TRY(gs_record_write(file, &contents->record, error));
  const char *names[GS_MAX_OUTPUTS];
  for (int d = 0; d < contents->dataset_count; d++) names[d] = contents->datasets[d].name;
  GS_TRY(gs_strings_write(file, GS_JOB_GROUP, "datasets", contents->dataset_count, names, error));
  return gs_attribute_write(file, GS_JOB_GROUP, "checksum", H5T_NATIVE_UINT64, 0,
                            &(uint64_t){gs_contents_checksum(contents)}, error);
}

/* Creates a contiguous dataset, without filling it: the unwritten parts of a new file read as 0.
 * Its storage is allocated at once, except for the trailer's: see write_trailer. */
static gsyrk_status create_dataset(hid_t file, const char *name, hid_t type, int rank,
                                   const int64_t *shape, const void *values, gs_error *error) {
  hid_t space = H5Screate_simple(rank, (const hsize_t *)shape, NULL);
  hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
  bool late = strcmp(name, GS_TRAILER_DATASET) == 0;
  H5Pset_alloc_time(creation, late ? H5D_ALLOC_TIME_LATE : H5D_ALLOC_TIME_EARLY);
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

/* Creates a dataset, in the form that MATLAB needs if this is a MAT-file. There [L] becomes [L, 1],
 * which MATLAB shows with a column for each batch, like the other results. */
static gsyrk_status create_array(hid_t file, const char *name, hid_t type, int rank,
                                 const int64_t *shape, const void *values, gs_error *error) {
  if (!gs_is_matlab_file(file)) return create_dataset(file, name, type, rank, shape, values, error);
  const int64_t extents[] = {shape[0], rank > 1 ? shape[1] : 1, rank > 2 ? shape[2] : 1};
  rank = rank > 1 ? rank : 2;
  if (extents[0] && extents[1] && extents[2]) {
    GS_TRY(create_dataset(file, name, type, rank, extents, values, error));
  } else {
    const int64_t reversed[] = {extents[2], extents[1], extents[0]};
    GS_TRY(create_dataset(file, name, H5T_NATIVE_UINT64, 1, &(int64_t){rank}, reversed + 3 - rank,
                          error));
    GS_TRY(gs_matlab_set_empty(file, name, error));
  }
  return gs_matlab_set_class(file, name, gs_matlab_class(type), error);
}

static gsyrk_status create_ledger(hid_t file, int64_t blocks, gs_error *error) {
  hid_t type = gs_ledger_type(file, GS_FORMAT_VERSION);
  gsyrk_status status = create_array(file, GS_LEDGER_DATASET, type, gs_is_matlab_file(file) ? 2 : 1,
                                     (int64_t[]){blocks, sizeof(gs_mark)}, NULL, error);
  H5Tclose(type);
  return status;
}

static gsyrk_status write_objects(hid_t file, bool matlab, const gs_contents *contents,
                                  gs_error *error) {
  GS_TRY(write_attributes(file, contents, error));
  if (matlab) GS_TRY(gs_matlab_set_class(file, GS_JOB_GROUP, "struct", error));
  GS_TRY(create_array(file, GS_BLOCKS_DATASET, H5T_NATIVE_INT64, 1,
                      &(int64_t){contents->blocks + 1}, contents->firsts, error));
  GS_TRY(create_ledger(file, contents->blocks, error));
  GS_TRY(create_array(file, GS_TRAILER_DATASET, H5T_NATIVE_INT64, 1, &(int64_t){2}, NULL, error));
  if (contents->extras.write) GS_TRY(contents->extras.write(contents->extras.state, file, error));
  for (const gs_dataset *d = contents->datasets; d < contents->datasets + contents->dataset_count;
       d++)
    GS_TRY(create_array(file, d->name, gs_h5_type(d->type), d->rank, d->shape, NULL, error));
  return GSYRK_OK;
}

/* An upper bound on the size of HDF5's object headers. Reserved in one piece, they all lie before
 * the results, and so survive a truncation. The global heap does too, as it is written first. */
static hsize_t metadata_bytes(const gs_contents *contents) {
  return 3072 + 512 * (hsize_t)(contents->dataset_count + contents->extras.count) +
         sizeof(gs_heap_id) * (hsize_t)contents->record.argument_count;
}

/* The caller closes the property list. */
static hid_t file_access(void) {
  hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  /* The layout of HDF5 1.8 is the oldest whose metadata has checksums. */
  H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);
  H5Pset_small_data_block_size(access, 0); /* no unused space after small datasets */
  return access;
}

static gsyrk_status write_metadata(const gs_names *names, const gs_contents *contents,
                                   gs_error *error) {
  hid_t creation = H5Pcreate(H5P_FILE_CREATE);
  hid_t access = file_access();
  H5Pset_obj_track_times(creation, false);
  H5Pset_meta_block_size(access, metadata_bytes(contents));
  if (names->matlab) /* HDF5 cannot align to more than the user block's size */
    H5Pset_userblock(creation, GS_MATLAB_HEADER_BYTES);
  else
    H5Pset_alignment(access, ALIGNED_FROM, ALIGNMENT);
  errno = 0;
  hid_t file = H5Fcreate(names->draft, H5F_ACC_EXCL, creation, access);
  gsyrk_status status =
      file < 0 ? gs_hdf5_failed(error) : write_objects(file, names->matlab, contents, error);
  if (H5Fclose(file) < 0 && status == GSYRK_OK) status = gs_hdf5_failed(error);
  H5Pclose(access);
  H5Pclose(creation);
  return status;
}

/* The trailer must be the last bytes of the file. HDF5 forgets the gaps in a file when it closes
 * it, so storage that is allocated after reopening goes to the end. */
static gsyrk_status write_trailer(const gs_names *names, gs_error *error) {
  hid_t access = file_access();
  errno = 0;
  hid_t file = H5Fopen(names->draft, H5F_ACC_RDWR, access);
  gsyrk_status status = file < 0 ? gs_hdf5_failed(error) : GSYRK_OK;
  hid_t trailer = H5Dopen2(file, GS_TRAILER_DATASET, H5P_DEFAULT);
  if (status == GSYRK_OK)
    status = gs_rows_write(trailer, H5T_NATIVE_INT64, 0, 2,
                           &(gs_trailer){.magic = GS_TRAILER_MAGIC}, error);
  if (H5Dclose(trailer) < 0 && status == GSYRK_OK) status = gs_hdf5_failed(error);
  if (H5Fclose(file) < 0 && status == GSYRK_OK) status = gs_hdf5_failed(error);
  H5Pclose(access);
  return status;
}

static gsyrk_status write_draft(const gs_names *names, const gs_contents *contents,
                                gs_error *error) {
  GS_TRY(write_metadata(names, contents, error));
  GS_TRY(write_trailer(names, error));
  int file = open(names->draft, O_RDWR | O_CLOEXEC);
  bool done = file >= 0 && (!names->matlab || gs_matlab_write_header(file)) &&
              gs_reserve(file, lseek(file, 0, SEEK_END)) && fsync(file) == 0;
  gsyrk_status status = done ? GSYRK_OK : GS_FAIL(error, GSYRK_FAILED, "%s", strerror(errno));
  if (file >= 0) close(file);
  return status;
}

gsyrk_status gs_output_create(const gs_names *names, const gs_contents *contents, gs_error *error) {
  int64_t bytes = contents->firsts[contents->blocks] *
                  gs_result_bytes(contents->datasets, contents->dataset_count);
  if (bytes > gs_free_bytes(names)) GS_TRY(gs_remove(names->partial, error));
  if (bytes > gs_free_bytes(names)) GS_TRY(gs_remove(names->finished, error));
  if (write_draft(names, contents, error) != GSYRK_OK) {
    unlink(names->draft);
    return gs_cannot("create", names->partial, error);
  }
  gsyrk_status status = gs_remove(names->finished, error);
  if (status == GSYRK_OK) status = gs_move(names, names->draft, names->partial, error);
  if (status != GSYRK_OK) unlink(names->draft);
  return status;
}
