/* Reads indices, checks them in their stored type, and makes them count from 0 and pad with -1. */
#pragma once

#include "io/array/read.h"

/* What the stored indices mean. */
typedef struct gs_index_rule {
  int64_t count; /* how many vectors or pages there are to select from */
  int32_t index_base;
  long double pad; /* the stored index that means "no entry" */
  gsyrk_type type; /* to write: i32 or i64 */
} gs_index_rule;

/* What was seen in the indices. Every field is a count, to be summed over blocks and ranks. */
typedef struct gs_index_counts {
  int64_t entries, padding;
  int64_t zeros; /* entries that select the first vector or page */
} gs_index_counts;

/* Reads whole rows of indices into `out`, and adds to `counts`. It stops at an index that is
 * neither padding nor a whole number in range, and describes that in `bad`. */
gsyrk_status gs_array_read_indices(const gs_array *array, const gs_index_rule *rule, int64_t first,
                                   int64_t rows, void *out, gs_index_counts *counts,
                                   gs_bad_value *bad, gs_error *error);

/* Whether an index that is out of range would be in range with the other index base. */
static inline bool gs_fits_other_base(const gs_index_rule *rule, long double index) {
  return index == (rule->index_base ? 0 : rule->count);
}
