/* Dividing a device's memory among the models, the ratings and the scratch memory of a piece. */
#pragma once

#include "als/state.h"

/* Allocates the trainer's arrays, or refuses a GPU that is too small for them. `memory` is as in
   gs_als_job. What is left for the ratings and their steps goes to *spare. */
gsyrk_status gs_als_allocate_arrays(gs_als_trainer *t, int64_t memory, int64_t *spare);

/* Cuts the ratings into pieces that fit, as many on every rank, and places them. Collective. */
gsyrk_status gs_als_place_ratings(gs_als_trainer *t, int64_t spare);
