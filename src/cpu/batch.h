/* The steps that every operation on gathered vectors shares: a batch's list, G and b. */
#pragma once

#include <string.h>

#include "cpu/team.h"

/* All ones is a NaN in every float type. */
GS_INLINE void gs_fill_with_nan(void *values, int64_t bytes) { memset(values, 0xff, bytes); }

/* The entries that a batch claims. Returns false if the offsets are bad. */
GS_INLINE bool gs_batch_entries(const gsyrk_problem *p, int64_t number, gs_range *entries) {
  if (!p->offsets) {
    *entries = (gs_range){number * p->length, (number + 1) * p->length};
    return true;
  }
  *entries = (gs_range){p->offsets[number], p->offsets[number + 1]};
  return entries->begin >= 0 && entries->begin <= entries->end && entries->end <= p->entries &&
         gs_span(*entries) <= gs_longest(p);
}

/* Checks the list and finds the centre. Returns false, with the cause among the leader's findings,
   if the batch's result is NaN. */
bool gs_batch_open(const gs_team *team, const gsyrk_problem *problem, int64_t number,
                   gs_batch *batch);

/* Computes a block of S, up to the diagonal. */
void gs_batch_product(const gs_team *team, const gs_batch *batch, const gs_block *block);

/* Computes the outer form's b, as reals. */
void gs_batch_rhs(const gs_team *team, const gs_batch *batch, void *rhs);
