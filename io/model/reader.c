/* Reads a model's attributes and datasets, and compares them with their checksums. */
#include "io/model/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "io/model/ids.h"
#include "io/output/global_heap.h"
#include "io/output/metadata.h"
#include "io/output/record.h"
#include "io/output/system.h"
#include "kernels/problem.h"

enum { PIECE_BYTES = 4 << 20, MAX_EPOCHS = 1 << 24 };

static gsyrk_status damaged(const gs_model_reader *reader, const char *what, gs_error *error) {
  return GS_FAIL(error, GSYRK_INVALID, "%s is damaged: its %s is missing or wrong",
                 gs_shown(reader->path).text, what);
}

/* Returns the rank, or -1. Extents past it are 1. */
static int read_shape(hid_t dataset, int64_t shape[2]) {
  hsize_t extents[H5S_MAX_RANK] = {1, 1};
  hid_t space = H5Dget_space(dataset);
  int rank = H5Sget_simple_extent_dims(space, extents, NULL);
  H5Sclose(space);
  shape[0] = (int64_t)extents[0];
  shape[1] = (int64_t)extents[1];
  return rank;
}

/* Reads a scalar or a 1-D dataset, which the caller frees. Null if there is none. */
static double *read_numbers(hid_t file, const char *name, int64_t *count) {
  hid_t dataset = H5Dopen2(file, name, H5P_DEFAULT);
  int64_t shape[2];
  int rank = read_shape(dataset, shape);
  bool valid = (rank == 0 || rank == 1) && shape[0] >= 0 && shape[0] <= MAX_EPOCHS;
  double *values = valid ? calloc((size_t)shape[0] + 1, sizeof *values) : NULL;
  /* Values that a truncation has cut off stay 0, and fail their checksum. */
  if (values) H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
  H5Dclose(dataset);
  *count = values ? shape[0] : 0;
  return values;
}

static gsyrk_status read_figures(gs_model_reader *reader, gs_error *error) {
  gs_model *model = &reader->model;
  for (gs_figure f = 0; f < GS_FIGURES; f++) {
    int64_t count = 0;
    model->figures[f] = read_numbers(reader->file, gs_figure_name(f), &count);
    if (f == GS_LOSS) model->epochs = count;
    if (model->figures[f] ? count != model->epochs : f == GS_LOSS && model->state)
      return damaged(reader, gs_figure_name(f), error);
  }
  double *mean = read_numbers(reader->file, "mean", &(int64_t){0});
  model->mean = mean ? *mean : NAN;
  free(mean);
  return GSYRK_OK;
}

static gsyrk_status read_job(gs_model_reader *reader, gs_error *error) {
  gs_model *model = &reader->model;
  const char *missing = gs_record_read(reader->file, GS_FORMAT_VERSION, &model->record);
  if (missing) return damaged(reader, missing, error);
  uint64_t checksum = 0;
  if (!gs_strings_read(reader->file, GS_JOB_GROUP, "state", 1, (char **)&model->state))
    return damaged(reader, "state", error);
  gs_attribute_read(reader->file, GS_JOB_GROUP, "checksum", H5T_NATIVE_UINT64, &checksum);
  if (checksum == gs_model_checksum(model)) return GSYRK_OK;
  return GS_FAIL(error, GSYRK_INVALID, "%s is damaged: its attributes do not match their checksum",
                 gs_shown(reader->path).text);
}

static gsyrk_status read_model(gs_model_reader *reader, gs_error *error) {
  gs_model *model = &reader->model;
  haddr_t end = 0;
  struct stat file;
  reader->truncated = H5Fget_eoa(reader->file, &end) >= 0 && stat(reader->path, &file) == 0 &&
                      (haddr_t)file.st_size < end;
  gs_attribute_read(reader->file, ".", "epoch", H5T_NATIVE_INT64, &model->epoch);
  if (H5Lexists(reader->file, GS_JOB_GROUP, H5P_DEFAULT) != 0) GS_TRY(read_job(reader, error));
  GS_TRY(read_figures(reader, error));
  for (gs_als_side side = 0; side < GS_SIDES && (model->epochs > 0 || !model->state); side++) {
    gs_text name = gs_model_array_name(GS_LATEST, (gs_als_array){.side = side});
    hid_t dataset = H5Dopen2(reader->file, name.text, H5P_DEFAULT);
    int64_t shape[2];
    int rank = read_shape(dataset, shape);
    H5Dclose(dataset);
    if (rank != 2 || (side && shape[1] != reader->dim)) return damaged(reader, name.text, error);
    reader->rows[side] = shape[0];
    reader->dim = shape[1];
  }
  return GSYRK_OK;
}

/* gs_metadata_read first makes sure that HDF5 does not crash or hang on the file. */
static gsyrk_status check_is_model(const char *path, gs_error *error) {
  gs_metadata metadata;
  gsyrk_status status = gs_metadata_read(path, &metadata, error);
  if (status == GSYRK_OK)
    status = GS_FAIL(error, GSYRK_INVALID, "%s belongs to another job: the command was %s",
                     gs_shown(path).text, gs_shown(metadata.contents.record.command).text);
  gs_metadata_free(&metadata);
  return status == GS_IS_MODEL ? GSYRK_OK : status;
}

gsyrk_status gs_model_reader_open(const char *path, gs_model_reader *reader, gs_error *error) {
  *reader = (gs_model_reader){0};
  GS_TRY(check_is_model(path, error));
  hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_fapl_sec2(access);
  gs_h5_allow_truncated(access);
  errno = 0;
  *reader = (gs_model_reader){path, H5Fopen(path, H5F_ACC_RDONLY, access), .dim = 0};
  H5Pclose(access);
  gsyrk_status status = read_model(reader, error);
  /* A failed read must not be reported as damage, for which the remedy is to discard the file. */
  if (status != GSYRK_OK && (errno == EIO || errno == ESTALE))
    status = gs_system_cannot("read", path, error);
  if (status != GSYRK_OK) gs_model_reader_close(reader);
  return status;
}

void gs_model_reader_close(gs_model_reader *reader) {
  if (!reader->path) return;
  H5Fclose(reader->file);
  gs_stored_record_free(&reader->model.record);
  free((char *)reader->model.state);
  for (gs_figure f = 0; f < GS_FIGURES; f++) free(reader->model.figures[f]);
  *reader = (gs_model_reader){0};
}

gsyrk_status gs_model_read_array(const gs_model_reader *reader, gs_als_copy result,
                                 gs_als_array array, gs_als_range rows, float *values,
                                 gs_error *error) {
  gs_text name = gs_model_array_name(result, array);
  hid_t dataset = H5Dopen2(reader->file, name.text, H5P_DEFAULT);
  int64_t shape[2];
  gsyrk_status status = GSYRK_OK;
  if (read_shape(dataset, shape) != (array.biases ? 1 : 2) ||
      shape[0] != reader->rows[array.side] || shape[1] != (array.biases ? 1 : reader->dim))
    status = damaged(reader, name.text, error);
  else if (gs_rows_read(dataset, H5T_NATIVE_FLOAT, rows.begin, rows.end - rows.begin, values,
                        error) != GSYRK_OK)
    status = gs_cannot("read", reader->path, error);
  H5Dclose(dataset);
  return status;
}

static bool hash_rows(hid_t dataset, hid_t type, XXH3_state_t *hash) {
  int64_t shape[2];
  int rank = read_shape(dataset, shape);
  if (rank < 0 || rank > 2 || shape[1] < 1 || shape[1] > GSYRK_MAX_ALS_DIM) return false;
  int64_t row_bytes = shape[1] * (int64_t)H5Tget_size(type), step = PIECE_BYTES / row_bytes;
  void *values = malloc(PIECE_BYTES);
  bool read = values;
  for (int64_t first = 0; first < shape[0] && read; first += step) {
    int64_t count = gs_min(step, shape[0] - first);
    read = rank ? gs_rows_read(dataset, type, first, count, values, &(gs_error){0}) == GSYRK_OK
                : H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0;
    if (read) XXH3_64bits_update(hash, values, (size_t)(count * row_bytes));
  }
  free(values);
  return read;
}

static bool numbers_match(hid_t dataset, hid_t type, uint64_t checksum) {
  XXH3_state_t *hash = XXH3_createState();
  bool match = hash && XXH3_64bits_reset(hash) == XXH_OK && hash_rows(dataset, type, hash) &&
               XXH3_64bits_digest(hash) == checksum;
  XXH3_freeState(hash);
  return match;
}

static bool ids_match(const gs_model_reader *reader, const char *name, hid_t dataset, hid_t type,
                      uint64_t checksum) {
  if (H5Tis_variable_str(type) > 0 && !gs_heap_is_sound(reader->file, dataset)) return false;
  gs_ids ids = {0};
  bool match = gs_ids_read_dataset(dataset, name, -1, &ids, &(gs_error){0}) == GSYRK_OK &&
               gs_ids_hash(&ids) == checksum;
  gs_ids_free(&ids);
  return match;
}

typedef struct damage_search {
  const gs_model_reader *reader;
  gs_damage_visitor *visit;
  void *state;
  int count;
} damage_search;

static void report_damage(damage_search *search, const char *name) {
  search->count++;
  if (search->visit) search->visit(search->state, name);
}

static herr_t check_link(hid_t file, const char *name, const H5L_info_t *link, void *state) {
  damage_search *search = state;
  if (link->type != H5L_TYPE_HARD) return 0;
  hid_t object = H5Oopen(file, name, H5P_DEFAULT), type = H5Dget_type(object);
  uint64_t checksum = 0;
  bool sound = object >= 0;
  if (type >= 0 && gs_attribute_read(file, name, "checksum", H5T_NATIVE_UINT64, &checksum))
    sound = H5Tget_class(type) == H5T_FLOAT
                ? numbers_match(object, type, checksum)
                : ids_match(search->reader, name, object, type, checksum);
  if (!sound) report_damage(search, name);
  H5Tclose(type);
  H5Oclose(object);
  return 0;
}

int gs_model_find_damage(const gs_model_reader *reader, gs_damage_visitor *visit, void *state) {
  /* The page cache may still hold data that never reached the disk. */
  void *descriptor = NULL;
  if (H5Fget_vfd_handle(reader->file, H5P_DEFAULT, &descriptor) >= 0)
    posix_fadvise(*(int *)descriptor, 0, 0, POSIX_FADV_DONTNEED);
  damage_search search = {reader, visit, state, 0};
  if (H5Lvisit(reader->file, H5_INDEX_NAME, H5_ITER_INC, check_link, &search) < 0 && !search.count)
    report_damage(&search, GS_JOB_GROUP);
  return search.count;
}
