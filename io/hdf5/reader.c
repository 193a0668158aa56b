/* The gs_array_reader for HDF5 datasets, and the function that opens a dataset as an array. */
#include "io/hdf5/reader.h"

#include <stdlib.h>

#include "io/array/message.h"
#include "io/hdf5/chunk.h"
#include "io/hdf5/contiguous.h"
#include "io/hdf5/conventions.h"
#include "io/hdf5/encoding.h"
#include "io/hdf5/file.h"
#include "io/hdf5/missing.h"
#include "io/hdf5/object.h"
#include "io/hdf5/octave.h"
#include "io/hdf5/shape.h"
#include "io/hdf5/suggest.h"
#include "io/hdf5/virtual.h"

typedef struct hdf5_array {
  gs_array_name name;               /* with the path at which the dataset is stored */
  hid_t file, dataset, memory_type; /* each is 0 or less until it is open */
  bool omitted;                     /* it has no dataset, and is read as empty */
  bool is_virtual;
  gs_hdf5_decoder decoder;
  gs_contiguous contiguous; /* has a size if the values are read without HDF5 */
} hdf5_array;

static void close_dataset(hdf5_array *array) {
  if (array->dataset > 0) H5Oclose(array->dataset);
  array->dataset = H5I_INVALID_HID;
}

static gsyrk_status reopen(hdf5_array *array, hid_t access, gs_error *error) {
  close_dataset(array);
  array->dataset = H5Dopen2(array->file, array->name.path.text, access);
  if (array->dataset < 0)
    return GS_REFUSE(error, array->name.label, "%s",
                     "changed while it was being opened; run again");
  array->decoder = gs_hdf5_decoder_of(array->dataset, array->memory_type);
  return GSYRK_OK;
}

static gsyrk_status prepare(void *state, gs_file_set *files, gs_storage *storage, gs_error *error) {
  hdf5_array *array = state;
  *storage = (gs_storage){.written = true};
  if (array->omitted) return GSYRK_OK;
  GS_TRY(reopen(array, H5P_DEFAULT, error));
  GS_TRY(gs_hdf5_inspect_dataset(array->dataset, array->name.label, files, storage, error));
  storage->decodes_fast = array->decoder.uses_libdeflate;
  array->is_virtual = storage->virtual_sources > 0;
  hid_t creation = H5Dget_create_plist(array->dataset);
  H5Pget_fill_value(creation, array->memory_type, storage->fill);
  H5Pclose(creation);
  storage->is_thread_safe =
      gs_hdf5_find_contiguous(array->dataset, array->memory_type, &array->contiguous);
  return GSYRK_OK;
}

/* HDF5's chunk cache holds 1 MiB, and can be changed only by opening the dataset anew. */
static gsyrk_status set_cache(void *state, int64_t chunks, int64_t bytes, gs_error *error) {
  hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
  H5Pset_chunk_cache(access, (size_t)(4 * chunks + 1), (size_t)bytes, 0);
  gsyrk_status status = reopen(state, access, error);
  H5Pclose(access);
  return status;
}

static gsyrk_status read_box(void *state, const gs_box *box, void *values, gs_error *error) {
  const hdf5_array *array = state;
  if (array->contiguous.bytes.size)
    return gs_contiguous_read(&array->contiguous, box, values, error);
  return gs_hdf5_read_box(array->dataset, array->memory_type, box, values, error);
}

static gsyrk_status read_chunk(void *state, const gs_box *box, void *values, gs_error *error) {
  hdf5_array *array = state;
  if (array->is_virtual) return read_box(array, box, values, error);
  return gs_hdf5_decode(&array->decoder, box, values, error);
}

static void free_buffers(void *state) { gs_hdf5_decoder_free(&((hdf5_array *)state)->decoder); }

/* A virtual dataset is left as it is. HDF5 would close its sources and look for them by name again,
 * and take one that has been renamed as missing. */
static void refresh(void *state) {
  const hdf5_array *array = state;
  if (!array->omitted && !array->is_virtual) H5Drefresh(array->dataset);
}

static void close_array(void *state) {
  hdf5_array *array = state;
  free_buffers(array);
  close_dataset(array);
  if (array->memory_type > 0) H5Tclose(array->memory_type);
  if (array->file > 0) H5Fclose(array->file);
  free(array);
}

static const gs_array_reader reader = {.prepare = prepare,
                                       .set_cache = set_cache,
                                       .read = read_box,
                                       .read_chunk = read_chunk,
                                       .free_buffers = free_buffers,
                                       .refresh = refresh,
                                       .close = close_array};

static gsyrk_status describe_dataset(hid_t dataset, const gs_array_purpose *purpose,
                                     gs_conventions *conventions, gs_array *array,
                                     gs_error *error) {
  const char *label = array->name.label;
  if (H5Iget_type(dataset) != H5I_DATASET) {
    gs_error_set(error, "%s: is a group or a sparse matrix, but --%s takes a dense array.", label,
                 purpose->option);
    gs_hdf5_suggest(dataset, "data", purpose, error);
    return GSYRK_INVALID;
  }
  if (gs_hdf5_is_netcdf_dimension(dataset))
    return GS_REFUSE(
        error, label,
        "is a netCDF dimension, whose values were never written; name a variable with --%s",
        purpose->option);
  gs_hdf5_describe_origin(dataset, array);
  GS_TRY(gs_hdf5_read_encoding(dataset, label, conventions, &array->encoding, error));
  GS_TRY(
      gs_hdf5_read_missing(dataset, label, array->is_from_r, conventions, &array->encoding, error));
  return gs_hdf5_read_shape(dataset, label, &array->shape, error);
}

/* A range is a row in Octave, and so a column as h5py would show it. */
static gsyrk_status reopen_as_range(gs_array *array, long double length, gs_range range,
                                    gs_error *error) {
  gs_shape shape;
  GS_TRY(gs_shape_make(2, (long double[]){length, 1}, array->name.label, &shape, error));
  close_array(array->reader_state);
  array->reader = NULL;
  array->origin = GS_OCTAVE;
  return gs_array_open_range(array, &shape, range, error);
}

gsyrk_status gs_hdf5_open_array(gs_array *array, const gs_array_purpose *purpose,
                                gs_file_set *files, gs_error *error) {
  hdf5_array *state = calloc(1, sizeof *state);
  if (!state) return GS_OUT_OF_MEMORY(error);
  array->reader = &reader;
  array->reader_state = state;
  GS_TRY(gs_hdf5_open_file(files, array->name.file.text, &state->file, error));
  state->name = array->name;
  state->name.path = gs_octave_locate(state->file, array->name.path.text);
  state->omitted = gs_hdf5_is_omitted(state->file, &array->name);
  if (state->omitted) {
    array->encoding = gs_encoding_of(GS_F64);
    array->shape = (gs_shape){.axes = 1};
    return GSYRK_OK;
  }
  GS_TRY(gs_hdf5_open_object(state->file, &state->name, purpose, files, &state->dataset, error));
  gs_range range;
  long double length = gs_octave_read_range(state->dataset, &range);
  if (length >= 0) return reopen_as_range(array, length, range, error);
  GS_TRY(describe_dataset(state->dataset, purpose, &files->conventions, array, error));
  state->memory_type = gs_hdf5_memory_type(state->dataset, &array->encoding);
  /* It is opened again by prepare. Two options may name the same dataset, and while one has it
   * open, HDF5 ignores the cache size that the other asks for. */
  close_dataset(state);
  return GSYRK_OK;
}

gsyrk_status gs_hdf5_check_file(gs_file_set *files, const char *path, gs_error *error) {
  hid_t file = H5I_INVALID_HID;
  GS_TRY(gs_hdf5_open_file(files, path, &file, error));
  H5Fclose(file);
  return GSYRK_OK;
}

bool gs_hdf5_exists(const gs_array_name *name) {
  hid_t file = H5Fopen(name->file.text, H5F_ACC_RDONLY, H5P_DEFAULT);
  bool exists = gs_hdf5_has_link(file, gs_octave_locate(file, name->path.text).text);
  H5Fclose(file);
  return exists;
}
