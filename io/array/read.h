/* Reads rows of a prepared array, and converts them. Memory stays bounded, because the rows are
 * read one rectangular region at a time, in an order that suits the array's chunks. */
#pragma once

#include "io/array/array.h"

/* Which values to read, and where they go: the first `columns` of `rows` rows from `first` on. In
 * the destination, rows are `stride` values apart. */
typedef struct gs_selection {
  int64_t first, rows, columns, stride;
} gs_selection;

/* Selects whole rows, with no gaps between them in the destination. */
static inline gs_selection gs_whole_rows(const gs_array *array, int64_t first, int64_t rows) {
  return (gs_selection){first, rows, array->columns, array->columns};
}

/* Takes `count` stored values that belong in the destination from index `at` on. It returns false
 * to end the reading. */
typedef bool gs_value_visitor(void *state, const void *stored, int64_t count, int64_t at);

/* Passes all selected values to the visitor, not always in order. */
gsyrk_status gs_array_visit(const gs_array *array, gs_selection selection, gs_value_visitor *visit,
                            void *state, gs_error *error);

/* The same on several threads, if the array allows that, so the visitor must be thread-safe. Each
 * thread takes consecutive rows, and a visitor that returns false ends only its own thread's.
 *
 * `destination` is null, or has room for the stored values. They are then read into their place in
 * it where they lie without gaps, and the visitor gets that place. */
gsyrk_status gs_array_visit_in_parallel(const gs_array *array, gs_selection selection,
                                        void *destination, gs_value_visitor *visit, void *state,
                                        gs_error *error);

/* Reads the selected values into `out`, converted to a float type. */
gsyrk_status gs_array_read_floats(const gs_array *array, gs_selection selection, gsyrk_type type,
                                  void *out, gs_error *error);

/* A value that cannot be used. Finding one is no failure here: the caller words the message. */
typedef struct gs_bad_value {
  int64_t at; /* its index in the destination; -1 if all values are good */
  long double value;
} gs_bad_value;

/* Keeps in `first` whichever bad value comes first. It is thread-safe. */
void gs_keep_first_bad(gs_bad_value *first, gs_bad_value found);

/* Reads the selected values of an integer array as i32 or i64. It stops at a missing value, and at
 * a value that i32 cannot hold. */
gsyrk_status gs_array_read_integers(const gs_array *array, gs_selection selection, gsyrk_type type,
                                    void *out, gs_bad_value *bad, gs_error *error);
