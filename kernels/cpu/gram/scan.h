/* Checking a list's indices and summing its weights, before any vector is read. */
#pragma once

#include <math.h>

#include "kernels/cpu/common/simd.h"
#include "kernels/cpu/gram/kernels.h"

static void sum_panel_weights(const gsyrk_problem *p, gs_range entries, gs_list_summary *found) {
  const real *weights = p->weights;
  double sum = 0;
  for (int64_t entry = entries.begin; entry < entries.end; entry++) {
    if (gs_stored_index(p, entry) == p->pad) continue;
    double weight = weights[entry];
    sum += weight;
    if (fabs(weight) <= found->heaviest) continue;
    found->heaviest = fabs(weight);
    found->heaviest_entry = entry;
  }
  found->weight += sum;
}

/* Sets the fields that a mean needs. It sums by panels, so that no weight swamps the rest. */
static void sum_weights(const gsyrk_problem *p, gs_range entries, gs_list_summary *found) {
  if (!p->weights) {
    found->weight = (double)found->count;
    found->heaviest = found->count ? 1 : -1;
    found->heaviest_entry = entries.begin;
    while (found->count && gs_stored_index(p, found->heaviest_entry) == p->pad)
      found->heaviest_entry++;
    return;
  }
  found->heaviest = -1;
  for (int64_t entry = entries.begin; entry < entries.end; entry += GS_PANEL_TERMS)
    sum_panel_weights(p, gs_subrange(entries, entry, GS_PANEL_TERMS), found);
}

static gs_list_summary scan(const gsyrk_problem *p, gs_range entries) {
  /* This loop has no branches, so that the compiler can vectorise it. */
  int64_t count = 0, good = 0;
  for (int64_t entry = entries.begin; entry < entries.end; entry++) {
    int64_t stored = gs_stored_index(p, entry);
    count += stored != p->pad;
    good += (stored != p->pad) & gs_names_vector(p, stored);
  }
  gs_list_summary found = {.count = count, .bad_entry = -1};
  for (int64_t entry = entries.begin; good < count && found.bad_entry < 0; entry++) {
    int64_t stored = gs_stored_index(p, entry);
    if (stored != p->pad && !gs_names_vector(p, stored)) found.bad_entry = entry;
  }
  if (p->centering == GSYRK_CENTER_MEAN || gs_divides_by_sum(p)) sum_weights(p, entries, &found);
  return found;
}
