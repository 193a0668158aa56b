// A batch's list of entries. Indices and offsets are checked here, and nowhere else.
#pragma once

#include "kernels.h"
#include "kernels/cuda/common/findings.cuh"
#include "kernels/cuda/common/numbers.cuh"
#include "kernels/cuda/common/warp.cuh"

namespace gs {

// On the GPU an entry is the offset of its vector in the source, in values, or one of these two.
constexpr int64_t PADDING = -1, OUT_OF_RANGE = -2;

// How many vectors a list selects, and whether it has a bad index or bad offsets.
struct EntryCount {
  int64_t count; // of entries that are not padding
  bool bad;
};

// The part of an EntryCount that one lane has seen, packed into one register.
struct LaneCount {
  static constexpr uint32_t BAD = 1u << 31;
  uint32_t bits = 0;

  DEVICE void add(uint32_t count, bool bad) { bits = (bits + count) | (bad ? BAD : 0); }
  DEVICE void note(int64_t entry) { add(entry >= 0, entry == OUT_OF_RANGE); }
  DEVICE uint32_t count() const { return bits & ~BAD; }
  DEVICE bool bad() const { return bits & BAD; }

  // Adds up a group of Width lanes. The count costs a few shuffles, and is 0 unless `counted`.
  template <int Width = GS_WARP>
  DEVICE EntryCount of_lanes(bool counted) const {
    return {counted ? sum_of_lanes<Width, int64_t>(count()) : 0, group_where<Width>(bad()) != 0};
  }
};

// The entries of one batch.
struct List {
  int64_t batch, begin, length;
  bool bad; // its offsets are out of range, and its length is 0

  static DEVICE List of(const gs_gram_call &call, int64_t batch) {
    const gsyrk_problem &p = call.p;
    if (!p.offsets) return {batch, batch * p.length, p.length, false};
    int64_t begin = p.offsets[batch], end = p.offsets[batch + 1];
    if (begin >= 0 && begin <= end && end <= p.entries && end - begin <= gs_longest(&p))
      return {batch, begin, end - begin, false};
    report_fault(call.findings, GS_BAD_OFFSETS, call.first_batch + batch, begin, end);
    return {batch, 0, 0, true};
  }

  // The indices at N positions that lie `stride` apart, or padding past the end. It is separate
  // from entry_of, so that all loads are in flight before any is used.
  template <int N>
  DEVICE void stored_indices(const gsyrk_problem &p, int64_t position, int stride,
                             int64_t (&stored)[N]) const {
    int left = gs_max(gs_min(length - position, N * stride), 0);
    auto load = [&]<class Index>(const Index *indices) {
      Index loaded[N];
#pragma unroll
      for (int i = 0; i < N; i++) loaded[i] = i * stride < left ? indices[i * stride] : 0;
#pragma unroll
      for (int i = 0; i < N; i++) stored[i] = i * stride < left ? loaded[i] : p.pad;
    };
    if (p.index_type == GSYRK_I64)
      load(static_cast<const int64_t *>(p.indices) + begin + position);
    else
      load(static_cast<const int32_t *>(p.indices) + begin + position);
  }

  DEVICE int64_t stored_index(const gsyrk_problem &p, int64_t position) const {
    if (position >= length) return p.pad;
    if (p.index_type == GSYRK_I64) return static_cast<const int64_t *>(p.indices)[begin + position];
    return static_cast<const int32_t *>(p.indices)[begin + position];
  }

  // Brings the index and the weight at a position into L2. The position may be in a later list.
  template <class Real>
  DEVICE void prefetch(const gsyrk_problem &p, int64_t position) const {
    int64_t at = begin + position;
    if (at >= p.entries) return;
    ptx::prefetch(static_cast<const char *>(p.indices) + at * (p.index_type == GSYRK_I64 ? 8 : 4));
    if (p.weights) ptx::prefetch(static_cast<const Real *>(p.weights) + at);
  }

  // Checks a stored index, and turns it into an entry.
  DEVICE int64_t entry_of(const gs_gram_call &call, int64_t position, int64_t stored) const {
    const gsyrk_problem &p = call.p;
    if (stored == p.pad) return PADDING;
    uint64_t vector = static_cast<uint64_t>(stored) - p.index_base;
    if (vector < static_cast<uint64_t>(p.vectors)) return vector * p.source_stride;
    report_fault(call.findings, GS_BAD_INDEX, call.first_batch + batch, position, stored);
    return OUT_OF_RANGE;
  }

  DEVICE int64_t entry(const gs_gram_call &call, int64_t position) const {
    return entry_of(call, position, stored_index(call.p, position));
  }

  // A value of an optional array that is shaped like the indices. At padding it may be anything.
  template <class Real>
  DEVICE Real factor(const void *array, int64_t position, Real otherwise) const {
    return array && position < length ? static_cast<const Real *>(array)[begin + position]
                                      : otherwise;
  }
  template <class Real>
  DEVICE Real weight(const gsyrk_problem &p, int64_t position) const {
    return factor<Real>(p.weights, position, 1);
  }
  template <class Real>
  DEVICE Real rhs(const gsyrk_problem &p, int64_t position) const {
    return factor<Real>(p.rhs, position, p.rhs_value);
  }

  // A mask of the 32 entries from `first` on that select a vector.
  DEVICE uint32_t present(const gs_gram_call &call, int64_t first) const {
    return lanes_where(entry(call, first + lane()) >= 0);
  }

  DEVICE LaneCount empty_count() const { return {bad ? LaneCount::BAD : 0}; }

  // The lane's part of the count, when one warp reads the whole list.
  DEVICE LaneCount count_in_lane(const gs_gram_call &call) const {
    LaneCount mine = empty_count();
    for (int64_t position = lane(); position < length; position += GS_WARP)
      mine.note(entry(call, position));
    return mine;
  }

  // By one warp. The count is 0 unless the problem has a divisor.
  DEVICE EntryCount count(const gs_gram_call &call) const {
    return count_in_lane(call).of_lanes(call.p.divisor);
  }
};

// Loads one dimension of the N vectors whose entries the lanes from `first` on hold, with all loads
// in flight at once. A value is 0 for padding, or unless `inside`.
template <class Source, int N>
DEVICE void load_column(Source (&x)[N], const Source *column, bool inside, int64_t entry,
                        int first) {
#pragma unroll
  for (int n = 0; n < N; n++) {
    int64_t start = from_lane(entry, first + n);
    x[n] = start >= 0 && inside ? column[start] : Source{};
  }
}

} // namespace gs
