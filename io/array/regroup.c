/* The gs_array_readers of a regrouped sparse matrix, and the scans that count and collect its
 * lists. */
#include "io/array/regroup.h"

#include <stdlib.h>
#include <string.h>

#include "io/array/entries.h"
#include "io/array/message.h"
#include "io/array/offsets.h"
#include "io/array/read.h"
#include "io/array/scatter.h"
#include "kernels/problem.h"

enum {
  WINDOW_BYTES = 256 << 20, /* in memory; GSYRK_REGROUP_BYTES overrides it */
  MAX_WINDOW_LISTS = 1 << 22,
  COUNTING_STEP = 1 << 16
};

/* The regrouped arrays, numbered as in a window. The values follow the indices. */
enum { OFFSETS = -1, INDICES = 0, FIRST_VALUES = 1 };

_Static_assert(FIRST_VALUES + GS_MAX_SPARSE_VALUES <= GS_MAX_SCATTERED,
               "a window holds all arrays");

typedef struct list_range {
  int64_t first, end;
} list_range;

struct gs_regrouping {
  int open_arrays;
  gs_sparse_entries stored;
  gs_array stored_values[GS_MAX_SPARSE_VALUES];
  int axis; /* the one that numbers the lists */
  int64_t lists;
  int64_t *offsets; /* [lists + 1], of the regrouped lists */

  gs_scatter_shape shape; /* of a window, without its length */
  int64_t memory_bytes, reserved_bytes;
  list_range expected, held;
  gs_scatter *window; /* the entries of the lists that are held, or null */
};

typedef struct regrouped_array {
  gs_regrouping *regrouping;
  int number;
  gs_storage storage;
} regrouped_array;

static gsyrk_status count_entries(gs_regrouping *r, gs_error *error) {
  r->offsets = calloc((size_t)r->lists + 1, sizeof *r->offsets);
  int32_t *lists = malloc(COUNTING_STEP * sizeof *lists);
  gsyrk_status status = r->offsets && lists ? GSYRK_OK : GS_OUT_OF_MEMORY(error);
  gs_coordinate_cursor cursor = {.axis = r->axis};
  while (status == GSYRK_OK && cursor.entry < r->stored.count) {
    int64_t count = gs_min(COUNTING_STEP, r->stored.count - cursor.entry);
    status = gs_sparse_entries_read(&r->stored, &cursor, count, lists, error);
    for (int64_t e = 0; status == GSYRK_OK && e < count; e++) r->offsets[lists[e] + 1]++;
  }
  free(lists);
  for (int64_t l = 0; status == GSYRK_OK && l < r->lists; l++) r->offsets[l + 1] += r->offsets[l];
  return status;
}

/* The buffers of the scan that fills a window. */
typedef struct scan {
  struct list_places {
    int64_t next, end;
  } * lists_held; /* the places in the window that each of its lists has yet to fill */
  int32_t *lists;
  int64_t *places;
  void *values[GS_MAX_SCATTERED];
} scan;

typedef struct destination {
  char *values;
  int64_t size;
} destination;

static bool copy_values(void *state, const void *stored, int64_t count, int64_t at) {
  const destination *to = state;
  memcpy(to->values + at * to->size, stored, (size_t)(count * to->size));
  return true;
}

/* Gives the entries of a step their places, and returns how many lie in the window. A list takes no
 * more than were counted for it, in case the file has changed since. */
static int64_t place_entries(const gs_regrouping *r, const scan *s, int64_t count) {
  int64_t outside = r->offsets[r->held.end] - r->offsets[r->held.first], placed = 0;
  int64_t first = r->held.first, end = r->held.end;
  for (int64_t e = 0; e < count; e++) {
    s->places[e] = outside;
    if (s->lists[e] < first || s->lists[e] >= end) continue;
    struct list_places *list = &s->lists_held[s->lists[e] - first];
    if (list->next == list->end) continue;
    s->places[e] = list->next++;
    placed++;
  }
  return placed;
}

static gsyrk_status refuse_temporary_file(gs_error *error) {
  return GS_FAIL(error, GSYRK_FAILED, "a temporary file failed; set TMPDIR to a disk with room");
}

static gsyrk_status scan_entries(gs_regrouping *r, const scan *s, gs_error *error) {
  gs_coordinate_cursor lists = {.axis = r->axis}, indices = {.axis = !r->axis};
  int64_t left = r->offsets[r->held.end] - r->offsets[r->held.first];
  while (left > 0 && lists.entry < r->stored.count) {
    int64_t first = lists.entry;
    int64_t count = gs_min(gs_scatter_step(r->window), r->stored.count - first);
    GS_TRY(gs_sparse_entries_read(&r->stored, &lists, count, s->lists, error));
    GS_TRY(gs_sparse_entries_read(&r->stored, &indices, count, s->values[INDICES], error));
    int64_t placed = place_entries(r, s, count);
    if (placed == 0) continue;
    for (int a = FIRST_VALUES; a < r->shape.arrays; a++) {
      const gs_array *values = &r->stored_values[a - FIRST_VALUES];
      GS_TRY(gs_array_visit(values, gs_whole_rows(values, first, count), copy_values,
                            &(destination){s->values[a], r->shape.value_bytes[a]}, error));
    }
    if (!gs_scatter_put(r->window, s->places, s->values, count))
      return refuse_temporary_file(error);
    left -= placed;
  }
  if (left > 0) return GS_REFUSE(error, r->stored.indices.name.label, "%s", "has changed");
  return gs_scatter_finish(r->window) ? GSYRK_OK : refuse_temporary_file(error);
}

static gsyrk_status fill_window(gs_regrouping *r, gs_error *error) {
  size_t step = (size_t)gs_scatter_step(r->window);
  const int64_t *offsets = r->offsets + r->held.first;
  int64_t lists = r->held.end - r->held.first;
  scan s = {.lists_held = calloc((size_t)lists, sizeof *s.lists_held),
            .lists = calloc(step, sizeof *s.lists),
            .places = calloc(step, sizeof *s.places)};
  bool allocated = s.lists_held && s.lists && s.places;
  for (int a = 0; a < r->shape.arrays; a++) {
    s.values[a] = calloc(step, (size_t)r->shape.value_bytes[a]);
    allocated = allocated && s.values[a];
  }
  for (int64_t l = 0; allocated && l < lists; l++)
    s.lists_held[l] = (struct list_places){offsets[l] - offsets[0], offsets[l + 1] - offsets[0]};
  gsyrk_status status = allocated ? scan_entries(r, &s, error) : GS_OUT_OF_MEMORY(error);
  for (int a = 0; a < r->shape.arrays; a++) free(s.values[a]);
  free(s.places);
  free(s.lists);
  free(s.lists_held);
  return status;
}

static int64_t list_of(const gs_regrouping *r, int64_t entry) {
  return gs_list_of_entry(r->offsets, r->lists, entry);
}

static void drop_window(gs_regrouping *r) {
  gs_scatter_free(r->window);
  r->window = NULL;
  r->held = (list_range){0};
}

/* Collects the lists from `first` to the last that is expected. Without room for those in memory or
 * on the disk, it takes as many as the memory holds, and at least one. */
static gsyrk_status load_window(gs_regrouping *r, int64_t first, gs_error *error) {
  drop_window(r);
  int64_t end =
      gs_min(first < r->expected.end ? r->expected.end : r->lists, first + MAX_WINDOW_LISTS);
  int64_t most = r->memory_bytes / gs_scatter_entry_bytes(&r->shape);
  gs_scatter_shape shape = r->shape;
  shape.length = r->offsets[end] - r->offsets[first];
  if (shape.length > most)
    r->window = gs_scatter_in_file(&shape, r->memory_bytes, r->reserved_bytes);
  if (!r->window) {
    end = gs_min(end, gs_max(list_of(r, r->offsets[first] + most), first + 1));
    shape.length = r->offsets[end] - r->offsets[first];
    r->window = gs_scatter_in_memory(&shape);
  }
  r->held = (list_range){first, end};
  gsyrk_status status = r->window ? fill_window(r, error) : GS_OUT_OF_MEMORY(error);
  if (status != GSYRK_OK) drop_window(r);
  return status;
}

/* Other ranks may have filled the disk meanwhile, so after a failure no temporary file is used. */
static gsyrk_status hold_list(gs_regrouping *r, int64_t list, gs_error *error) {
  gsyrk_status status = load_window(r, list, error);
  if (status != GSYRK_FAILED) return status;
  r->reserved_bytes = INT64_MAX;
  return load_window(r, list, error);
}

static gsyrk_status read_entries(gs_regrouping *r, int array, int64_t first, int64_t end,
                                 char *values, gs_error *error) {
  int64_t size = r->shape.value_bytes[array];
  /* No list has the stored entries that lie past the last offset. */
  memset(values, 0, (size_t)(end > r->stored.count ? (end - first) * size : 0));
  for (int64_t at = first, count = 0; at < gs_min(end, r->stored.count); at += count) {
    if (at < r->offsets[r->held.first] || at >= r->offsets[r->held.end])
      GS_TRY(hold_list(r, list_of(r, at), error));
    count = gs_min(end, r->offsets[r->held.end]) - at;
    if (!gs_scatter_read(r->window, array, at - r->offsets[r->held.first], count,
                         values + (at - first) * size))
      return refuse_temporary_file(error);
  }
  return GSYRK_OK;
}

static gsyrk_status read_box(void *state, const gs_box *box, void *values, gs_error *error) {
  const regrouped_array *array = state;
  int64_t first = box->start[0], count = box->count[0];
  if (array->number != OFFSETS)
    return read_entries(array->regrouping, array->number, first, first + count, values, error);
  memcpy(values, array->regrouping->offsets + first, (size_t)count * sizeof(int64_t));
  return GSYRK_OK;
}

static gsyrk_status prepare(void *state, gs_file_set *files, gs_storage *storage, gs_error *error) {
  (void)files, (void)error;
  *storage = ((const regrouped_array *)state)->storage;
  return GSYRK_OK;
}

static void refresh(void *state) {
  gs_regrouping *r = ((regrouped_array *)state)->regrouping;
  drop_window(r);
  gs_array_drop_cache(&r->stored.offsets);
  gs_array_drop_cache(&r->stored.indices);
  for (int v = 0; v < GS_MAX_SPARSE_VALUES; v++) gs_array_drop_cache(&r->stored_values[v]);
}

static void release(gs_regrouping *r) {
  if (--r->open_arrays > 0) return;
  drop_window(r);
  gs_array_close(&r->stored.offsets);
  gs_array_close(&r->stored.indices);
  for (int v = 0; v < GS_MAX_SPARSE_VALUES; v++) gs_array_close(&r->stored_values[v]);
  free(r->offsets);
  free(r);
}

static void close_array(void *state) {
  release(((regrouped_array *)state)->regrouping);
  free(state);
}

static const gs_array_reader reader = {
    .prepare = prepare, .read = read_box, .refresh = refresh, .close = close_array};

/* Moves an array to `stored`, and puts a regrouped one of this encoding and length in its place. */
static gsyrk_status replace(gs_regrouping *r, int number, gs_array *array, gs_array *stored,
                            gs_encoding encoding, int64_t length, gs_error *error) {
  regrouped_array *state = malloc(sizeof *state);
  if (!state) return GS_OUT_OF_MEMORY(error);
  *stored = *array;
  *state = (regrouped_array){
      r, number, {.written = stored->storage.written, .has_gaps = stored->storage.has_gaps}};
  *array = (gs_array){.name = stored->name,
                      .encoding = encoding,
                      .shape = {.axes = 1, .extent = {length}, .values = length},
                      .reader = &reader,
                      .reader_state = state};
  r->open_arrays++;
  if (number != OFFSETS) r->shape.value_bytes[r->shape.arrays++] = gs_stored_size(encoding.stored);
  gs_array_view(array, length, 1);
  GS_TRY(gs_array_prepare(array, stored->files, error));
  array->info.cache_bytes = stored->info.cache_bytes;
  return GSYRK_OK;
}

static gsyrk_status replace_all(gs_regrouping *r, const gs_sparse_arrays *arrays, gs_error *error) {
  int64_t entries = arrays->indices->rows;
  gs_stored index = gs_coordinate_type(&r->stored, !r->axis) == GSYRK_I32 ? GS_I32 : GS_I64;
  GS_TRY(replace(r, OFFSETS, arrays->offsets, &r->stored.offsets, gs_encoding_of(GS_I64),
                 r->lists + 1, error));
  GS_TRY(replace(r, INDICES, arrays->indices, &r->stored.indices, gs_encoding_of(index), entries,
                 error));
  for (int v = 0; v < GS_MAX_SPARSE_VALUES && arrays->values[v]; v++)
    GS_TRY(replace(r, FIRST_VALUES + v, arrays->values[v], &r->stored_values[v],
                   arrays->values[v]->encoding, entries, error));
  arrays->offsets->info.cache_bytes += (r->lists + 1) * (int64_t)sizeof *r->offsets;
  arrays->indices->info.cache_bytes +=
      gs_min(entries * gs_scatter_entry_bytes(&r->shape), r->memory_bytes);
  GS_TRY(gs_sparse_entries_check(&r->stored, error));
  return count_entries(r, error);
}

static int64_t window_bytes(void) {
  const char *chosen = getenv("GSYRK_REGROUP_BYTES");
  int64_t bytes = chosen ? strtoll(chosen, NULL, 10) : 0;
  return bytes > 0 ? gs_min(bytes, INT64_C(1) << 36) : WINDOW_BYTES;
}

gsyrk_status gs_regroup(const gs_sparse_matrix *matrix, const gs_sparse_arrays *arrays,
                        gs_regrouping **regrouping, gs_error *error) {
  gs_regrouping *r = calloc(1, sizeof *r);
  if (!r) return GS_OUT_OF_MEMORY(error);
  r->stored.layout = matrix->layout;
  for (int axis = 0; axis < 2; axis++) r->stored.shape[axis] = (int64_t)matrix->shape[axis];
  r->axis = gs_sparse_list_axis(matrix);
  r->lists = r->expected.end = r->stored.shape[r->axis];
  r->memory_bytes = window_bytes();
  r->open_arrays = 1; /* so that it is freed below if no array comes to use it */
  gsyrk_status status = replace_all(r, arrays, error);
  *regrouping = status == GSYRK_OK ? r : NULL;
  release(r);
  return status;
}

void gs_regrouping_expect(gs_regrouping *r, int64_t first, int64_t end, int64_t reserved_bytes) {
  r->expected = (list_range){first, gs_min(end, r->lists)};
  r->reserved_bytes = reserved_bytes;
}
