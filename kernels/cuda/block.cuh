// A gathered block in shared memory: a row for each of GS_TILE entries, a column for each
// dimension. One warp fills it, lane r holding the entry of row r.
#pragma once

#include "center.cuh"

namespace gs {

template <class Operand, bool Inner>
struct Block {
  using Real = RealOf<Operand>;
  static constexpr int DIMS = gs_block_dims(sizeof(Operand), Inner);
  static constexpr int ROW_BYTES = DIMS * sizeof(Operand);
  static constexpr int BYTES = GS_TILE * ROW_BYTES;

  char *memory;

  // The 16-byte pieces of a row are permuted by the row's number, so that the same piece of eight
  // rows covers all banks. Rows are slots, not vectors: no choice of indices can conflict.
  DEVICE char *byte(int row, int offset) const {
    int swizzle = ROW_BYTES == 64 ? row / 2 % 4 : row % 8;
    return memory + row * ROW_BYTES + (offset ^ (swizzle * 16));
  }

  DEVICE Operand &at(int row, int column) const {
    return *reinterpret_cast<Operand *>(byte(row, column * sizeof(Operand)));
  }

  // Starts to fill the block. Padding, and columns past the vectors' end, become zeros.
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

  DEVICE Real weighted_sum(Real factor, Real anchor = 0) const {
    Real sum = 0;
#pragma unroll 8
    for (int row = 0; row < GS_TILE; row++)
      sum += from_lane(factor, row) * (widen(at(row, lane())) - anchor);
    return sum;
  }

  // Of a list that the block holds whole. The heaviest entry is the anchor that rounds least.
  DEVICE Center<Real> mean(Real weight, double total_weight) const {
    uint32_t heaviness = __float_as_uint(fabsf(weight));
    int heaviest = __ffs(lanes_where(heaviness == __reduce_max_sync(ALL_LANES, heaviness))) - 1;
    Real anchor = at(heaviest, lane());
    return Center<Real>::mean(anchor, weighted_sum(weight, anchor), total_weight);
  }

  DEVICE void remove(Center<Real> center, uint32_t present_rows) const {
#pragma unroll 8
    for (int row = 0; row < GS_TILE; row++) {
      Operand &x = at(row, lane());
      x = has_bit(present_rows, row) ? center.removed_from(x) : 0;
    }
  }

private:
  template <int Bytes>
  DEVICE void copy(const Operand *source, int64_t entry, int dims) const {
    constexpr int LANES_PER_ROW = ROW_BYTES / Bytes, ROWS_AT_ONCE = GS_WARP / LANES_PER_ROW;
    int offset = lane() % LANES_PER_ROW * Bytes;
    int live = max(0, min(dims * int{sizeof(Operand)} - offset, Bytes));
    const Operand *mine = source + (live ? offset / sizeof(Operand) : 0);
#pragma unroll(Bytes == 16 ? 16 : 8)
    for (int first = 0; first < GS_TILE; first += ROWS_AT_ONCE) {
      int row = first + lane() / LANES_PER_ROW;
      int64_t start = from_lane(entry, row);
      ptx::copy_async<Bytes>(byte(row, offset), mine + (start < 0 ? 0 : start),
                             start < 0 ? 0 : live);
    }
  }

  template <class Source>
  DEVICE void convert_from(const Source *source, int64_t entry, int dims) const {
    constexpr int IN_FLIGHT = 8;
#pragma unroll 1
    for (int first = 0; first < DIMS; first += IN_FLIGHT) {
      int column = first / GS_TILE * GS_WARP + lane(), first_row = first % GS_TILE;
      Source values[IN_FLIGHT];
      load_column(values, source + column, column < dims, entry, first_row);
#pragma unroll
      for (int i = 0; i < IN_FLIGHT; i++) at(first_row + i, column) = convert<Operand>(values[i]);
    }
  }
};

} // namespace gs
