/* The gs_array_reader for the formats of this folder. Their arrays are contiguous, in the file or
 * in a deflate stream. It undoes another byte order, a narrowed type, and Fortran's order. */
#include "io/raw/reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "io/array/convert.h"
#include "io/array/message.h"
#include "io/array/specialise.h"
#include "io/array/transpose.h"
#include "io/raw/contiguous.h"
#include "kernels/problem.h"

/* A deflated array is read in chunks of consecutive values, through the chunk cache. */
enum { CHUNK_BYTES = 128 << 10, MAX_CHUNK_BYTES = 16 << 20 };

typedef struct raw_array {
  gs_contiguous stored; /* with its axes in the file's order */
  gs_stored type, type_in_file;
  bool big_endian;
  bool is_reversed; /* it has three axes, in Fortran's order */
} raw_array;

static void reverse(int64_t axes[GS_MAX_AXES]) {
  int64_t first = axes[0];
  axes[0] = axes[2];
  axes[2] = first;
}

/* A transposed matrix takes a chunk from each stored row in turn. Where the inflater cannot follow
 * that many rows, a chunk is a whole row, and the cache keeps those in a temporary file. */
static void choose_chunks(const raw_array *array, gs_storage *storage) {
  const gs_shape *shape = &array->stored.shape;
  int64_t size = gs_stored_size(array->type), room = CHUNK_BYTES / size;
  if (shape->axes == 2 && shape->extent[0] > GS_MAX_INTERLEAVED_READS)
    room = gs_max(room, gs_min(shape->extent[1], MAX_CHUNK_BYTES / size));
  storage->chunk_bytes = size;
  for (int axis = shape->axes - 1; axis >= 0; axis--) {
    storage->chunk[axis] = gs_max(gs_min(shape->extent[axis], room), 1);
    storage->chunk_bytes *= storage->chunk[axis];
    room /= gs_max(shape->extent[axis], 1);
  }
  if (array->is_reversed) reverse(storage->chunk);
}

static gsyrk_status prepare(void *state, gs_file_set *files, gs_storage *storage, gs_error *error) {
  (void)files, (void)error;
  const raw_array *array = state;
  bool is_deflated = array->stored.bytes.inflater;
  *storage = (gs_storage){.written = true,
                          .transposed = array->is_reversed,
                          .compressed = is_deflated && array->stored.shape.axes > 0,
                          .is_thread_safe = !is_deflated};
  if (storage->compressed) choose_chunks(array, storage);
  return GSYRK_OK;
}

static inline void swap_bytes(char *values, int64_t count, int64_t size) {
  for (char *value = values; value < values + count * size; value += size)
    for (int64_t low = 0; low < size / 2; low++) {
      char byte = value[low];
      value[low] = value[size - 1 - low];
      value[size - 1 - low] = byte;
    }
}

static gsyrk_status widen(const raw_array *array, const void *narrow, int64_t count, char *values,
                          gs_error *error) {
  gs_encoding from = gs_encoding_of(array->type_in_file);
  if (gs_stored_is_float(array->type)) {
    gs_convert_floats(&from, narrow, count, gs_encoding_of(array->type).float_type, values);
    return GSYRK_OK;
  }
  int64_t size = gs_stored_size(array->type);
  for (int64_t at = 0; at < count; at++) {
    long double value = gs_stored_value(from.stored, narrow, at);
    uint64_t bits = value >= 0 && value <= UINT64_MAX ? (uint64_t)value
                    : value < 0 && value >= INT64_MIN ? (uint64_t)(int64_t)value
                                                      : 0;
    memcpy(values + at * size, &bits, (size_t)size);
    if (gs_stored_value(array->type, values, at) != value)
      return GS_FAIL(error, GSYRK_INVALID, "a value does not fit its class");
  }
  return GSYRK_OK;
}

/* Reads a box whose axes are in the file's order. */
static gsyrk_status read_stored(const raw_array *array, const gs_box *box, void *values,
                                gs_error *error) {
  int64_t count = box->count[0] * box->count[1] * box->count[2], size = array->stored.value_bytes;
  bool is_narrowed = array->type_in_file != array->type;
  void *stored = is_narrowed ? malloc((size_t)(count * size)) : values;
  if (!stored) return GS_OUT_OF_MEMORY(error);
  gsyrk_status status = gs_contiguous_read(&array->stored, box, stored, error);
  if (status == GSYRK_OK && array->big_endian) GS_WITH_CONSTANT(swap_bytes, size, stored, count)
  if (!is_narrowed) return status;
  if (status == GSYRK_OK) status = widen(array, stored, count, values, error);
  free(stored);
  return status;
}

/* `from` has the extents `count`, and `to` those of `whole`, whose axes are the reverse. */
static inline void copy_reversed(char *to, const int64_t *whole, const char *from,
                                 const int64_t *count, int64_t size) {
  for (int64_t i = 0; i < count[2]; i++)
    for (int64_t j = 0; j < count[1]; j++)
      for (int64_t k = 0; k < count[0]; k++)
        memcpy(to + ((i * whole[1] + j) * whole[2] + k) * size,
               from + ((k * count[1] + j) * count[2] + i) * size, (size_t)size);
}

/* A chunk may reach past the array, but only along the slowest axis in which it has several values.
 * So those that are there come first in it. */
static gsyrk_status read_box(void *state, const gs_box *box, void *values, gs_error *error) {
  const raw_array *array = state;
  gs_box stored = *box;
  if (array->is_reversed) {
    reverse(stored.start);
    reverse(stored.count);
  }
  for (int axis = 0; axis < array->stored.shape.axes; axis++)
    stored.count[axis] =
        gs_min(stored.count[axis], array->stored.shape.extent[axis] - stored.start[axis]);
  if (!array->is_reversed) return read_stored(array, &stored, values, error);
  int64_t size = gs_stored_size(array->type);
  char *buffer = malloc((size_t)(stored.count[0] * stored.count[1] * stored.count[2] * size));
  gsyrk_status status =
      buffer ? read_stored(array, &stored, buffer, error) : GS_OUT_OF_MEMORY(error);
  if (status == GSYRK_OK)
    GS_WITH_CONSTANT(copy_reversed, size, values, box->count, buffer, stored.count)
  free(buffer);
  return status;
}

static void free_buffers(void *state) { (void)state; }

static void refresh(void *state) {
  const raw_array *array = state;
  if (array->stored.bytes.inflater) gs_inflater_reset(array->stored.bytes.inflater);
}

static const gs_array_reader reader = {.prepare = prepare,
                                       .read = read_box,
                                       .read_chunk = read_box,
                                       .free_buffers = free_buffers,
                                       .refresh = refresh,
                                       .close = free};

static gsyrk_status refuse(gs_raw_file *file, const gs_array_name *name,
                           const gs_raw_member *member, const char *option, gs_error *error) {
  if (member->kind == GS_RAW_REFUSED)
    return GS_REFUSE(error, name->label, "%s", member->refusal.text);
  gs_array_name whole = gs_array_name_of(name->file.text, "");
  if (member->kind == GS_RAW_MISSING)
    gs_error_set(error, "%s: no such array; name one with --%s.", name->label, option);
  else if (member->layout)
    gs_error_set(error, "%s: is a sparse matrix, but --%s takes a dense array, such as %s.",
                 name->label, option, gs_array_name_member(name, "data").label);
  else
    gs_error_set(error, "%s: is not one array; name one with --%s, as in %s.", name->label, option,
                 gs_array_name_member(name, "NAME").label);
  if (!member->layout) gs_raw_suggest(file, member->kind == GS_RAW_MISSING ? &whole : name, error);
  return GSYRK_INVALID;
}

static gsyrk_status lay_out(const gs_raw_member *member, const char *label, gs_contiguous *stored,
                            gs_error *error) {
  *stored = (gs_contiguous){.bytes = member->bytes,
                            .value_bytes = gs_stored_size(member->type_in_file),
                            .rows_have_length = member->rows_have_length};
  GS_TRY(gs_shape_make(member->axes, member->extents, label, &stored->shape, error));
  int64_t needed = stored->shape.values * stored->value_bytes;
  if (needed > stored->bytes.size)
    return GS_REFUSE(error, label,
                     "is truncated: its header claims %s %s, or %" PRId64
                     " bytes, but it holds %s%" PRId64 GS_SAVE_AGAIN,
                     gs_shape_text(&stored->shape).text, gs_stored_name(member->type_in_file),
                     needed, stored->bytes.inflater ? "at most " : "", stored->bytes.size);
  for (int axis = 0; member->fortran_order && axis < member->axes; axis++)
    stored->shape.extent[axis] = (int64_t)member->extents[member->axes - 1 - axis];
  return GSYRK_OK;
}

gsyrk_status gs_raw_open_array(gs_raw_file *file, gs_array *array, const gs_array_purpose *purpose,
                               gs_inflater **inflater, gs_error *error) {
  gs_raw_member member;
  GS_TRY(gs_raw_find_member(file, &array->name, &member, error));
  if (member.kind != GS_RAW_ARRAY)
    return refuse(file, &array->name, &member, purpose->option, error);
  raw_array *state = malloc(sizeof *state);
  if (!state) return GS_OUT_OF_MEMORY(error);
  *state = (raw_array){.type = member.type,
                       .type_in_file = member.type_in_file,
                       .big_endian = member.big_endian,
                       .is_reversed = member.fortran_order && member.axes == 3};
  array->reader = &reader;
  array->reader_state = state;
  GS_TRY(lay_out(&member, array->name.label, &state->stored, error));
  gs_raw_file_keep(file, &member.bytes);
  *inflater = member.bytes.inflater;
  array->origin = member.origin;
  array->encoding = gs_encoding_of(member.type);
  array->encoding.boolean = member.boolean;
  array->shape = state->stored.shape;
  if (state->is_reversed) reverse(array->shape.extent);
  bool is_stored_transposed = member.fortran_order && member.axes == 2;
  return is_stored_transposed != array->name.transposed ? gs_array_transpose(array, error)
                                                        : GSYRK_OK;
}
