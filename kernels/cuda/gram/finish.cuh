// From a batch's raw sums to its results: divisor, base and ridge, then the output's type.
#pragma once

#include "kernels/cuda/common/tile.cuh"
#include "lists.cuh"

namespace gs {

// What turns a raw sum into S. A bad index makes it NaN, and so the whole batch.
template <class Real>
DEVICE Real scale_of(const gs_gram_call &call, int64_t batch, EntryCount count) {
  if (count.bad) return NAN;
  if (!call.p.divisor) return 1;
  return call.scales ? static_cast<const Real *>(call.scales)[batch]
                     : 1 / static_cast<Real>(gs_divisor(&call.p, count.count));
}

// For row >= column.
template <class Real>
DEVICE Real base_at(const gsyrk_problem &p, int row, int column) {
  return static_cast<const Real *>(p.base)[row * static_cast<int>(p.dim) + column];
}

// The trace of a batch's S, from the statistics kernel's sums. Any one thread can call it.
DEVICE double stored_trace(const gs_gram_call &call, int64_t batch) {
  int64_t shares = gs_ceil_div(call.p.dim, GS_WARP_TILE);
  double trace = 0;
#pragma unroll 1
  for (int64_t i = 0; i < shares; i++) trace += call.traces[batch * shares + i];
  return trace;
}

// What G has on its diagonal beyond S.
template <class Real>
DEVICE Real ridge_of(const gsyrk_problem &p, int64_t batch, Real trace) {
  return gs_ridge(&p, batch, trace);
}

// Rounds a result to the output's type and writes it, counting an overflow.
template <class Out, class Real>
DEVICE void write_value(const gs_gram_call &call, Out *to, Real value) {
  if (sizeof(Out) < sizeof(Real) && overflows(value, call.p.out_type))
    add_to_counter(&call.findings->overflows, 1);
  *to = Rounded<Out>::of(value, value, call.p.out_type).at(0);
}

// Sets all `count` values of a batch in an optional array of results, by `threads` threads.
template <class Real>
DEVICE void fill_batch(const gs_gram_call &call, void *array, int64_t batch, int64_t count,
                       Real value, int thread, int threads) {
  with_output<Real>(array, call.p.out_type, [&](auto *to) {
#pragma unroll 1
    for (int64_t at = thread; array && at < count; at += threads)
      write_value(call, to + batch * count + at, value);
  });
}

template <class Real>
DEVICE void write_rhs(const gs_gram_call &call, int64_t batch, int64_t line, Real value) {
  int64_t side = gs_side(&call.p);
  if (line >= side) return;
  with_output<Real>(call.rhs, call.p.out_type,
                    [&](auto *rhs) { write_value(call, rhs + batch * side + line, value); });
}

// Where a tile lies in its batch's matrix: never above the diagonal.
struct TileOrigin {
  int64_t batch;
  int row, column;

  DEVICE bool diagonal() const { return row == column; }

  // Whether a value of the tile lies in the lower triangle. No other is ever used.
  DEVICE bool holds(int side, int r, int c) const {
    return row + r < side && column + c <= row + r;
  }
};

template <class Real>
DEVICE Real trace_of(const gs_gram_call &call, Tile<Real> &tile, TileOrigin place) {
  int side = gs_side(&call.p);
  if (side > GS_WARP_TILE) return stored_trace(call, place.batch);
  double trace = 0;
  tile.each([&](Real value, int r, int c) { trace += r == c && r < side ? value : 0; });
  return sum_of_lanes(trace);
}

// Makes a tile of raw sums a tile of G. The masks say which lines are not the inner form's padding.
template <bool MayBeDiagonal = true, class Real>
DEVICE void finish_tile(const gs_gram_call &call, Tile<Real> &tile, TileOrigin place, Real scale,
                        uint32_t present_rows = ALL_LANES, uint32_t present_columns = ALL_LANES) {
  const gsyrk_problem &p = call.p;
  if ((present_rows & present_columns) != ALL_LANES) // zero times a NaN vector is not zero
    tile.each([&](Real &value, int r, int c) {
      if (!has_bit(present_rows, r) || !has_bit(present_columns, c)) value = 0;
    });
  if (scale != 1) tile.each([&](Real &value, int, int) { value *= scale; });
  if (p.base)
    tile.each([&](Real &value, int r, int c) {
      if (place.holds(p.dim, r, c)) value += base_at<Real>(p, place.row + r, place.column + c);
    });
  if (MayBeDiagonal && place.diagonal() && gs_has_ridge(&p)) {
    Real ridge =
        ridge_of<Real>(p, place.batch, gs_needs_trace(&p) ? trace_of(call, tile, place) : 0);
    tile.each([&](Real &value, int r, int c) {
      if (r == c && has_bit(present_rows, r)) value += ridge;
    });
  }
}

// Counts a tile's mirror image too.
template <class Out, class Real>
DEVICE void count_overflows(const gs_gram_call &call, Tile<Real> &tile, TileOrigin place) {
  const gsyrk_problem &p = call.p;
  if (sizeof(Out) == sizeof(Real) || tile.magnitude() < overflow_threshold<Real>(p.out_type))
    return;
  int count = 0;
  tile.each([&](Real value, int r, int c) {
    if (place.holds(gs_side(&p), r, c) && overflows(value, p.out_type))
      count += p.packed || (place.diagonal() && r == c) ? 1 : 2;
  });
  if (count) add_to_counter(&call.findings->overflows, count);
}

// A finished tile in the output's type. Its visitors get places relative to the lane's first value,
// which are constants, and skip the fragments that lie wholly above the diagonal.
template <class Out, bool Diagonal>
struct RoundedTile {
  Rounded<Out> pairs[GS_WARP_TILE / 2];

  template <class Real>
  DEVICE RoundedTile(Tile<Real> &tile, gsyrk_type type) {
    auto round_to = [&](gsyrk_type constant) {
      int n = 0;
      tile.each_pair([&](Real left, Real right, int, int) {
        pairs[n++] = Rounded<Out>::of(left, right, constant);
      });
    };
    if (sizeof(Out) == 2 && type == GSYRK_F16)
      round_to(GSYRK_F16);
    else
      round_to(GSYRK_BF16);
  }

  // Calls visit(pair, row, column).
  template <class Visit>
  DEVICE void each_pair(Visit visit) const {
#pragma unroll
    for (int n = 0; n < GS_WARP_TILE / 2; n++)
      if (!Diagonal || n % 4 <= n / 4) visit(pairs[n], n / 4 * 8, n % 4 * 8);
  }

  // Calls visit(value, row, column, whether it is above the diagonal).
  template <class Visit>
  DEVICE void each(Visit visit) const {
    each_pair([&](Rounded<Out> pair, int r, int c) {
      for (int i = 0; i < 2; i++)
        visit(pair.at(i), r, c + i, Diagonal && r == c && lane() % 4 * 2 + i > lane() / 4);
    });
  }
};

} // namespace gs
