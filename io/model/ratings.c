/* Opens a sparse matrix of ratings, and reads ranges of its entries in their stored order. */
#include "io/model/ratings.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "io/array/message.h"
#include "io/array/offsets.h"
#include "io/array/read.h"
#include "io/hdf5/attribute.h"

enum { INDICES_AT_ONCE = 1 << 20 };

gsyrk_status gs_ratings_find(gs_array_set *set, const char *option, const char *argument,
                             gs_sparse_matrix *matrix, gs_error *error) {
  gs_array_name name;
  GS_TRY(gs_array_set_resolve(set, argument ? argument : option, &name, error));
  bool transposed = name.transposed;
  if (!argument && !gs_array_set_has(set, &name)) {
    gs_array_name single = gs_array_name_of(set->input, "");
    if (gs_array_set_find_single(set, &single)) name = single;
  } else if (gs_array_name_is_root(&name)) { /* a file from gsyrk-import also has the ids */
    gs_array_name member = gs_array_name_of(name.file.text, "ratings");
    if (gs_array_set_has(set, &member))
      name = transposed ? gs_array_name_transposed(&member) : member;
  }
  gs_array_set_find_sparse(set, &name, matrix);
  matrix->origin = GS_PLAIN;
  if (matrix->layout) return GSYRK_OK;
  /* Opening it as a dense array reports a name that is wrong, and suggests others. */
  GS_TRY(gs_array_set_open_name(set, GS_MAX_PARTS - 1, &name, &(gs_array_purpose){option, 1, false},
                                error));
  return GS_REFUSE(error, name.label,
                   "is a dense array, but --%s takes a sparse matrix of users by items; make one "
                   "with gsyrk-import or scipy.sparse.save_npz",
                   option);
}

gs_array_name gs_ratings_ids_name(const gs_sparse_matrix *matrix, gs_als_side side) {
  gs_array_name group = gs_array_name_parent(&matrix->name);
  return gs_array_name_member(&group, gs_ids_name(matrix->name.transposed ? !side : side));
}

static gsyrk_status open_values(gs_ratings_input *input, gs_error *error) {
  gs_array *values = &input->set.arrays[GS_RATING_VALUES];
  int64_t entries = input->set.arrays[GS_RATING_INDICES].rows;
  GS_TRY(gs_array_set_open_name(&input->set, GS_RATING_VALUES, &input->matrix.values,
                                &(gs_array_purpose){"ratings", 1, false}, error));
  if (gs_array_view(values, entries, 1)) return GSYRK_OK;
  return GS_REFUSE(error, values->name.label,
                   "has shape %s, but the matrix has %" PRId64 " indices; save it again",
                   gs_shape_text(&values->shape).text, entries);
}

/* Without a stated shape, the ids give the other extent of CSR or CSC, or else the indices do. */
static gsyrk_status infer_extent(gs_ratings_input *input, int axis, gs_error *error) {
  gs_sparse_entries *stored = &input->stored;
  gs_array_name name = gs_ratings_ids_name(&input->matrix, gs_ratings_axis(input, axis));
  gs_ids ids;
  gsyrk_status status = gs_ids_read(&name, -1, &ids, error);
  int64_t extent = ids.count;
  input->extent_is_inferred = extent == 0;
  gs_ids_free(&ids);
  int32_t *indices = malloc(INDICES_AT_ONCE * sizeof *indices);
  if (!indices) return GS_OUT_OF_MEMORY(error);
  stored->shape[axis] = INT32_MAX;
  gs_coordinate_cursor cursor = {.axis = axis};
  while (status == GSYRK_OK && input->extent_is_inferred && cursor.entry < stored->count) {
    int64_t count = gs_min(INDICES_AT_ONCE, stored->count - cursor.entry);
    status = gs_sparse_entries_read(stored, &cursor, count, indices, error);
    for (int64_t e = 0; status == GSYRK_OK && e < count; e++)
      extent = gs_max(extent, indices[e] + 1);
  }
  free(indices);
  stored->shape[axis] = extent;
  return status;
}

static gsyrk_status measure(gs_ratings_input *input, gs_error *error) {
  const gs_sparse_matrix *matrix = &input->matrix;
  gs_sparse_entries *stored = &input->stored;
  *stored = (gs_sparse_entries){.layout = matrix->layout,
                                .offsets = input->set.arrays[GS_RATING_OFFSETS],
                                .indices = input->set.arrays[GS_RATING_INDICES]};
  if (matrix->shape[0] > INT32_MAX || matrix->shape[1] > INT32_MAX)
    return GS_REFUSE(error, matrix->name.label,
                     "has shape [%.0Lf, %.0Lf], past the limit of 2^31 - 1 users or items; number "
                     "them without gaps, as gsyrk-import does",
                     matrix->shape[0], matrix->shape[1]);
  if (stored->offsets.storage.has_gaps)
    return GS_REFUSE(error, stored->offsets.name.label, "%s",
                     "has parts that were never written; save the matrix again");
  stored->count = stored->indices.rows;
  if (matrix->layout != GS_COO)
    GS_TRY(gs_array_read_offsets(&stored->offsets, &stored->indices, stored->offsets.rows - 1, 0,
                                 &stored->count, error));
  for (int axis = 0; axis < 2; axis++) {
    if (isnan(matrix->shape[axis]))
      GS_TRY(infer_extent(input, axis, error));
    else
      stored->shape[axis] = (int64_t)matrix->shape[axis];
  }
  for (gs_als_side side = 0; side < GS_SIDES; side++)
    input->counts[side] = stored->shape[gs_ratings_axis(input, side)];
  if (stored->count > 0) return GSYRK_OK;
  return GS_REFUSE(error, matrix->name.label, "%s", "holds no ratings");
}

static int64_t count_summed_repeats(const gs_array_name *name) {
  hid_t file = H5Fopen(name->file.text, H5F_ACC_RDONLY, H5P_DEFAULT);
  hid_t group = H5Oopen(file, name->path.text, H5P_DEFAULT);
  long double count = 0;
  bool stated = gs_hdf5_attribute_numbers(group, "summed_repeats", &count, 1) == 1;
  H5Oclose(group);
  H5Fclose(file);
  return stated && count > 0 && count < 0x1p62 ? (int64_t)count : 0;
}

gsyrk_status gs_ratings_open(gs_ratings_input *input, const char *argument, gs_error *error) {
  gs_array_set *set = &input->set;
  gs_sparse_lists members = {.offsets = GS_RATING_OFFSETS, .indices = GS_RATING_INDICES};
  GS_TRY(gs_ratings_find(set, "ratings", argument, &members.matrix, error));
  GS_TRY(gs_sparse_members_open(set, &members, error));
  input->matrix = members.matrix;
  GS_TRY(open_values(input, error));
  for (int role = 0; role < GS_RATING_ROLES; role++)
    GS_TRY(gs_array_set_prepare(set, role, set->arrays[role].rows == 0, error));
  input->summed_repeats = count_summed_repeats(&input->matrix.name);
  return gs_array_set_end_read(set, measure(input, error), error);
}

static gsyrk_status read_entries(gs_ratings_input *input, int64_t first, int64_t count,
                                 int32_t *const indices[2], float *values, gs_error *error) {
  for (int axis = 0; axis < 2; axis++)
    if (indices[axis])
      GS_TRY(gs_sparse_entries_read(&input->stored, &(gs_coordinate_cursor){axis, first, 0}, count,
                                    indices[axis], error));
  const gs_array *stored = &input->set.arrays[GS_RATING_VALUES];
  return gs_array_read_floats(stored, gs_whole_rows(stored, first, count), GSYRK_F32, values,
                              error);
}

gsyrk_status gs_ratings_read(gs_ratings_input *input, int64_t first, int64_t count,
                             int32_t *const indices[2], float *values, gs_error *error) {
  return gs_array_set_end_read(&input->set,
                               read_entries(input, first, count, indices, values, error), error);
}

gsyrk_status gs_ratings_read_offsets(gs_ratings_input *input, int64_t *offsets, gs_error *error) {
  const gs_sparse_entries *stored = &input->stored;
  int64_t lists = stored->offsets.rows - 1;
  gsyrk_status status =
      gs_array_read_offsets(&stored->offsets, &stored->indices, 0, lists, offsets, error);
  if (status == GSYRK_OK && offsets[lists] != stored->count)
    status = GS_REFUSE(error, stored->offsets.name.label, "%s", "has changed");
  return gs_array_set_end_read(&input->set, status, error);
}
