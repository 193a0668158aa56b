/* What a dense array of indices counts from, where the user does not say. */
#pragma once

#include "io/problem/array_set.h"

/* Whether a role's array is read as that of a tool that stores by columns and counts from 1. */
bool gs_is_column_major(gs_array_set *set, int role);

/* Finds the index base from the array's attributes or its tool. It refuses any but 0 and 1. */
gsyrk_status gs_default_index_base(gs_array_set *set, int role, int32_t *base, gs_error *error);
