/* Writing a model. It is a draft until it is whole and on disk, and only then takes its name. */
#pragma once

#include "io/model/ids.h"
#include "io/model/model.h"
#include "io/output/names.h"

/* Where the factors and biases come from. */
typedef struct gs_model_factors {
  const gs_als_setup *setup;
  gs_row_supplier *supply;
  void *state;
} gs_model_factors;

/* Writes a model to `path`, which is one of `names`. After a failure, what was there stays. If the
 * model has no epochs, `ids` and `factors` are not used. */
gsyrk_status gs_model_write(const gs_names *names, const char *path, const gs_model *model,
                            const gs_ids ids[GS_SIDES], const gs_model_factors *factors,
                            gs_error *error);
