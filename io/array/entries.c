/* Reads the coordinates of a sparse matrix's entries. Along the compressed axis of CSR and CSC they
 * follow from the offsets, and otherwise they are stored. */
#include "io/array/entries.h"

#include <inttypes.h>
#include <math.h>

#include "io/array/indices.h"
#include "io/array/message.h"
#include "io/array/offsets.h"
#include "kernels/problem.h"

enum { OFFSETS_AT_ONCE = 4096 };

static int64_t stored_lists(const gs_sparse_entries *entries) { return entries->offsets.rows - 1; }

gsyrk_status gs_sparse_entries_check(gs_sparse_entries *entries, gs_error *error) {
  entries->count = entries->indices.rows;
  if (entries->layout == GS_COO) return GSYRK_OK;
  int64_t offsets[OFFSETS_AT_ONCE + 1], first = 0;
  do {
    int64_t lists = gs_min(OFFSETS_AT_ONCE, stored_lists(entries) - first);
    GS_TRY(
        gs_array_read_offsets(&entries->offsets, &entries->indices, first, lists, offsets, error));
    entries->count = offsets[lists];
    first += lists;
  } while (first < stored_lists(entries));
  return GSYRK_OK;
}

static void fill(void *coordinates, gsyrk_type type, int64_t first, int64_t end, int64_t value) {
  if (type == GSYRK_I32)
    for (int64_t e = first; e < end; e++) ((int32_t *)coordinates)[e] = (int32_t)value;
  else
    for (int64_t e = first; e < end; e++) ((int64_t *)coordinates)[e] = value;
}

static gsyrk_status expand_offsets(const gs_sparse_entries *entries, gs_coordinate_cursor *cursor,
                                   int64_t count, void *coordinates, gs_error *error) {
  gsyrk_type type = gs_coordinate_type(entries, cursor->axis);
  int64_t offsets[OFFSETS_AT_ONCE + 1], done = 0;
  while (done < count) {
    int64_t first = cursor->stored_list;
    int64_t lists = gs_min(OFFSETS_AT_ONCE, stored_lists(entries) - first);
    if (lists == 0) return GS_REFUSE(error, entries->offsets.name.label, "%s", "has changed");
    GS_TRY(
        gs_array_read_offsets(&entries->offsets, &entries->indices, first, lists, offsets, error));
    for (int64_t l = 0; l < lists && done < count; l++) {
      int64_t end = offsets[l + 1] - cursor->entry;
      fill(coordinates, type, done, gs_min(end, count), first + l);
      done = gs_max(done, end);
      cursor->stored_list += end <= count;
    }
  }
  return GSYRK_OK;
}

static gsyrk_status read_stored(const gs_sparse_entries *entries,
                                const gs_coordinate_cursor *cursor, int64_t count,
                                void *coordinates, gs_error *error) {
  int axis = cursor->axis;
  const gs_array *array =
      entries->layout == GS_COO && axis == 0 ? &entries->offsets : &entries->indices;
  gs_index_rule rule = {
      .count = entries->shape[axis], .pad = NAN, .type = gs_coordinate_type(entries, axis)};
  gs_index_counts counts = {0};
  gs_bad_value bad;
  GS_TRY(
      gs_array_read_indices(array, &rule, cursor->entry, count, coordinates, &counts, &bad, error));
  if (bad.at >= 0)
    return GS_REFUSE(error, array->name.label,
                     "position %" PRId64 ": index %s is not one of the matrix's %" PRId64
                     " %s; save it again",
                     cursor->entry + bad.at, gs_number_text(bad.value, array->encoding.stored).text,
                     rule.count, axis ? "columns" : "rows");
  if (counts.padding)
    return GS_REFUSE(error, array->name.label, "%s", "has missing values; save it again");
  return GSYRK_OK;
}

gsyrk_status gs_sparse_entries_read(const gs_sparse_entries *entries, gs_coordinate_cursor *cursor,
                                    int64_t count, void *coordinates, gs_error *error) {
  bool compressed = entries->layout == (cursor->axis ? GS_CSC : GS_CSR);
  GS_TRY(compressed ? expand_offsets(entries, cursor, count, coordinates, error)
                    : read_stored(entries, cursor, count, coordinates, error));
  cursor->entry += count;
  return GSYRK_OK;
}
