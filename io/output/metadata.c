/* Reads the metadata of an existing output, and refuses it if anything is missing or damaged. */
#include "io/output/metadata.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/output/matlab.h"
#include "io/output/record.h"
#include "io/output/system.h"
#include "io/output/trial_read.h"
#include "kernels/problem.h"

enum {
  MARKS_PER_READ = 512,
  MAX_METADATA_AFTER_DATA = 1 << 16 /* bytes; in format 1, some can follow the last dataset */
};

typedef struct byte_range {
  int64_t start, stop;
} byte_range;

typedef struct parser {
  const char *path;
  hid_t file;
  gs_contents *contents;
  gs_layout *layout;
  int64_t firsts_offset;                 /* where GS_BLOCKS_DATASET begins */
  uint64_t checksum;                     /* the attribute of that name */
  byte_range ranges[GS_MAX_OUTPUTS + 3]; /* of the datasets so far, to find overlaps */
  int range_count;
} parser;

static gsyrk_status damaged(const parser *in, const char *what, gs_error *error) {
  return GS_FAIL(error, GSYRK_INVALID, "%s is damaged: its %s is missing or wrong",
                 gs_shown(in->path).text, gs_shown(what).text);
}

/* The attribute format_version, or 0 if the file has none. */
static int read_format(hid_t file) {
  int format = 0;
  return gs_attribute_read(file, ".", "format_version", H5T_NATIVE_INT, &format) ? format : 0;
}

static bool is_model(hid_t file) {
  char *command = NULL;
  bool model = gs_strings_read(file, ".", "command", 1, &command) && strcmp(command, "als") == 0;
  free(command);
  return model;
}

static gsyrk_status read_record(parser *in, gs_error *error) {
  int format = in->layout->format = read_format(in->file);
  if (!format)
    return GS_FAIL(error, GSYRK_INVALID, "%s is not an output of gsyrk, or is damaged",
                   gs_shown(in->path).text);
  if (format < 1 || format > GS_FORMAT_VERSION)
    return GS_FAIL(error, GSYRK_INVALID, "%s has format %d, and gsyrk %s reads formats 1 to %d",
                   gs_shown(in->path).text, format, GS_VERSION, GS_FORMAT_VERSION);
  if (is_model(in->file))
    return GS_FAIL(error, GS_IS_MODEL, "%s is a model of gsyrk als", gs_shown(in->path).text);
  const char *missing = gs_record_read(in->file, format, &in->contents->record);
  return missing ? damaged(in, missing, error) : GSYRK_OK;
}

/* Returns the dataset's rank, or 0 unless it has this type. */
static int read_extents(hid_t dataset, hid_t type, hsize_t *extents) {
  if (gs_matlab_is_empty(dataset)) return gs_matlab_empty_shape(dataset, type, extents);
  hid_t stored = H5Dget_type(dataset);
  hid_t space = H5Dget_space(dataset);
  int rank = H5Tequal(stored, type) > 0 ? H5Sget_simple_extent_dims(space, extents, NULL) : 0;
  H5Sclose(space);
  H5Tclose(stored);
  return rank;
}

/* Notes where a dataset of `bytes` begins. False unless it is contiguous, inside the file, and
 * apart from the other datasets. */
static bool locate(parser *in, hid_t dataset, int64_t bytes, int64_t *offset) {
  if (bytes == 0) return true;
  haddr_t start = H5Dget_offset(dataset), end = (haddr_t)in->layout->file_bytes;
  /* In a file with a user block, HDF5 gives an offset even for a dataset without storage. */
  if (start > end || (haddr_t)bytes > end - start || H5Dget_storage_size(dataset) != (hsize_t)bytes)
    return false;
  byte_range range = {(int64_t)start, (int64_t)start + bytes};
  for (const byte_range *other = in->ranges; other < in->ranges + in->range_count; other++)
    if (range.start < other->stop && other->start < range.stop) return false;
  in->ranges[in->range_count++] = range;
  *offset = range.start;
  return true;
}

/* Finds a dataset's shape and offset. Returns its rank, or 0 unless it has this type and is stored
 * as an output stores it. */
static int inspect(parser *in, const char *name, hid_t type, int64_t shape[3], int64_t *offset) {
  hid_t dataset = H5Dopen2(in->file, name, H5P_DEFAULT);
  hsize_t extents[H5S_MAX_RANK];
  int rank = read_extents(dataset, type, extents);
  bool valid = rank >= 1 && rank <= 3;
  int64_t bytes = (int64_t)H5Tget_size(type);
  for (int axis = rank - 1; valid && axis >= 0; axis--) {
    shape[axis] = (int64_t)extents[axis];
    valid = shape[axis] >= 0 && !__builtin_mul_overflow(bytes, shape[axis], &bytes);
  }
  valid = valid && locate(in, dataset, bytes, offset);
  H5Dclose(dataset);
  return valid ? rank : 0;
}

/* How many rows of `row_bytes` a dataset has, or -1 if it is anything else. */
static int64_t count_rows(parser *in, const char *name, hid_t type, int64_t row_bytes,
                          int64_t *offset) {
  int64_t shape[3] = {0, 1, 1};
  int rank = inspect(in, name, type, shape, offset);
  return rank && rank < 3 && (int64_t)H5Tget_size(type) * shape[1] == row_bytes ? shape[0] : -1;
}

static int64_t count_marks(parser *in) {
  int format = in->layout->format;
  hid_t type = gs_ledger_type(in->file, format);
  int64_t marks =
      count_rows(in, GS_LEDGER_DATASET, type, gs_mark_bytes(format), &in->layout->ledger);
  H5Tclose(type);
  return marks;
}

static gsyrk_status count_blocks(parser *in, gs_error *error) {
  int64_t blocks = in->contents->blocks = count_marks(in);
  if (blocks < 0) return damaged(in, GS_LEDGER_DATASET, error);
  int64_t firsts =
      count_rows(in, GS_BLOCKS_DATASET, H5T_NATIVE_INT64, sizeof(int64_t), &in->firsts_offset);
  return firsts == blocks + 1 ? GSYRK_OK : damaged(in, GS_BLOCKS_DATASET, error);
}

static gsyrk_status read_datasets(parser *in, gs_error *error) {
  gs_contents *contents = in->contents;
  char *names[GS_MAX_OUTPUTS];
  int count = gs_strings_read(in->file, GS_JOB_GROUP, "datasets", GS_MAX_OUTPUTS, names);
  if (!count) return damaged(in, "datasets", error);
  contents->dataset_count = count;
  for (int d = 0; d < count; d++) contents->datasets[d].name = names[d];
  for (int d = 0; d < count; d++) {
    gs_dataset *dataset = &contents->datasets[d];
    for (gsyrk_type type = GSYRK_F16; type <= GSYRK_I64 && !dataset->rank; type++) {
      dataset->type = type;
      dataset->rank =
          inspect(in, dataset->name, gs_h5_type(type), dataset->shape, &in->layout->results[d]);
    }
    if (!dataset->rank) return damaged(in, dataset->name, error);
  }
  return GSYRK_OK;
}

/* A short file is later extended to the size in its superblock, which has no checksum in format 1.
 * This refuses a size that is far past the end of both the file and its datasets. */
static gsyrk_status check_size(const parser *in, gs_error *error) {
  struct stat file;
  if (stat(in->path, &file) != 0) return gs_system_cannot("read", in->path, error);
  int64_t most = file.st_size;
  for (int r = 0; r < in->range_count; r++)
    most = gs_max(most, in->ranges[r].stop + MAX_METADATA_AFTER_DATA);
  return in->layout->file_bytes <= most ? GSYRK_OK : damaged(in, "size", error);
}

/* The size that the superblock gives, or 0. */
static int64_t recorded_size(hid_t file) {
  haddr_t end = 0;
  return H5Fget_eoa(file, &end) >= 0 && end < INT64_MAX / 2 ? (int64_t)end : 0;
}

static gsyrk_status read_objects(parser *in, gs_error *error) {
  gs_layout *layout = in->layout;
  layout->file_bytes = recorded_size(in->file);
  GS_TRY(read_record(in, error));
  GS_TRY(count_blocks(in, error));
  GS_TRY(read_datasets(in, error));
  if (layout->format == 1) return check_size(in, error);
  if (count_rows(in, GS_TRAILER_DATASET, H5T_NATIVE_INT64, sizeof(int64_t), &layout->trailer) != 2)
    return damaged(in, GS_TRAILER_DATASET, error);
  gs_attribute_read(in->file, GS_JOB_GROUP, "checksum", H5T_NATIVE_UINT64, &in->checksum);
  return GSYRK_OK;
}

/* Reads all that needs HDF5. The work does not grow with the number of blocks. */
static gsyrk_status read_with_hdf5(parser *in, gs_error *error) {
  hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_fapl_sec2(access);
  gs_h5_allow_truncated(access);
  errno = 0;
  in->file = H5Fopen(in->path, H5F_ACC_RDONLY, access);
  gsyrk_status status = in->file >= 0 ? read_objects(in, error)
                                      : GS_FAIL(error, GSYRK_INVALID,
                                                "%s is not an output of gsyrk, or is damaged (%s)",
                                                gs_shown(in->path).text, gs_h5_cause().text);
  /* A failed read must not be reported as damage, for which the remedy is to discard the file. */
  if (status != GSYRK_OK && (errno == EIO || errno == ESTALE))
    status = gs_system_cannot("read", in->path, error);
  H5Fclose(in->file);
  H5Pclose(access);
  return status;
}

/* Reads the first batch of each block, and checks that the blocks cover each dataset in order. */
static gsyrk_status read_firsts(const parser *in, gs_error *error) {
  gs_contents *contents = in->contents;
  int64_t bytes = (contents->blocks + 1) * (int64_t)sizeof(int64_t);
  int64_t *firsts = contents->firsts = malloc((size_t)bytes);
  if (!firsts) return GS_FAIL(error, GSYRK_NO_MEMORY, "out of memory");
  int file = open(in->path, O_RDONLY | O_CLOEXEC);
  bool read = file >= 0 && gs_read_at(file, in->firsts_offset, bytes, firsts);
  gsyrk_status status = read ? GSYRK_OK : gs_system_cannot("read", in->path, error);
  if (file >= 0) close(file);
  if (!read) return status;
  bool rising = firsts[0] == 0;
  for (int64_t b = 0; b < contents->blocks; b++) rising = rising && firsts[b] < firsts[b + 1];
  if (!rising) return damaged(in, GS_BLOCKS_DATASET, error);
  for (int d = 0; d < contents->dataset_count; d++)
    if (contents->datasets[d].shape[0] != firsts[contents->blocks])
      return damaged(in, contents->datasets[d].name, error);
  return GSYRK_OK;
}

/* Whether the file has HDF5's superblock of version 2, as format 2 does. HDF5 then verifies a
 * checksum before it decodes any piece of the metadata that gsyrk asks it for. */
static bool has_checksummed_metadata(const char *path) {
  static const char signature[] = {'\x89', 'H', 'D', 'F', '\r', '\n', '\x1a', '\n', 2};
  char start[GS_MATLAB_HEADER_BYTES + sizeof signature];
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  bool read = gs_read_at(file, 0, sizeof start, start);
  close(file);
  return read && (memcmp(start, signature, sizeof signature) == 0 ||
                  memcmp(start + GS_MATLAB_HEADER_BYTES, signature, sizeof signature) == 0);
}

static gsyrk_status try_reading(const char *path, gs_error *error) {
  gs_metadata metadata = {0};
  parser in = {.path = path, .contents = &metadata.contents, .layout = &metadata.layout};
  gsyrk_status status = read_with_hdf5(&in, error);
  gs_metadata_free(&metadata);
  return status;
}

/* A constructor, so that the subprocess never reaches main, which would initialise MPI. glibc
 * passes it main's arguments. */
__attribute__((constructor)) static void run_trial_read(int argc, char **argv) {
  gs_trial_read_if_subprocess(argc, argv, try_reading);
}

gsyrk_status gs_metadata_read(const char *path, gs_metadata *metadata, gs_error *error) {
  *metadata = (gs_metadata){0};
  if (!has_checksummed_metadata(path)) GS_TRY(gs_trial_read(path, error));
  parser in = {.path = path, .contents = &metadata->contents, .layout = &metadata->layout};
  GS_TRY(read_with_hdf5(&in, error));
  GS_TRY(read_firsts(&in, error));
  if (in.layout->format == 1 || in.checksum == gs_contents_checksum(in.contents)) return GSYRK_OK;
  return GS_FAIL(error, GSYRK_INVALID,
                 "%s is damaged: its attributes and blocks do not match their checksum",
                 gs_shown(path).text);
}

void gs_metadata_free(gs_metadata *metadata) {
  gs_contents *contents = &metadata->contents;
  gs_stored_record_free(&contents->record);
  for (int d = 0; d < contents->dataset_count; d++) free((char *)contents->datasets[d].name);
  free(contents->firsts);
}

bool gs_is_unfinished_output(hid_t file) {
  if (H5Aexists(file, "gsyrk_version") <= 0) return false;
  int format = read_format(file);
  /* The file may be open with a driver for which recorded_size fails. */
  parser in = {.file = file, .layout = &(gs_layout){format, .file_bytes = INT64_MAX / 2}};
  int64_t blocks = count_marks(&in);
  hid_t ledger = H5Dopen2(file, GS_LEDGER_DATASET, H5P_DEFAULT);
  hid_t type = gs_ledger_type(file, format);
  gs_mark rows[MARKS_PER_READ];
  bool done = true;
  for (int64_t b = 0; b < blocks && done; b++) {
    int64_t row = b % MARKS_PER_READ;
    if (row == 0 && gs_rows_read(ledger, type, b, gs_min(MARKS_PER_READ, blocks - b), rows,
                                 &(gs_error){0}) != GSYRK_OK)
      memset(rows, 0, sizeof rows);
    gs_mark mark = gs_mark_decode((char *)rows + row * gs_mark_bytes(format), b, format);
    done = mark.seal && !mark.pending;
  }
  H5Tclose(type);
  H5Dclose(ledger);
  return !done;
}
