// A list whose entries a thread block keeps in shared memory, and the products of its vectors with
// one other vector. The order of each sum is fixed, whatever the count of warps.
#pragma once

#include "cholesky.cuh"
#include "kernels/cuda/gram/center.cuh"
#include "vectors.cuh"

namespace gs {

template <class Real>
struct ShortList {
  int64_t *offsets;
  Real *weights, *rhs, *center;
  int count = 0;   // of the entries here
  int present = 0; // of those that are not padding
  bool bad = false;

  // `memory` has gs_list_reals values.
  DEVICE ShortList(const gs_smaller_round &round, Real *memory)
      : offsets(reinterpret_cast<int64_t *>(memory)),
        weights(reinterpret_cast<Real *>(offsets + gs_padded_side(round.entries))),
        rhs(weights + gs_padded_side(round.entries)),
        center(round.call.p.centering ? rhs + gs_padded_side(round.entries) : nullptr) {}

  // Reads a batch's entries, as offsets into vectors that lie `stride` apart, and its centre. The
  // outer form drops its padding. All threads call it, and a barrier must follow.
  DEVICE void read(const gs_gram_call &call, int batch, int64_t stride) {
    const gsyrk_problem &p = call.p;
    List list = List::of(call, batch);
    bool drops = p.form == GSYRK_OUTER, writes = threadIdx.x < GS_WARP;
    bad = list.bad;
#pragma unroll 2
    for (int64_t first = 0; first < (drops ? list.length : p.length); first += GS_WARP) {
      int64_t position = first + lane(), stored = list.stored_index(p, position);
      Real weight = list.weight<Real>(p, position), r = list.rhs<Real>(p, position);
      int64_t entry = list.entry_of(call, position, stored);
      uint32_t mask = lanes_where(entry >= 0);
      int at = drops ? present + __popc(mask & ((1u << lane()) - 1)) : position;
      if (writes && (drops ? entry >= 0 : position < p.length)) {
        offsets[at] = entry >= 0 ? (stored - p.index_base) * stride : -1;
        weights[at] = weight;
        rhs[at] = entry >= 0 ? r : 0;
      }
      present += __popc(mask);
      bad |= any_lane(entry == OUT_OF_RANGE);
    }
    count = drops ? present : p.length;
    int width = gs_padded_side(p.dim);
    for (int column = threadIdx.x; center && column < width; column += blockDim.x) {
      Center<Real> own = Center<Real>::stored(call, batch, column);
      center[column] = own.high, center[width + column] = own.low;
    }
  }

  // Starts to bring the vectors into L2, unless they are so many that they would not stay there.
  DEVICE void prefetch(const Vectors<Real> &vectors) const {
    constexpr int MOST_BYTES = 32 << 10, APART = 64, ROW_LANES = 4;
    int size = gs_type_size(vectors.type), bytes = vectors.dim * size;
    if (count * bytes > MOST_BYTES) return;
    for (int row = threadIdx.x / ROW_LANES; row < count; row += blockDim.x / ROW_LANES) {
      if (offsets[row] < 0) continue;
      const char *vector = static_cast<const char *>(vectors.values) + offsets[row] * size;
      for (int at = threadIdx.x % ROW_LANES * APART; at < bytes; at += ROW_LANES * APART)
        ptx::prefetch(vector + at);
    }
  }

  DEVICE VectorBlock block(int first) const {
    return VectorBlock(first, count, [&](int row) { return offsets[row]; });
  }

  // The inner products of one entry's vector with two other vectors, and with itself.
  struct Dots {
    Real with_x, with_y, square;
  };

  // Calls visit(entry, its Dots) in one lane for each entry. x and y are in shared memory, and have
  // zeros up to gs_padded_side(dim). All threads call it.
  template <class Visit>
  DEVICE void project(const Vectors<Real> &vectors, const Real *x, const Real *y, Visit visit) const {
    constexpr int ROWS = GS_WARP / GS_QUAD, IN_FLIGHT = 4;
    int end = gs_padded_side(vectors.dim);
#pragma unroll 1
    for (int top = warp() * ROWS; top < count; top += block_warps() * ROWS) {
      int row = top + lane() / GS_QUAD;
      int64_t offset = row < count ? offsets[row] : -1;
      Dots sums = {};
      with_reader(vectors, [&]<class Reader>(Reader reader) {
#pragma unroll 1
        for (int start = own_quad() * GS_QUAD; start < end; start += IN_FLIGHT * GS_TILE) {
          typename Reader::Loaded loaded[IN_FLIGHT];
#pragma unroll
          for (int n = 0; n < IN_FLIGHT; n++) loaded[n] = reader.load(offset, start + n * GS_TILE);
          Dots part = {};
#pragma unroll
          for (int n = 0; n < IN_FLIGHT; n++) {
            int column = start + n * GS_TILE;
            if (column >= end) break;
            Quad<Real> a = reader.convert(loaded[n], offset, column);
            Quad<Real> own_x = read_quad<Real>(x + column), own_y = read_quad<Real>(y + column);
#pragma unroll
            for (int i = 0; i < GS_QUAD; i++) {
              part.with_x += a.at[i] * own_x.at[i];
              part.with_y += a.at[i] * own_y.at[i];
              part.square += a.at[i] * a.at[i];
            }
          }
          sums = {sums.with_x + part.with_x, sums.with_y + part.with_y, sums.square + part.square};
        }
      });
      sums = {sum_of_lanes<GS_QUAD>(sums.with_x), sum_of_lanes<GS_QUAD>(sums.with_y),
              sum_of_lanes<GS_QUAD>(sums.square)};
      if (row < count && own_quad() == 0) visit(row, sums);
    }
  }

  // Calls visit(column, quad) in one lane for each quad of the sum of the vectors, each times its
  // factor, up to gs_padded_side(dim). All threads call it.
  template <class Visit>
  DEVICE void combine(const Vectors<Real> &vectors, const Real *factors, Visit visit) const {
    constexpr int ROW_LANES = GS_WARP / 2, COLUMNS = ROW_LANES * GS_QUAD, IN_FLIGHT = 4;
    int end = gs_padded_side(vectors.dim);
#pragma unroll 1
    for (int first = warp() * COLUMNS; first < end; first += block_warps() * COLUMNS) {
      int column = first + lane() % ROW_LANES * GS_QUAD, rows = column < end ? count : 0;
      Quad<Real> sum = {};
      with_reader(vectors, [&]<class Reader>(Reader reader) {
#pragma unroll 1
        for (int top = lane() / ROW_LANES; top < rows; top += 2 * IN_FLIGHT) {
          typename Reader::Loaded loaded[IN_FLIGHT];
          int64_t own[IN_FLIGHT];
#pragma unroll
          for (int n = 0; n < IN_FLIGHT; n++) {
            own[n] = top + 2 * n < rows ? offsets[top + 2 * n] : -1;
            loaded[n] = reader.load(own[n], column);
          }
          Quad<Real> part = {};
#pragma unroll
          for (int n = 0; n < IN_FLIGHT; n++) {
            Real factor = own[n] >= 0 ? factors[top + 2 * n] : 0;
            Quad<Real> a = reader.convert(loaded[n], own[n], column);
#pragma unroll
            for (int i = 0; i < GS_QUAD; i++) part.at[i] += factor * a.at[i];
          }
#pragma unroll
          for (int i = 0; i < GS_QUAD; i++) sum.at[i] += part.at[i];
        }
      });
#pragma unroll
      for (Real &value : sum.at) value += __shfl_xor_sync(ALL_LANES, value, ROW_LANES);
      if (lane() < ROW_LANES && column < end) visit(column, sum);
    }
  }
};

} // namespace gs
