/* Gives every rank's trainer the factors that rank 0 has from a file. */
#pragma once

#include "io/model/model.h"

/* Writes the arrays that a run has of one copy of the model. Only rank 0 calls `supply`. */
gsyrk_status gs_load_copy(gs_als_trainer *trainer, gs_als_copy copy, gs_row_supplier *supply,
                          void *state, gs_error *error);
