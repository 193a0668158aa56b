/* Opens a model's arrays, and checks that their shapes fit each other. */
#include "io/model/factors.h"

#include <inttypes.h>
#include <math.h>

#include "io/array/message.h"
#include "io/array/read.h"

const char *gs_model_role_name(int role) {
  static const char *const names[GS_MODEL_ROLES] = {"users", "items", "user_bias", "item_bias",
                                                    "mean"};
  return names[role];
}

static bool has_role(const gs_factors_input *input, int role) {
  gs_array_name name = gs_array_name_of(input->set.input, gs_model_role_name(role));
  return gs_array_set_has(&input->set, &name);
}

static gsyrk_status open_role(gs_factors_input *input, int role, const char *dataset,
                              gs_error *error) {
  gs_array_name name = gs_array_name_of(input->set.input, dataset);
  if (!gs_array_set_has(&input->set, &name))
    return GS_REFUSE(error, name.shown_file.text,
                     "has no %s, so it is not a model with a finished epoch; name one that gsyrk "
                     "als wrote",
                     name.shown_path.text);
  gs_array_purpose purpose = {dataset, role < GS_BIASES ? 2 : 1, false};
  return gs_array_set_open_name(&input->set, role, &name, &purpose, error);
}

static gsyrk_status open_factors(gs_factors_input *input, gs_als_side side, gs_error *error) {
  GS_TRY(open_role(input, GS_FACTORS + side, gs_model_role_name(GS_FACTORS + side), error));
  gs_array *array = &input->set.arrays[GS_FACTORS + side];
  int64_t rows = input->rows[side] = array->shape.extent[0], dim = array->shape.extent[1];
  if (array->shape.axes != 2 || dim < 1 || dim > GSYRK_MAX_ALS_DIM || rows > INT32_MAX)
    return GS_REFUSE(error, array->name.label,
                     "has shape %s, but factors must be 2-D, with fewer than 2^31 rows of 1 to %d "
                     "values",
                     gs_shape_text(&array->shape).text, GSYRK_MAX_ALS_DIM);
  if (side == GS_ITEMS && dim != input->dim)
    return GS_REFUSE(error, array->name.label,
                     "has shape %s, but each user has %" PRId64 " factors; name a whole model",
                     gs_shape_text(&array->shape).text, input->dim);
  input->dim = dim;
  gs_array_view(array, rows, dim);
  return GSYRK_OK;
}

gsyrk_status gs_factors_open_vector(gs_factors_input *input, int role, const char *dataset,
                                    int64_t rows, gs_error *error) {
  GS_TRY(open_role(input, role, dataset, error));
  gs_array *array = &input->set.arrays[role];
  if (gs_array_view(array, rows, 1)) return GSYRK_OK;
  return GS_REFUSE(error, array->name.label, "has shape %s, but must be [%" PRId64 "]",
                   gs_shape_text(&array->shape).text, rows);
}

static gsyrk_status open_vector(gs_factors_input *input, int role, int64_t rows, gs_error *error) {
  return gs_factors_open_vector(input, role, gs_model_role_name(role), rows, error);
}

gsyrk_status gs_factors_open(gs_factors_input *input, gs_error *error) {
  GS_TRY(gs_array_set_add_file(&input->set, input->set.input, error));
  input->has_biases = has_role(input, GS_BIASES + GS_USERS);
  for (gs_als_side side = 0; side < GS_SIDES; side++) {
    GS_TRY(open_factors(input, side, error));
    if (input->has_biases) GS_TRY(open_vector(input, GS_BIASES + side, input->rows[side], error));
  }
  bool has_mean = input->has_biases && has_role(input, GS_MEAN);
  if (has_mean) GS_TRY(open_vector(input, GS_MEAN, 1, error));
  for (int role = 0; role < GS_MODEL_ROLES; role++)
    GS_TRY(gs_array_set_prepare(&input->set, role, input->set.arrays[role].rows == 0, error));
  if (has_mean) GS_TRY(gs_factors_read(input, GS_MEAN, 0, 1, &input->mean, 1, error));
  if (isfinite(input->mean)) return GSYRK_OK;
  return GS_REFUSE(error, input->set.arrays[GS_MEAN].name.label, "%s", "is not finite");
}

gsyrk_status gs_factors_read(gs_factors_input *input, int role, int64_t first, int64_t rows,
                             void *values, int64_t stride, gs_error *error) {
  const gs_array *array = &input->set.arrays[role];
  gsyrk_status status =
      gs_array_read_floats(array, (gs_selection){first, rows, array->columns, stride},
                           role == GS_MEAN ? GSYRK_F64 : GSYRK_F32, values, error);
  return gs_array_set_end_read(&input->set, status, error);
}

gsyrk_status gs_factors_read_ids(const gs_factors_input *input, gs_als_side side, gs_ids *ids,
                                 gs_error *error) {
  gs_array_name name = gs_array_name_of(input->set.input, gs_ids_name(side));
  return gs_ids_read(&name, input->rows[side], ids, error);
}
