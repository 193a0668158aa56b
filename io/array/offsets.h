/* Reads and checks the offsets of lists that are stored end to end. */
#pragma once

#include "io/array/array.h"

/* Reads the lists + 1 offsets from list `first` on, as stored. It refuses those that fall, or that
 * overrun `indices`, which holds the lists. */
gsyrk_status gs_array_read_offsets(const gs_array *array, const gs_array *indices, int64_t first,
                                   int64_t lists, int64_t *offsets, gs_error *error);
