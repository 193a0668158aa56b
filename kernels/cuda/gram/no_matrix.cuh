// Why a batch has no results, for the operations that flag it. A group of Width lanes looks after
// one batch, and all lanes of the warp call these functions together.
#pragma once

#include "lists.cuh"

namespace gs {

// The entries of a list, as far as it takes to count `enough` of them.
template <int Width = GS_WARP>
DEVICE EntryCount count_up_to(const gs_gram_call &call, const List &list, int64_t enough) {
  EntryCount found{0, list.bad};
  for (int64_t first = 0; any_lane(first < list.length && found.count < enough); first += Width) {
    int64_t entry = list.entry(call, first + lane() % Width);
    found.count += __popc(group_where<Width>(entry >= 0));
    found.bad |= group_where<Width>(entry == OUT_OF_RANGE) != 0;
  }
  return found;
}

template <class Real>
DEVICE bool lacks_divisor(const gs_gram_call &call, int64_t batch) {
  return call.scales && isnan(static_cast<const Real *>(call.scales)[batch]);
}

// Whether a batch has no matrix at all: an index is bad, or its weights give no mean or no divisor.
template <class Real, int Width>
DEVICE bool has_no_matrix(const gs_gram_call &call, const List &list) {
  double total = 0, rest = 0;
  bool bad = false;
#pragma unroll 1
  for (int64_t position = lane() % Width; position < list.length; position += Width) {
    int64_t entry = list.entry(call, position);
    bad |= entry == OUT_OF_RANGE;
    if (entry >= 0) add_compensated(total, rest += list.weight<Real>(call.p, position));
  }
  bool has_mean = sum_of_lanes<Width>(total) != 0;
  return group_where<Width>(bad) || (call.p.centering == GSYRK_CENTER_MEAN && !has_mean) ||
         lacks_divisor<Real>(call, list.batch);
}

} // namespace gs
