/* Checks the members of a sparse matrix against its shape, and regroups it where that is needed. */
#include "io/problem/sparse_lists.h"

#include <inttypes.h>
#include <math.h>

#include "io/array/message.h"

static gsyrk_status open_member(gs_array_set *set, int role, const gs_array_name *name,
                                gs_error *error) {
  GS_TRY(gs_array_set_open_name(set, role, name, &(gs_array_purpose){"indices", 1, true}, error));
  gs_array *array = &set->arrays[role];
  if (gs_array_view(array, array->shape.values, 1)) return GSYRK_OK;
  return GS_REFUSE(error, name->label,
                   "has shape %s, but the members of a sparse matrix must be 1-D; save it again",
                   gs_shape_text(&array->shape).text);
}

static bool is_extent(long double extent) {
  return isnan(extent) || (extent >= 0 && extent <= 0x1p53 && extent == truncl(extent));
}

/* Fills in the extent along which the matrix is compressed, or checks the one that is stated. */
static gsyrk_status check_offsets(gs_sparse_matrix *matrix, const gs_array *offsets,
                                  const gs_array *indices, gs_error *error) {
  if (matrix->layout == GS_COO) {
    if (offsets->rows == indices->rows) return GSYRK_OK;
    return GS_REFUSE(error, matrix->name.label,
                     "has %" PRId64 " row numbers but %" PRId64 " column numbers; save it again",
                     offsets->rows, indices->rows);
  }
  if (offsets->rows == 0)
    return GS_REFUSE(error, offsets->name.label,
                     "has shape %s, but offsets must be [L + 1]: 0, then the end of each list",
                     gs_shape_text(&offsets->shape).text);
  int axis = matrix->layout == GS_CSC;
  if (isnan(matrix->shape[axis])) matrix->shape[axis] = offsets->rows - 1;
  if (matrix->shape[axis] == offsets->rows - 1) return GSYRK_OK;
  return GS_REFUSE(
      error, matrix->name.label,
      "is %s of shape [%.0Lf, %.0Lf], but its %s describes %" PRId64 " %s; save it again",
      gs_sparse_layout_name(matrix->layout), matrix->shape[0], matrix->shape[1],
      gs_array_name_last(&matrix->offsets), offsets->rows - 1, axis ? "columns" : "rows");
}

static gsyrk_status check_regrouping(const gs_sparse_lists *sparse, gs_error *error) {
  const gs_sparse_matrix *matrix = &sparse->matrix;
  const char *layout = gs_sparse_layout_name(matrix->layout);
  const char *word = gs_sparse_lists_word(sparse, false);
  if (isnan(matrix->shape[0]) || isnan(matrix->shape[1]))
    return GS_REFUSE(error, matrix->name.label,
                     "is %s and states no shape, so its %ss cannot be counted; save its shape too",
                     layout, word);
  long double lists = matrix->shape[gs_sparse_list_axis(matrix)];
  if (lists <= GS_MAX_REGROUPED_LISTS) return GSYRK_OK;
  return GS_REFUSE(error, matrix->name.label,
                   "is %s with %.0Lf %ss, past the limit of 2^25 for regrouping; save it with each "
                   "%s stored together, as by .%s()",
                   layout, lists, word, word, gs_sparse_list_axis(matrix) ? "tocsc" : "tocsr");
}

gsyrk_status gs_sparse_members_open(gs_array_set *set, gs_sparse_lists *sparse, gs_error *error) {
  gs_sparse_matrix *matrix = &sparse->matrix;
  if (matrix->layout >= GS_BSR)
    return GS_REFUSE(error, matrix->name.label,
                     "is a %s matrix, but only CSR, CSC and COO are read; save it after .tocsr()",
                     gs_sparse_layout_name(matrix->layout));
  if (matrix->shape_is_damaged || !is_extent(matrix->shape[0]) || !is_extent(matrix->shape[1]))
    return GS_REFUSE(error, matrix->name.label, "%s",
                     "its stored shape is not two numbers of rows and columns; save it again");
  GS_TRY(open_member(set, sparse->offsets, &matrix->offsets, error));
  GS_TRY(open_member(set, sparse->indices, &matrix->indices, error));
  return check_offsets(matrix, &set->arrays[sparse->offsets], &set->arrays[sparse->indices], error);
}

gsyrk_status gs_sparse_lists_open(gs_array_set *set, gs_sparse_lists *sparse, gs_error *error) {
  const gs_sparse_matrix *matrix = &sparse->matrix;
  GS_TRY(gs_sparse_members_open(set, sparse, error));
  if (!gs_sparse_is_stored_by_lists(matrix)) GS_TRY(check_regrouping(sparse, error));
  int axis = gs_sparse_list_axis(matrix);
  sparse->lists = (int64_t)matrix->shape[axis];
  sparse->vectors = isnan(matrix->shape[!axis]) ? -1 : (int64_t)matrix->shape[!axis];
  return GSYRK_OK;
}

gsyrk_status gs_sparse_lists_prepare(gs_array_set *set, gs_sparse_lists *sparse,
                                     unsigned value_roles, gs_error *error) {
  if (gs_sparse_is_stored_by_lists(&sparse->matrix)) return GSYRK_OK;
  gs_sparse_arrays arrays = {.offsets = &set->arrays[sparse->offsets],
                             .indices = &set->arrays[sparse->indices]};
  for (int role = 0, count = 0; role < GS_MAX_PARTS && count < GS_MAX_SPARSE_VALUES; role++)
    if (value_roles >> role & 1 && gs_array_is_open(&set->arrays[role]))
      arrays.values[count++] = &set->arrays[role];
  return gs_array_set_end_read(
      set, gs_regroup(&sparse->matrix, &arrays, &sparse->regrouping, error), error);
}
