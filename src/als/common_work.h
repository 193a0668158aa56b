/* Work whose result every rank needs. Each rank does all of it, unless it is faster that each does
 * a part and the parts are gathered. The bits are the same either way. */
#pragma once

#include "als/state.h"

/* Whether the ranks divide work that takes so many multiply-adds for each value of its result. */
bool gs_als_divides(const gs_als_trainer *t, int64_t multiply_adds);

/* The bytes of t->chunk_grams. */
int64_t gs_als_chunk_grams_bytes(const gs_als_trainer *t);

/* Writes t->gram[side] for a model. It is collective, takes part whatever `status` is, and returns
   that if it is a failure. */
gsyrk_status gs_als_find_gram(gs_als_trainer *t, gsyrk_status status, const gs_als_model *model,
                              gs_als_side side);

/* A rank's part of `count` things that cost the same. */
static inline gs_als_range gs_als_even_part(const gs_als_team *team, int rank, int64_t count) {
  return (gs_als_range){count * rank / team->ranks, count * (rank + 1) / team->ranks};
}
