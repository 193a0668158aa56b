/* Words the notes that a job prints about its input arrays: how they were read, and what looks like
 * a mistake. */
#include "io/problem/describe.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/types.h"
#include "io/array/message.h"

/* With this many random indices for each vector, index 0 is absent by chance in only one job of
 * 3,000. Its absence then suggests that the indices count from 1. */
enum { MANY_PER_VECTOR = 8 };

/* The search for a value other than the fill value gives up after this many. */
enum { MANY_FILL_VALUES = 1 << 24 };

void gs_note(gs_input_notes *notes, const char *format, ...) {
  if (notes->count == GS_MAX_NOTES) return;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(notes->lines[notes->count++], sizeof *notes->lines, format, arguments);
  va_end(arguments);
}

const char *gs_origin_remark(gs_origin origin) {
  static const char *const remarks[] = {[GS_PLAIN] = "",
                                        [GS_MATLAB] = " (saved by MATLAB)",
                                        [GS_JULIA] = " (saved as JLD2)",
                                        [GS_OCTAVE] = " (saved by Octave)"};
  return remarks[origin];
}

void gs_note_conversion(const gs_array *array, const char *option, gsyrk_type read_as,
                        gs_input_notes *notes) {
  if (strcmp(array->info.type, gs_type_name(read_as)) != 0)
    GS_APPEND(notes->reading, "; %s %s read as %s", array->info.type, option,
              gs_type_name(read_as));
}

void gs_note_attributes(const gs_array *array, const char *option, gs_input_notes *notes) {
  const gs_encoding *encoding = &array->encoding;
  if (!encoding->made_unsigned && !encoding->scaled && !encoding->missing.applied[0]) return;
  GS_APPEND(notes->reading, "; applied to %s:%s%s%s", option,
            encoding->made_unsigned ? " _Unsigned" : "",
            encoding->scaled ? " scale_factor add_offset" : "", encoding->missing.applied);
}

void gs_note_index_base(const gs_array *indices, const gs_index_rule *rule, bool was_chosen,
                        const gs_index_counts *counts, gs_input_notes *notes) {
  int64_t selected = counts->entries - counts->padding;
  bool many = selected >= MANY_PER_VECTOR * rule->count || (indices->is_from_r && !was_chosen);
  if (selected > 0 && many && !counts->zeros && !rule->index_base && rule->pad != 0)
    gs_note(notes,
            "%s%s never holds 0 among %" PRId64
            " indices; if they count from 1, pass --index-base 1",
            indices->name.label, indices->is_from_r ? " (saved by R)" : "", selected);
}

typedef struct fill_counter {
  const gs_array *array;
  int64_t count; /* of fill values before the first other value */
} fill_counter;

static bool count_fill_values(void *state, const void *stored, int64_t count, int64_t at) {
  (void)at;
  fill_counter *counter = state;
  int64_t size = gs_stored_size(counter->array->encoding.stored);
  for (int64_t v = 0; v < count; v++, counter->count++)
    if (memcmp((const char *)stored + v * size, counter->array->storage.fill, (size_t)size) != 0)
      return false;
  return counter->count < MANY_FILL_VALUES;
}

static void note_only_fill_values(const gs_array *array, bool needs_values, gs_input_notes *notes) {
  /* MATLAB and JLD2 allocate early too, but always write the whole array. */
  bool may_be_unwritten = array->storage.allocated_early && array->origin == GS_PLAIN;
  if (array->shape.values < 2 || !(needs_values || may_be_unwritten)) return;
  fill_counter counter = {.array = array};
  gs_array_visit(array, gs_whole_rows(array, 0, array->rows), count_fill_values, &counter,
                 &(gs_error){0});
  bool all = counter.count == array->shape.values;
  if (all || counter.count >= MANY_FILL_VALUES)
    gs_note(notes, "%s %s nothing but its fill value, %" PRId64 " times; was it ever written?",
            array->name.label, all ? "holds" : "begins with", counter.count);
}

void gs_note_storage(const gs_array *array, bool needs_values, gs_input_notes *notes) {
  const char *label = array->name.label;
  if (!array->storage.written)
    gs_note(notes, "%s was never written, so a real run will refuse it", label);
  else if (array->storage.has_gaps)
    gs_note(notes, "%s has unwritten chunks or unmapped parts, which read as its fill value",
            label);
  else
    note_only_fill_values(array, needs_values, notes);
  if (array->has_tall_chunks)
    gs_note(
        notes,
        "%s has chunks too tall to hold in memory, so they are %s; save it with chunks of fewer "
        "rows, or uncompressed",
        label,
        array->cache ? "kept in TMPDIR, or without room there decompressed repeatedly"
                     : "decompressed repeatedly");
  if (array->encoding.missing.ignored[0])
    gs_note(
        notes,
        "%s has attributes that are not applied, since they do not hold values of its type, %s: "
        "%s. What they mark is read as numbers",
        label, array->info.type, array->encoding.missing.ignored);
  if (array->storage.loses_missing_values)
    gs_note(
        notes,
        "%s is virtual, and its sources mark missing values that it does not; those are read as "
        "numbers. Give it their missing_value and valid_range",
        label);
}
