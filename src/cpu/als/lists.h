/* Checking a row's list before ALS's kernels read it. */
#pragma once

#include "cpu/common/threads.h"
#include "kernels/cpu/als/kernels.h"

/* A row's entries, or none if its offsets are bad. */
static inline gs_range gs_list_of(const int64_t *offsets, int64_t entries, int64_t row,
                                  gs_findings *findings) {
  gs_range list = {offsets[row], offsets[row + 1]};
  if (gs_is_list(list.begin, list.end, entries)) return list;
  gs_findings_add(findings, &(gs_findings){GS_BAD_OFFSETS, row, list.begin, .value = list.end});
  return (gs_range){0, 0};
}

static inline bool gs_has_good_indices(const gs_als_kernels *kernels, const int32_t *indices,
                                       int64_t limit, int64_t row, gs_range list,
                                       gs_findings *findings) {
  int64_t bad = kernels->find_bad_index(indices, list, limit);
  if (bad < list.end)
    gs_findings_add(findings,
                    &(gs_findings){GS_BAD_INDEX, row, bad - list.begin, .value = indices[bad]});
  return bad == list.end;
}

/* Makes the pass for a row, and sets `list` to its entries. Returns false if an index is bad. */
static inline bool gs_pass_entries(const gs_als_kernels *kernels, const gs_entry_pass *pass,
                                   int64_t row, gs_range *list, gs_findings *findings) {
  *list = gs_list_of(pass->als.offsets, pass->als.entries, row, findings);
  if (gs_has_good_indices(kernels, pass->als.indices, pass->als.others, row, *list, findings)) {
    kernels->entry_pass(pass, row, *list);
    return true;
  }
  float *outputs[] = {pass->scores, pass->weights, pass->rhs};
  for (size_t k = 0; k < sizeof outputs / sizeof *outputs; k++)
    for (int64_t at = list->begin; outputs[k] && at < list->end; at++) outputs[k][at] = NAN;
  return false;
}
