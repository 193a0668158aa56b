/* als --dry-run: what training would take, found from the ratings' indices alone. */
#pragma once

#include "io/model/ratings.h"

/* Prints the sizes of the model and of memory, and each of `ranks` ranks' share. Collective. */
gsyrk_status gs_als_dry_run(gs_ratings_input *input, const gs_als_settings *settings,
                            int64_t epochs, int64_t ranks, gs_error *error);
