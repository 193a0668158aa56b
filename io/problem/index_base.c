/* Applies what a file says about the order and the index base, as far as the job's version of the
 * conventions does. */
#include "io/problem/index_base.h"

#include "io/array/message.h"

bool gs_is_column_major(gs_array_set *set, int role) {
  const gs_array *array = &set->arrays[role];
  if (array->origin != GS_OCTAVE) return array->origin != GS_PLAIN;
  return gs_convention_applies(&set->files.conventions, 2, "Octave's order and index base",
                               array->name.label);
}

gsyrk_status gs_default_index_base(gs_array_set *set, int role, int32_t *base, gs_error *error) {
  const gs_array *array = &set->arrays[role];
  *base = gs_is_column_major(set, role);
  if (!array->index_base_by || array->index_base == *base ||
      !gs_convention_applies(&set->files.conventions, 2, array->index_base_by, array->name.label))
    return GSYRK_OK;
  *base = array->index_base == 1;
  if (array->index_base == *base) return GSYRK_OK;
  return GS_REFUSE(error, array->name.label,
                   "its attribute %s is neither 0 nor 1; correct it, or pass --index-base",
                   array->index_base_by);
}
