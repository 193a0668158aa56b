/* Checks one user's top list against scores that are recomputed without the library. */
#pragma once

#include "core/error.h"
#include "verify/exact.h"

/* `ranking` has one user, with its arrays in host memory and without gaps. Any order is right for
 * items whose scores differ by no more than rounding. */
gsyrk_status gs_check_top(const gsyrk_ranking *ranking, const int64_t *items, const float *scores,
                          gs_outcome *outcome, gs_error *error);
