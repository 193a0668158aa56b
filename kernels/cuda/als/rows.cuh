// The lists of ALS's rows.
#pragma once

#include "kernels.h"
#include "kernels/cuda/common/findings.cuh"
#include "kernels/cuda/common/numbers.cuh"
#include "kernels/cuda/common/warp.cuh"

namespace gs {

struct EntryRange {
  int64_t begin, end;

  // A row's entries, or none if its offsets are bad.
  static DEVICE EntryRange of(const int64_t *offsets, int64_t row, int64_t entries,
                              gs_findings *findings) {
    int64_t begin = offsets[row], end = offsets[row + 1];
    if (gs_is_list(begin, end, entries)) return {begin, end};
    report_fault(findings, GS_BAD_OFFSETS, row, begin, end);
    return {0, 0};
  }

  DEVICE int64_t count() const { return end - begin; }
};

} // namespace gs
