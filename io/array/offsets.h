/* Reads, checks and searches the offsets of lists that are stored end to end. */
#pragma once

#include "io/array/array.h"

/* Reads the lists + 1 offsets from list `first` on, as stored. It refuses those that fall, or that
 * overrun `indices`, which holds the lists. */
gsyrk_status gs_array_read_offsets(const gs_array *array, const gs_array *indices, int64_t first,
                                   int64_t lists, int64_t *offsets, gs_error *error);

/* The list that holds an entry; `lists` for one past them all. */
static inline int64_t gs_list_of_entry(const int64_t *offsets, int64_t lists, int64_t entry) {
  int64_t low = 0, high = lists;
  while (low < high) {
    int64_t middle = low + (high - low) / 2;
    if (offsets[middle + 1] <= entry)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}
