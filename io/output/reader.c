#include "io/output/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "io/output/matlab.h"
#include "kernels/problem.h"

enum { MOST_ARGUMENTS = 1024, MARKS_AT_ONCE = 512 };

struct gs_reader {
  const char *path;
  hid_t file, string, mark, ledger, datasets[GS_MAX_OUTPUTS];
  hsize_t file_bytes;
  char *dataset_names[GS_MAX_OUTPUTS];
  gs_contents contents;
};

gsyrk_status gs_output_check_idle(const char *path, gs_error *error) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) {
    gs_system_cannot("read", path, error);
    return GSYRK_INVALID;
  }
  bool busy = flock(file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK; /* as HDF5 locks */
  close(file);
  if (!busy) return GSYRK_OK;
  return GS_FAIL(error, GSYRK_INVALID, "%s is open for writing in another program; close it there",
                 gs_shown(path).text);
}

static gsyrk_status damaged(const gs_reader *reader, const char *what, gs_error *error) {
  return GS_FAIL(error, GSYRK_INVALID, "%s is damaged: its %s is missing or wrong",
                 gs_shown(reader->path).text, gs_shown(what).text);
}

static gsyrk_status get_strings(const gs_reader *reader, const char *owner, const char *name,
                                char **strings, int most, int *count, gs_error *error) {
  *count = gs_get_attribute(reader->file, owner, name, reader->string, strings, most);
  for (int s = 0; s < *count; s++)
    if (!strings[s]) return damaged(reader, name, error);
  return *count ? GSYRK_OK : damaged(reader, name, error);
}

static char **record_string(gs_record *record, int field) {
  return (char **)((char *)record + gs_record_fields[field].offset);
}

static gsyrk_status get_record(gs_reader *reader, gs_error *error) {
  int version = 0;
  if (!gs_get_attribute(reader->file, ".", "format_version", H5T_NATIVE_INT, &version, 1))
    return GS_FAIL(error, GSYRK_INVALID, "%s is not an output of gsyrk",
                   gs_shown(reader->path).text);
  if (version != GS_FORMAT_VERSION)
    return GS_FAIL(error, GSYRK_INVALID, "%s has format %d, and gsyrk %s reads only format %d",
                   gs_shown(reader->path).text, version, GS_VERSION, GS_FORMAT_VERSION);
  gs_record *record = &reader->contents.record;
  for (int f = 0; f < GS_RECORD_FIELDS; f++)
    GS_TRY(get_strings(reader, gs_record_fields[f].owner, gs_record_fields[f].name,
                       record_string(record, f), 1, &(int){0}, error));
  record->arguments = calloc(MOST_ARGUMENTS, sizeof *record->arguments);
  if (!record->arguments) return GS_FAIL(error, GSYRK_NO_MEMORY, "out of memory");
  return get_strings(reader, GS_BOOKKEEPING, "arguments", record->arguments, MOST_ARGUMENTS,
                     &record->argument_count, error);
}

static int get_extents(hid_t dataset, hid_t type, hsize_t *extents) {
  if (gs_matlab_is_empty(dataset)) return gs_matlab_empty_shape(dataset, type, extents);
  hid_t stored = H5Dget_type(dataset);
  hid_t space = H5Dget_space(dataset);
  int rank = H5Tequal(stored, type) > 0 ? H5Sget_simple_extent_dims(space, extents, NULL) : 0;
  H5Sclose(space);
  H5Tclose(stored);
  return rank;
}

/* The dataset's rank, or 0 unless it has this type and lies whole and in one piece in the file. */
static int get_shape(const gs_reader *reader, hid_t dataset, hid_t type, int64_t shape[3]) {
  hsize_t extents[H5S_MAX_RANK];
  int rank = get_extents(dataset, type, extents);
  if (rank < 1 || rank > 3) return 0;
  int64_t bytes = (int64_t)H5Tget_size(type);
  for (int axis = rank - 1; axis >= 0; axis--) {
    shape[axis] = (int64_t)extents[axis];
    if (shape[axis] < 0 || __builtin_mul_overflow(bytes, shape[axis], &bytes)) return 0;
  }
  haddr_t start = H5Dget_offset(dataset);
  bool inside = start <= reader->file_bytes && (hsize_t)bytes <= reader->file_bytes - start;
  /* Behind a user block, HDF5 gives an offset even for a dataset that has no room. */
  return bytes == 0 || (inside && H5Dget_storage_size(dataset) == (hsize_t)bytes) ? rank : 0;
}

/* How many rows of `row_bytes` the dataset has, or -1 if it is anything else. */
static int64_t count_rows(const gs_reader *reader, hid_t dataset, hid_t type, size_t row_bytes) {
  int64_t shape[3] = {0, 1, 1};
  int rank = get_shape(reader, dataset, type, shape);
  return rank && rank < 3 && H5Tget_size(type) * (size_t)shape[1] == row_bytes ? shape[0] : -1;
}

static gsyrk_status get_blocks(gs_reader *reader, hid_t dataset, gs_error *error) {
  gs_contents *contents = &reader->contents;
  contents->blocks = count_rows(reader, reader->ledger, reader->mark, sizeof(gs_mark));
  if (contents->blocks < 0) return damaged(reader, GS_LEDGER_DATASET, error);
  int64_t count = count_rows(reader, dataset, H5T_NATIVE_INT64, sizeof *contents->firsts);
  if (count != contents->blocks + 1) return damaged(reader, GS_BLOCKS_DATASET, error);
  contents->firsts = calloc((size_t)count, sizeof *contents->firsts);
  if (!contents->firsts) return GS_FAIL(error, GSYRK_NO_MEMORY, "out of memory");
  if (gs_rows_read(dataset, H5T_NATIVE_INT64, 0, count, contents->firsts, error) != GSYRK_OK)
    return gs_cannot("read", reader->path, error);
  bool rising = contents->firsts[0] == 0;
  for (int64_t b = 0; b < contents->blocks; b++)
    rising = rising && contents->firsts[b] < contents->firsts[b + 1];
  return rising ? GSYRK_OK : damaged(reader, GS_BLOCKS_DATASET, error);
}

static gsyrk_status get_dataset(gs_reader *reader, int d, gs_error *error) {
  gs_contents *contents = &reader->contents;
  gs_dataset *dataset = &contents->datasets[d];
  dataset->name = reader->dataset_names[d];
  reader->datasets[d] = H5Dopen2(reader->file, dataset->name, H5P_DEFAULT);
  for (gsyrk_type type = GSYRK_F16; type <= GSYRK_I64 && !dataset->rank; type++) {
    dataset->type = type;
    dataset->rank = get_shape(reader, reader->datasets[d], gs_h5_type(type), dataset->shape);
  }
  bool fits = dataset->rank && dataset->shape[0] == contents->firsts[contents->blocks];
  return fits ? GSYRK_OK : damaged(reader, dataset->name, error);
}

static gsyrk_status get_contents(gs_reader *reader, gs_error *error) {
  hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_file_locking(access, false, true); /* a lock of ours could stall a running job */
  H5Pset_sieve_buf_size(access, 0);
  errno = 0;
  reader->file = H5Fopen(reader->path, H5F_ACC_RDONLY, access);
  bool unreadable = errno == EIO || errno == ESTALE;
  gsyrk_status status = reader->file < 0 ? gs_hdf5_failed(error) : GSYRK_OK;
  H5Pclose(access);
  if (status != GSYRK_OK && unreadable) return gs_cannot("read", reader->path, error);
  if (status != GSYRK_OK)
    return GS_FAIL(error, GSYRK_INVALID, "%s is not an output of gsyrk, or is damaged (%s)",
                   gs_shown(reader->path).text, error->text);
  H5Fget_filesize(reader->file, &reader->file_bytes);
  GS_TRY(get_record(reader, error));
  reader->mark = gs_ledger_type(reader->file);
  reader->ledger = H5Dopen2(reader->file, GS_LEDGER_DATASET, H5P_DEFAULT);
  hid_t blocks = H5Dopen2(reader->file, GS_BLOCKS_DATASET, H5P_DEFAULT);
  status = get_blocks(reader, blocks, error);
  H5Dclose(blocks);
  GS_TRY(status);
  GS_TRY(get_strings(reader, GS_BOOKKEEPING, "datasets", reader->dataset_names, GS_MAX_OUTPUTS,
                     &reader->contents.dataset_count, error));
  for (int d = 0; d < reader->contents.dataset_count; d++) GS_TRY(get_dataset(reader, d, error));
  return GSYRK_OK;
}

gsyrk_status gs_reader_open(const char *path, gs_reader **reader, gs_error *error) {
  *reader = calloc(1, sizeof **reader);
  if (!*reader) return GS_FAIL(error, GSYRK_NO_MEMORY, "out of memory");
  **reader = (gs_reader){.path = path, .string = gs_string_type()};
  gsyrk_status status = get_contents(*reader, error);
  if (status == GSYRK_OK) return GSYRK_OK;
  gs_reader_close(*reader);
  *reader = NULL;
  return status;
}

void gs_reader_close(gs_reader *reader) {
  if (!reader) return;
  gs_record *record = &reader->contents.record;
  for (int f = 0; f < GS_RECORD_FIELDS; f++) H5free_memory(*record_string(record, f));
  for (int a = 0; a < record->argument_count; a++) H5free_memory(record->arguments[a]);
  for (int d = 0; d < GS_MAX_OUTPUTS; d++) {
    H5free_memory(reader->dataset_names[d]);
    H5Dclose(reader->datasets[d]);
  }
  H5Dclose(reader->ledger);
  H5Tclose(reader->mark);
  H5Tclose(reader->string);
  H5Fclose(reader->file);
  free(record->arguments);
  free(reader->contents.firsts);
  free(reader);
}

const gs_contents *gs_reader_contents(const gs_reader *reader) { return &reader->contents; }

gsyrk_status gs_reader_marks(gs_reader *reader, int64_t first, int64_t count, gs_mark *marks,
                             gs_error *error) {
  if (gs_rows_read(reader->ledger, reader->mark, first, count, marks, error) != GSYRK_OK)
    return gs_cannot("read", reader->path, error);
  return GSYRK_OK;
}

/* A seal is no proof against a faulty writer, and wild counts would overflow their sums. */
static bool is_valid(const gs_contents *file, const gs_mark *mark, int64_t block) {
  uint64_t batches = (uint64_t)(file->firsts[block + 1] - file->firsts[block]);
  uint64_t bytes = batches * (uint64_t)gs_result_bytes(file->datasets, file->dataset_count);
  const gs_warnings *counts = &mark->warnings;
  return gs_mark_is_sealed(mark, block) && (uint64_t)counts->overflows <= bytes &&
         (uint64_t)counts->undefined_means <= batches && (uint64_t)counts->failed <= batches;
}

static void add_mark(gs_ledger_totals *totals, gs_mark *mark, int64_t batches) {
  totals->blocks++;
  totals->batches += batches;
  gs_warnings_add(&totals->warnings, &mark->warnings);
  mark->device.text[sizeof mark->device.text - 1] = '\0';
  for (int d = 0; d < totals->device_count; d++)
    if (strcmp(totals->devices[d].text, mark->device.text) == 0) return;
  if (totals->device_count < GS_MAX_DEVICE_TAGS)
    totals->devices[totals->device_count++] = mark->device;
}

gsyrk_status gs_reader_totals(gs_reader *reader, gs_ledger_totals *totals, bool *done,
                              gs_error *error) {
  const gs_contents *contents = &reader->contents;
  gs_mark marks[MARKS_AT_ONCE];
  *totals = (gs_ledger_totals){0};
  for (int64_t b = 0; b < contents->blocks; b++) {
    gs_mark *mark = &marks[b % MARKS_AT_ONCE];
    if (mark == marks)
      GS_TRY(gs_reader_marks(reader, b, gs_min(MARKS_AT_ONCE, contents->blocks - b), marks, error));
    bool valid = is_valid(contents, mark, b);
    if (valid) add_mark(totals, mark, contents->firsts[b + 1] - contents->firsts[b]);
    if (done) done[b] = valid;
  }
  return GSYRK_OK;
}

bool gs_is_unfinished_output(hid_t file) {
  if (H5Aexists(file, "gsyrk_version") <= 0) return false;
  hid_t ledger = H5Dopen2(file, GS_LEDGER_DATASET, H5P_DEFAULT), type = gs_ledger_type(file);
  gs_reader reader = {0};
  H5Fget_filesize(file, &reader.file_bytes);
  int64_t blocks = count_rows(&reader, ledger, type, sizeof(gs_mark));
  gs_mark marks[MARKS_AT_ONCE];
  bool done = true;
  for (int64_t b = 0; b < blocks && done; b++) {
    if (b % MARKS_AT_ONCE == 0)
      done = gs_rows_read(ledger, type, b, gs_min(MARKS_AT_ONCE, blocks - b), marks,
                          &(gs_error){0}) == GSYRK_OK;
    done = done && gs_mark_is_sealed(&marks[b % MARKS_AT_ONCE], b);
  }
  H5Tclose(type);
  H5Dclose(ledger);
  return !done;
}

gsyrk_status gs_reader_results(gs_reader *reader, int64_t first, int64_t batches,
                               void *const *results, gs_error *error) {
  for (int d = 0; d < reader->contents.dataset_count; d++) {
    if (gs_batch_bytes(&reader->contents.datasets[d]) == 0) continue;
    hid_t type = gs_h5_type(reader->contents.datasets[d].type);
    if (gs_rows_read(reader->datasets[d], type, first, batches, results[d], error) != GSYRK_OK)
      return gs_cannot("read", reader->path, error);
  }
  return GSYRK_OK;
}
