// A list whose entries a thread block keeps in shared memory, and the products of its vectors with
// one other vector. The order of each sum is fixed, whatever the count of warps.
#pragma once

#include "cholesky.cuh"
#include "kernels/cuda/gram/center.cuh"
#include "vectors.cuh"

namespace gs {

// A list's vectors where the source has them. StagedRows has the same members.
template <class Reader>
struct GatheredRows : Reader {
  const int64_t *offsets;

  DEVICE int64_t row(int entry) const { return offsets[entry]; }
};

// A list's vectors as reals, centred, with zeros up to gs_padded_side(dim).
template <class Real>
struct StagedRows {
  using Loaded = Quad<Real>;
  Real *values;
  int stride;

  DEVICE Real *row(int entry) const { return values + entry * stride; }
  DEVICE Loaded load(const Real *row, int column) const { return read_quad<Real>(row + column); }
  DEVICE Quad<Real> convert(Loaded quad, const Real *, int) const { return quad; }
};

template <class Real>
struct ShortList {
  // In `stage` and `combine`, each half of a warp reads so many columns of one vector.
  static constexpr int ROW_LANES = GS_WARP / 2, COLUMNS = ROW_LANES * GS_QUAD;

  int width, most; // dim and the launch's entries, as gs_padded_side gives them
  int64_t *offsets;
  int count = 0;   // of the entries here
  int present = 0; // of those that are not padding
  bool bad = false;

  // `memory` has gs_list_reals values.
  DEVICE ShortList(const gs_smaller_round &round, void *memory)
      : width(gs_padded_side(round.call.p.dim)), most(gs_padded_side(round.entries)),
        offsets(static_cast<int64_t *>(memory)) {}

  // A value for each entry. The last three are for residual.cuh: f, and the vector's inner products
  // with itself and with the list's first.
  DEVICE Real *weights() const { return reinterpret_cast<Real *>(offsets + most); }
  DEVICE Real *rhs() const { return weights() + most; }
  DEVICE Real *factors() const { return weights() + 2 * most; }
  DEVICE Real *squares() const { return weights() + 3 * most; }
  DEVICE Real *overlaps() const { return weights() + 4 * most; }
  // A value for each dimension.
  DEVICE Real *solution() const { return weights() + 5 * most; }
  DEVICE Real *spare_vector() const { return solution() + width; }
  DEVICE Real *center() const { return solution() + 2 * width; }

  // Reads a batch's entries as offsets into `vectors`, and gives those the batch's centre. The
  // outer form drops its padding. All threads call it, and a barrier must follow.
  DEVICE void read(const gs_gram_call &call, int batch, Vectors<Real> &vectors) {
    const gsyrk_problem &p = call.p;
    List list = List::of(call, batch);
    bool drops = p.form == GSYRK_OUTER, writes = threadIdx.x < GS_WARP;
    bad = list.bad;
#pragma unroll 1
    for (int64_t first = 0; first < (drops ? list.length : p.length); first += GS_WARP) {
      int64_t position = first + lane(), stored = list.stored_index(p, position);
      Real weight = list.weight<Real>(p, position), r = list.rhs<Real>(p, position);
      int64_t entry = list.entry_of(call, position, stored);
      uint32_t mask = lanes_where(entry >= 0);
      int at = drops ? present + __popc(mask & ((1u << lane()) - 1)) : position;
      if (writes && (drops ? entry >= 0 : position < p.length)) {
        offsets[at] = entry >= 0 ? (stored - p.index_base) * vectors.stride : -1;
        weights()[at] = weight;
        rhs()[at] = entry >= 0 ? r : 0;
      }
      present += __popc(mask);
      bad |= any_lane(entry == OUT_OF_RANGE);
    }
    count = drops ? present : p.length;
    if (!p.centering) return;
    vectors.center = center();
    for (int column = threadIdx.x; column < width; column += blockDim.x) {
      Center<Real> own = Center<Real>::stored(call, batch, column);
      center()[column] = own.high, center()[width + column] = own.low;
    }
  }

  // Copies the vectors. All threads call it, and a barrier must follow.
  template <class Rows>
  DEVICE void stage(Rows rows, StagedRows<Real> staged) const {
    constexpr int IN_FLIGHT = 8, AT_ONCE = 2 * IN_FLIGHT;
    int across = (width + COLUMNS - 1) / unsigned{COLUMNS};
#pragma unroll 1
    for (int top = 0, first = warp();; first += block_warps()) {
      for (; first >= across; first -= across) top += AT_ONCE;
      if (top >= count) return;
      int column = first * COLUMNS + lane() % ROW_LANES * GS_QUAD;
      if (column >= width) continue;
      auto entry = [&](int n) { return top + lane() / ROW_LANES + 2 * n; };
      decltype(rows.row(0)) own[IN_FLIGHT];
      typename Rows::Loaded loaded[IN_FLIGHT];
#pragma unroll
      for (int n = 0; n < IN_FLIGHT; n++)
        loaded[n] = rows.load(own[n] = rows.row(min(entry(n), count - 1)), column);
#pragma unroll
      for (int n = 0; n < IN_FLIGHT; n++)
        if (entry(n) < count)
          write_quad(staged.row(entry(n)) + column, rows.convert(loaded[n], own[n], column));
    }
  }

  // Starts to bring the vectors into L2, where the later loads of `stage` find them.
  DEVICE void prefetch(const Vectors<Real> &vectors) const {
    constexpr int APART = 64; // bytes
    int size = gs_type_size(vectors.type);
    for (int entry = threadIdx.x; entry < count; entry += blockDim.x) {
      const char *vector = static_cast<const char *>(vectors.values) + offsets[entry] * size;
#pragma unroll 4
      for (int at = 0; at < vectors.dim * size; at += APART) ptx::prefetch(vector + at);
    }
  }

  // The inner products of one entry's vector with two other vectors, and with itself.
  struct Dots {
    Real with_x, with_y, square;
  };

  // Calls visit(entry, its Dots) in one lane for each entry. x and y have `width` values. Without
  // AllDots only with_x is summed. All threads call it.
  template <bool AllDots, class Rows, class Visit>
  DEVICE void project(Rows rows, const Real *x, const Real *y, Visit visit) const {
    constexpr int AT_ONCE = GS_WARP / GS_QUAD, IN_FLIGHT = 4;
#pragma unroll 1
    for (int top = warp() * AT_ONCE; top < count; top += block_warps() * AT_ONCE) {
      int entry = top + lane() / GS_QUAD;
      auto row = rows.row(min(entry, count - 1));
      Dots sums = {};
#pragma unroll 1
      for (int first = 0; first < width; first += IN_FLIGHT * GS_TILE) {
        auto column_of = [&](int n) { return first + own_quad() * GS_QUAD + n * GS_TILE; };
        typename Rows::Loaded loaded[IN_FLIGHT];
#pragma unroll
        for (int n = 0; n < IN_FLIGHT; n++)
          loaded[n] = rows.load(row, min(column_of(n), width - GS_QUAD));
        Dots part = {};
#pragma unroll
        for (int n = 0; n < IN_FLIGHT && first + n * GS_TILE < width; n++) {
          Quad<Real> a = rows.convert(loaded[n], row, column_of(n));
          Quad<Real> own_x = read_quad<Real>(x + column_of(n)),
                     own_y = AllDots ? read_quad<Real>(y + column_of(n)) : own_x;
#pragma unroll
          for (int i = 0; i < GS_QUAD; i++) {
            part.with_x += a.at[i] * own_x.at[i];
            if (!AllDots) continue;
            part.with_y += a.at[i] * own_y.at[i];
            part.square += a.at[i] * a.at[i];
          }
        }
        sums = {sums.with_x + part.with_x, sums.with_y + part.with_y, sums.square + part.square};
      }
      sums.with_x = sum_of_lanes<GS_QUAD>(sums.with_x);
      if (AllDots)
        sums = {sums.with_x, sum_of_lanes<GS_QUAD>(sums.with_y),
                sum_of_lanes<GS_QUAD>(sums.square)};
      if (entry < count && own_quad() == 0) visit(entry, sums);
    }
  }

  // Calls visit(column, quad) in one lane for each quad of the sum of the vectors, each times its
  // factor. The factors are 0 from `count` up to a multiple of 4. All threads call it.
  template <class Rows, class Visit>
  DEVICE void combine(Rows rows, const Real *factors, Visit visit) const {
#pragma unroll 1
    for (int first = warp() * COLUMNS; first < width; first += block_warps() * COLUMNS) {
      int column = first + lane() % ROW_LANES * GS_QUAD, end = column < width ? count : 0;
      Quad<Real> sum = {};
#pragma unroll 1
      for (int top = lane() / ROW_LANES * GS_QUAD; top < end; top += 2 * GS_QUAD) {
        auto row = [&](int n) { return rows.row(min(top + n, count - 1)); };
        typename Rows::Loaded loaded[GS_QUAD];
#pragma unroll
        for (int n = 0; n < GS_QUAD; n++) loaded[n] = rows.load(row(n), column);
        Quad<Real> own = read_quad<Real>(factors + top), part = {};
#pragma unroll
        for (int n = 0; n < GS_QUAD; n++) {
          Quad<Real> a = rows.convert(loaded[n], row(n), column);
#pragma unroll
          for (int i = 0; i < GS_QUAD; i++) part.at[i] += own.at[n] * a.at[i];
        }
#pragma unroll
        for (int i = 0; i < GS_QUAD; i++) sum.at[i] += part.at[i];
      }
#pragma unroll
      for (Real &value : sum.at) value += __shfl_xor_sync(ALL_LANES, value, ROW_LANES);
      if (lane() < ROW_LANES && column < width) visit(column, sum);
    }
  }
};

} // namespace gs
