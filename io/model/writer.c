/* Writes a model's attributes and datasets through HDF5, and gets them onto the disk. */
#include "io/model/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "io/output/record.h"
#include "io/output/system.h"
#include "kernels/problem.h"

enum {
  PIECE_BYTES = 4 << 20,    /* which stay in the cache from one step to the next */
  UNSYNCED_BYTES = 1 << 30, /* so that no sync takes long enough for the rank to seem dead */
  METADATA_BYTES = 16 << 10 /* reserved before the data, where a truncation spares it */
};

typedef struct draft {
  hid_t file;
  int descriptor; /* for syncs */
  int64_t unsynced_bytes;
} draft;

static gsyrk_status system_failed(gs_error *error) {
  return GS_FAIL(error, GSYRK_FAILED, "%s", strerror(errno));
}

static gsyrk_status write_checksum(hid_t file, const char *owner, uint64_t checksum,
                                   gs_error *error) {
  return gs_attribute_write(file, owner, "checksum", H5T_NATIVE_UINT64, 0, &checksum, error);
}

/* `count` is null for a scalar. */
static gsyrk_status write_numbers(hid_t file, const char *name, const int64_t *count,
                                  const double *values, gs_error *error) {
  hid_t dataset = H5I_INVALID_HID;
  gsyrk_status status =
      gs_dataset_create(file, name, H5T_NATIVE_DOUBLE, count != NULL, count, &dataset, error);
  if (status == GSYRK_OK &&
      H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0)
    status = gs_hdf5_failed(error);
  GS_TRY(gs_dataset_close(dataset, status, error));
  size_t bytes = (size_t)(count ? *count : 1) * sizeof *values;
  return write_checksum(file, name, XXH3_64bits(values, bytes), error);
}

static gsyrk_status write_header(hid_t file, const gs_model *model, gs_error *error) {
  GS_TRY(gs_record_write(file, &model->record, error));
  GS_TRY(gs_attribute_write(file, ".", "epoch", H5T_NATIVE_INT64, 0, &model->epoch, error));
  GS_TRY(gs_strings_write(file, GS_JOB_GROUP, "state", 0, &model->state, error));
  GS_TRY(write_checksum(file, GS_JOB_GROUP, gs_model_checksum(model), error));
  for (gs_figure f = 0; f < GS_FIGURES; f++)
    if (model->figures[f])
      GS_TRY(write_numbers(file, gs_figure_name(f), &model->epochs, model->figures[f], error));
  return isnan(model->mean) ? GSYRK_OK : write_numbers(file, "mean", NULL, &model->mean, error);
}

static gsyrk_status create_draft(const char *path, draft *out, gs_error *error) {
  hid_t creation = H5Pcreate(H5P_FILE_CREATE), access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_obj_track_times(creation, false);
  H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18); /* whose metadata has checksums */
  H5Pset_meta_block_size(access, METADATA_BYTES);
  errno = 0;
  *out = (draft){.file = H5Fcreate(path, H5F_ACC_EXCL, creation, access), .descriptor = -1};
  gsyrk_status status = out->file < 0 ? gs_hdf5_failed(error) : GSYRK_OK;
  H5Pclose(access);
  H5Pclose(creation);
  GS_TRY(status);
  out->descriptor = open(path, O_RDWR | O_CLOEXEC);
  return out->descriptor < 0 ? system_failed(error) : GSYRK_OK;
}

/* The disk takes each piece while the next is fetched. */
static gsyrk_status write_back(draft *out, int64_t bytes, gs_error *error) {
  sync_file_range(out->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
  out->unsynced_bytes += bytes;
  if (out->unsynced_bytes < UNSYNCED_BYTES) return GSYRK_OK;
  out->unsynced_bytes = 0;
  return fdatasync(out->descriptor) == 0 ? GSYRK_OK : system_failed(error);
}

static gsyrk_status write_array(draft *out, const gs_model_factors *factors, gs_als_array array,
                                float *values, XXH3_state_t *hash, gs_error *error) {
  const gs_als_settings *settings = &factors->setup->settings;
  gs_text name = gs_model_array_name(gs_result_copy(settings), array);
  const int64_t shape[] = {factors->setup->facts.rows[array.side],
                           array.biases ? 1 : settings->dim};
  int64_t row_bytes = shape[1] * (int64_t)sizeof(float), step = PIECE_BYTES / row_bytes;
  hid_t dataset = H5I_INVALID_HID;
  gsyrk_status status = gs_dataset_create(out->file, name.text, H5T_NATIVE_FLOAT,
                                          array.biases ? 1 : 2, shape, &dataset, error);
  XXH3_64bits_reset(hash);
  for (int64_t first = 0; first < shape[0] && status == GSYRK_OK; first += step) {
    int64_t count = gs_min(step, shape[0] - first);
    status =
        factors->supply(factors->state, array, (gs_als_range){first, first + count}, values, error);
    if (status != GSYRK_OK) break;
    XXH3_64bits_update(hash, values, (size_t)(count * row_bytes));
    status = gs_rows_write(dataset, H5T_NATIVE_FLOAT, first, count, values, error);
    if (status == GSYRK_OK) status = write_back(out, count * row_bytes, error);
  }
  GS_TRY(gs_dataset_close(dataset, status, error));
  return write_checksum(out->file, name.text, XXH3_64bits_digest(hash), error);
}

static gsyrk_status write_factors(draft *out, const gs_model_factors *factors, gs_error *error) {
  float *values = malloc(PIECE_BYTES);
  XXH3_state_t *hash = XXH3_createState();
  gsyrk_status status =
      values && hash ? GSYRK_OK : GS_FAIL(error, GSYRK_NO_MEMORY, "out of memory");
  for (gs_als_copy copy = 0; copy < GS_COPIES; copy++) {
    gs_als_array arrays[GS_MAX_COPY_ARRAYS];
    int count = gs_arrays_of_copy(&factors->setup->settings, copy, arrays);
    for (int a = 0; a < count && status == GSYRK_OK; a++)
      status = write_array(out, factors, arrays[a], values, hash, error);
  }
  XXH3_freeState(hash);
  free(values);
  return status;
}

/* The ids come last, so that the disk takes the factors meanwhile. */
static gsyrk_status fill_draft(draft *out, const gs_model *model, const gs_ids *ids,
                               const gs_model_factors *factors, gs_error *error) {
  GS_TRY(write_header(out->file, model, error));
  if (model->epochs == 0) return GSYRK_OK;
  GS_TRY(write_factors(out, factors, error));
  GS_TRY(write_numbers(out->file, GS_POPULARITY_NAME, &factors->setup->facts.rows[GS_ITEMS],
                       model->popularity, error));
  for (gs_als_side side = 0; side < GS_SIDES; side++)
    if (ids[side].text) GS_TRY(gs_ids_write(out->file, gs_ids_name(side), &ids[side], error));
  return GSYRK_OK;
}

gsyrk_status gs_model_write(const gs_names *names, const char *path, const gs_model *model,
                            const gs_ids ids[GS_SIDES], const gs_model_factors *factors,
                            gs_error *error) {
  draft out;
  gsyrk_status status = create_draft(names->draft, &out, error);
  if (status == GSYRK_OK) status = fill_draft(&out, model, ids, factors, error);
  errno = 0;
  if (H5Fclose(out.file) < 0 && status == GSYRK_OK) status = gs_hdf5_failed(error);
  if (status == GSYRK_OK && fsync(out.descriptor) != 0) status = system_failed(error);
  if (out.descriptor >= 0) close(out.descriptor);
  status = status == GSYRK_OK ? gs_move(names, names->draft, path, error)
                              : gs_cannot("write", path, error);
  if (status != GSYRK_OK) unlink(names->draft);
  return status;
}
