// A batch's list of entries. Indices and offsets are checked here, and nowhere else.
#pragma once

#include "numbers.cuh"
#include "warp.cuh"

namespace gs {

DEVICE void report_fault(gs_findings *found, gs_fault fault, int64_t batch, int64_t position,
                         int64_t value) {
  if (atomicCAS(&found->fault, GS_NO_FAULT, fault) != GS_NO_FAULT) return;
  found->batch = batch;
  found->position = position;
  found->value = value;
}

DEVICE void count_up(int64_t *counter, int by) {
  atomicAdd(reinterpret_cast<unsigned long long *>(counter), by);
}

// An entry is where its vector starts in the source, in values, or one of these.
constexpr int64_t PADDING = -1, OUT_OF_RANGE = -2;

// What a whole list holds.
struct Tally {
  int64_t count; // of entries that are not padding
  bool bad;
};

// What one lane has seen of a list, in one register.
struct OwnTally {
  static constexpr uint32_t BAD = 1u << 31;
  uint32_t bits = 0;

  DEVICE void add(uint32_t count, bool bad) { bits = (bits + count) | (bad ? BAD : 0); }
  DEVICE void note(int64_t entry) { add(entry >= 0, entry == OUT_OF_RANGE); }
  DEVICE uint32_t count() const { return bits & ~BAD; }
  DEVICE bool bad() const { return bits & BAD; }

  // The count takes a few shuffles, and is left at 0 unless wanted.
  template <int Width = GS_WARP>
  DEVICE Tally of_lanes(bool counted) const {
    uint32_t group = (ALL_LANES >> (GS_WARP - Width)) << (lane() / Width * Width);
    return {counted ? sum_of_lanes<Width, int64_t>(count()) : 0, (lanes_where(bad()) & group) != 0};
  }
};

struct List {
  int64_t batch, begin, length;
  bool bad; // its offsets are; it then reads as empty

  static DEVICE List of(const gs_gram_call &call, int64_t batch) {
    const gsyrk_problem &p = call.p;
    if (!p.offsets) return {batch, batch * p.length, p.length, false};
    int64_t begin = p.offsets[batch], end = p.offsets[batch + 1];
    if (begin >= 0 && begin <= end && end <= p.entries && end - begin <= gs_longest(&p))
      return {batch, begin, end - begin, false};
    report_fault(call.findings, GS_BAD_OFFSETS, call.first_batch + batch, begin, end);
    return {batch, 0, 0, true};
  }

  // Loading and judging are apart so that the load can run ahead. Past the end all is padding.
  DEVICE int64_t stored_index(const gsyrk_problem &p, int64_t position) const {
    if (position >= length) return p.pad;
    if (p.index_type == GSYRK_I64) return static_cast<const int64_t *>(p.indices)[begin + position];
    return static_cast<const int32_t *>(p.indices)[begin + position];
  }

  DEVICE int64_t judge(const gs_gram_call &call, int64_t position, int64_t stored) const {
    const gsyrk_problem &p = call.p;
    if (stored == p.pad) return PADDING;
    uint64_t vector = static_cast<uint64_t>(stored) - p.index_base;
    if (vector < static_cast<uint64_t>(p.vectors)) return vector * p.source_stride;
    report_fault(call.findings, GS_BAD_INDEX, call.first_batch + batch, position, stored);
    return OUT_OF_RANGE;
  }

  DEVICE int64_t entry(const gs_gram_call &call, int64_t position) const {
    return judge(call, position, stored_index(call.p, position));
  }

  // From an optional array shaped like the indices. What it holds at padding must not be used.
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

  // Which of GS_TILE entries hold a vector.
  DEVICE uint32_t present(const gs_gram_call &call, int64_t first) const {
    return lanes_where(entry(call, first + lane()) >= 0);
  }

  DEVICE OwnTally blank_tally() const { return {bad ? OwnTally::BAD : 0}; }

  // The lane's share of the whole list, read by one warp.
  DEVICE OwnTally own_tally(const gs_gram_call &call) const {
    OwnTally mine = blank_tally();
    for (int64_t position = lane(); position < length; position += GS_WARP)
      mine.note(entry(call, position));
    return mine;
  }

  DEVICE Tally tally(const gs_gram_call &call) const {
    return own_tally(call).of_lanes(call.p.divisor);
  }
};

// One dimension of the vectors that lanes first, first + 1 and so on hold as their entry; zero for
// padding, or unless `inside`. The loads are all in flight at once.
template <class Source, int N>
DEVICE void load_column(Source (&x)[N], const Source *column, bool inside, int64_t entry,
                        int first) {
#pragma unroll
  for (int n = 0; n < N; n++) {
    int64_t start = from_lane(entry, first + n);
    x[n] = start >= 0 && inside ? column[start] : Source{};
  }
}

// The last batch whose start(batch), which never falls, is at most `target`; or 0.
template <class Start>
DEVICE int64_t last_batch_up_to(int64_t batches, int64_t target, Start start) {
  int64_t low = 0;
  for (int64_t high = batches; high - low > 1;) {
    int64_t middle = (low + high) / 2;
    if (start(middle) <= target)
      low = middle;
    else
      high = middle;
  }
  return low;
}

} // namespace gs
