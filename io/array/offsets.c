/* Reads the offsets of ragged lists, and says what is wrong with a bad one. */
#include "io/array/offsets.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "io/array/message.h"
#include "io/array/read.h"

static gsyrk_status refuse_offset(const gs_array *array, const gs_array *indices, int64_t position,
                                  double value, int64_t before, gs_error *error) {
  gs_error_set(error, "%s: position %" PRId64 ": %s ", array->name.label, position,
               gs_number_text(value, array->encoding.stored).text);
  if (value != trunc(value))
    GS_APPEND(error->text, "is not a whole number; save the offsets as integers");
  else if (position == 0)
    GS_APPEND(error->text, "is not 0; offsets start at 0, whatever --index-base is");
  else if (value < (double)before)
    GS_APPEND(error->text,
              "falls below %" PRId64 ", so batch %" PRId64 " would end before it starts; "
              "offsets are the running sum of the lists' lengths",
              before, position - 1);
  else
    GS_APPEND(error->text,
              "overruns the %" PRId64 " entries of %s; offsets count from 0 to that number",
              indices->shape.values, indices->name.label);
  return GSYRK_INVALID;
}

gsyrk_status gs_array_read_offsets(const gs_array *array, const gs_array *indices, int64_t first,
                                   int64_t lists, int64_t *offsets, gs_error *error) {
  /* They are read as doubles, which hold every valid offset exactly and do not hide 2.7 or NaN. */
  GS_TRY(gs_array_read_floats(array, gs_whole_rows(array, first, lists + 1), GSYRK_F64, offsets,
                              error));
  double before = 0, entries = (double)indices->shape.values;
  for (int64_t at = 0; at <= lists; at++) {
    double value;
    memcpy(&value, &offsets[at], sizeof value);
    bool in_range = value >= before && value <= (first + at == 0 ? 0 : entries);
    if (!in_range || value != (double)(int64_t)value)
      return refuse_offset(array, indices, first + at, value, (int64_t)before, error);
    offsets[at] = (int64_t)value;
    before = value;
  }
  return GSYRK_OK;
}
