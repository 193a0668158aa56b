// tile += a' b for two gathered blocks, on the tensor cores. The outer form sums over the blocks'
// rows and the inner form over their columns.
#pragma once

#include "fragments.cuh"
#include "tile.cuh"

namespace gs {

template <class Operand, bool Inner>
struct Product {
  using Real = RealOf<Operand>;
  using Gathered = Block<Operand, Inner>;
  static constexpr int TERMS = Inner ? Gathered::DIMS : GS_TILE;
  static constexpr int STEPS = TERMS / (sizeof(Operand) == 2 ? 16 : 8);

  Gathered a, b;
  int terms;          // the rest of the blocks is zero
  int rows = GS_TILE; // the rest of the tile is not wanted
  bool weighted =
      false; // by lane r's `weight` for row r; never 16-bit operands, nor the inner form
  Real weight = 1;

  // On the diagonal, the quarter above it is left out. With f32 operands the tile must hold no more
  // than the crumbs of a fold, which may be lost.
  template <bool Diagonal, bool Unrolled = true>
  DEVICE void add_to(Tile<Real> &tile) const {
#pragma unroll(Unrolled ? STEPS : 1)
    for (int step = 0; step < STEPS; step++)
      if (has(step)) add_step<Diagonal, false>(tile, step);
    if constexpr (is_same<Operand, float>) {
      if (!any_lane(isnan(tile.magnitude()))) return;
      tile = {};
#pragma unroll 1
      for (int step = 0; step < STEPS; step++) add_step<false, true>(tile, step);
    }
  }

private:
  // Inner f64 steps take their terms out of order, in pairs of steps.
  DEVICE bool has(int step) const {
    return step == 0 ||
           (Inner && sizeof(Operand) == 8 ? step / 2 * 2 : step) * (TERMS / STEPS) < terms;
  }

  template <bool Diagonal, bool Careful>
  DEVICE void add_step(Tile<Real> &tile, int step) const {
    decltype(load_fragment(b, 0, 0)) columns[2] = {load_fragment(b, step, 0),
                                                   load_fragment(b, step, 1)};
    Real weights[2] = {1, 1};
    if (!Inner && sizeof(Operand) > 2 && weighted)
      for (int half = 0; half < 2; half++)
        weights[half] = from_lane(weight, outer_term(step, half));
#pragma unroll
    for (int part = 0; part < 2; part++) {
      if (16 * part >= rows && part > 0) break;
      auto left = Diagonal ? columns[part] : load_fragment(a, step, part);
      if constexpr (!Inner && sizeof(Operand) > 2)
        if (weighted) left = left.map([&](Real x, int half) { return x * weights[half]; });
      multiply<Careful>(tile.sums[part], left, columns, Diagonal ? part + 1 : 2);
    }
  }

public:
  // Sixteen rows of the tile, and the first `parts` sixteens of its columns.
  template <bool Careful, class Word>
  static DEVICE void multiply(Real (&sums)[4][4], const Fragment<Word> &left,
                              const Fragment<Word> (&right)[2], int parts) {
    auto across = [&](auto mma, const auto &x, const auto &y0, const auto &y1) {
#pragma unroll
      for (int j = 0; j < 4; j++)
        if (j < 2 * parts) mma(sums[j], x.at[0], x.at[1], (j < 2 ? y0 : y1).at[j % 2]);
    };
    if constexpr (is_same<Operand, float>) {
      Tf32Split<Careful> x(left), y0(right[0]), y1(right[1]);
      // Small terms first lose least; the careful split goes the other way to free its registers.
      if (Careful) across(ptx::mma_tf32, x.high, y0.high, y1.high);
      across(ptx::mma_tf32, x.low, y0.finite_high, y1.finite_high);
      across(ptx::mma_tf32, x.finite_high, y0.low, y1.low);
      if (!Careful) across(ptx::mma_tf32, x.high, y0.high, y1.high);
    } else if constexpr (is_same<Operand, double>) {
      across(ptx::mma_f64, left, right[0], right[1]);
    } else {
      across(is_same<Operand, Half> ? ptx::mma_f16 : ptx::mma_bf16, left, right[0], right[1]);
    }
  }
};

} // namespace gs
