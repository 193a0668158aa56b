// A panel that one warp gathers into shared memory: a row for each of GS_WARP_TILE entries, and a
// column for each of a few dimensions. Lane r holds the entry of row r.
#pragma once

#include "center.cuh"

namespace gs {

// Whether a list fits one panel, which then takes its mean without the statistics kernel.
DEVICE bool takes_own_mean(const gsyrk_problem &p, const List &list) {
  return p.centering == GSYRK_CENTER_MEAN && list.length <= GS_WARP_TILE;
}

// Loads the lane's dimension of the centre for WarpPanel::center, unless that takes its own mean.
// It is a separate function so that the load can start early.
template <class Real>
DEVICE Center<Real> centered_by(const gs_gram_call &call, const List &list, int64_t first_dim) {
  return takes_own_mean(call.p, list) ? Center<Real>{}
                                      : Center<Real>::stored(call, list.batch, first_dim + lane());
}

template <class Operand>
struct WarpPanel {
  using Real = RealOf<Operand>;
  static constexpr int DIMS = GS_WARP_TILE;
  static constexpr int ROW_BYTES = DIMS * sizeof(Operand);
  static constexpr int BYTES = GS_WARP_TILE * ROW_BYTES;

  char *memory;

  // The words of a row are permuted by the row's number, so that the rows which one load for the
  // tensor cores reads cover all banks. That holds whichever vectors the rows hold.
  // The permutation repeats every 8 rows, so `first`, a multiple of 8, costs no arithmetic.
  DEVICE char *byte(int first, int row, int offset) const {
    int swizzle = row / 2 % 4 * (sizeof(Operand) == 2 ? 16 : 32);
    return memory + (row * ROW_BYTES + (offset ^ swizzle)) + first * ROW_BYTES;
  }

  DEVICE Operand &at(int first, int row, int column) const {
    return *reinterpret_cast<Operand *>(byte(first, row, column * sizeof(Operand)));
  }

  // Calls visit(value, row) down the lane's column.
  template <class Visit>
  DEVICE void each_in_column(Visit visit) const {
#pragma unroll
    for (int row = 0; row < GS_WARP_TILE; row++) visit(at(row / 8 * 8, row % 8, lane()), row);
  }

  // Starts to fill the panel. Padding, and columns past the vectors' end, become zeros.
  DEVICE void gather(const gsyrk_problem &p, int copy_bytes, int64_t entry,
                     int64_t first_dim) const {
    int dims = gs_min(p.dim - first_dim, DIMS);
    const Operand *source = static_cast<const Operand *>(p.source) + first_dim;
    if (copy_bytes == 16)
      copy<16>(source, entry, dims);
    else if (copy_bytes == 8)
      copy<8>(source, entry, dims);
    else if (sizeof(Operand) <= 4 && copy_bytes == 4)
      copy<sizeof(Operand) <= 4 ? 4 : 8>(source, entry, dims);
    else
      with_source<Operand>(p, [&](auto *typed) { convert_from(typed + first_dim, entry, dims); });
  }

  // In what follows, lane c works on column c, and lane r brings the factor of row r.

  // The sum of factor * (x - anchor) over the rows.
  DEVICE Real weighted_sum(Real factor, Real anchor = 0) const {
    Real sum = 0;
    each_in_column(
        [&](Operand x, int row) { sum += from_lane(factor, row) * (widen(x) - anchor); });
    return sum;
  }

  // Subtracts the centre from the rows that are present. One panel of each batch `reports`
  // a mean that is not defined.
  DEVICE void center(const gs_gram_call &call, const List &list, bool reports, Center<Real> center,
                     bool present, Real weight) const {
    uint32_t rows = lanes_where(present);
    if (takes_own_mean(call.p, list)) {
      double total = call.p.weights ? sum_of_lanes<GS_WARP, double>(weight) : __popc(rows);
      if (total == 0 && rows && reports && lane() == 0) report_undefined_mean(call);
      center = mean(weight, total, passes_for_mean(call.p));
    }
    each_in_column(
        [&](Operand &x, int row) { x = has_bit(rows, row) ? center.removed_from(x) : 0; });
  }

private:
  // Distances from the heaviest entry lose least to rounding.
  DEVICE Center<Real> mean(Real weight, double total_weight, int passes) const {
    Center<Real> mean{at(0, heaviest_lane(weight), lane())};
#pragma unroll 1
    for (; passes > 0; passes--) {
      Real anchor = mean.high + mean.low;
      mean = Center<Real>::mean(anchor, weighted_sum(weight, anchor), total_weight);
    }
    return mean;
  }

  template <int Bytes>
  DEVICE void copy(const Operand *source, int64_t entry, int dims) const {
    constexpr int LANES_PER_ROW = ROW_BYTES / Bytes, ROWS_AT_ONCE = GS_WARP / LANES_PER_ROW;
    int offset = lane() % LANES_PER_ROW * Bytes;
    int live = max(0, min(dims * int{sizeof(Operand)} - offset, Bytes));
    uint32_t present = lanes_where(entry >= 0) >> (lane() / LANES_PER_ROW);
    uint64_t vector = reinterpret_cast<uint64_t>(source + (entry < 0 ? 0 : entry));
#pragma unroll(ROWS_AT_ONCE > 1 ? 16 : 8)
    for (int first = 0; first < GS_WARP_TILE; first += ROWS_AT_ONCE) {
      int row = first + lane() / LANES_PER_ROW;
      uint64_t from = from_lane(vector, row) + (live ? offset : 0);
      ptx::copy_async<Bytes>(byte(first / 8 * 8, first % 8 + lane() / LANES_PER_ROW, offset),
                             reinterpret_cast<const void *>(from),
                             has_bit(present, first) ? live : 0);
    }
  }

  template <class Source>
  DEVICE void convert_from(const Source *source, int64_t entry, int dims) const {
    constexpr int IN_FLIGHT = 8;
#pragma unroll 1
    for (int first = 0; first < GS_WARP_TILE; first += IN_FLIGHT) {
      Source values[IN_FLIGHT];
      load_column(values, source + lane(), lane() < dims, entry, first);
#pragma unroll
      for (int i = 0; i < IN_FLIGHT; i++) at(first, i, lane()) = convert<Operand>(values[i]);
    }
  }
};

} // namespace gs
