// tile += a' b for two WarpPanels, on the tensor cores. The terms are the panels' rows.
#pragma once

#include "kernels/cuda/common/mma.cuh"
#include "warp_panel.cuh"

namespace gs {

// Which terms of a step a lane holds is free, as long as both operands agree. With terms 2t and
// 2t + 1 in lane t of each four, plain loads meet no bank conflict.
DEVICE int own_term(int step, int half) { return 8 * step + lane() % 4 * 2 + half; }

// The fragment of the 16 lines from 16 * part on, for one step of the terms.
template <class Operand>
DEVICE auto load_fragment(WarpPanel<Operand> panel, int step, int part) {
  int l = lane();
  if constexpr (sizeof(Operand) == 2) {
    return as_fragment<Operand>(ptx::load_matrices<true>(
        panel.byte(16 * step, l / 16 * 8 + l % 8, 32 * part + l / 8 % 2 * 16)));
  } else {
    Fragment<Operand> f;
#pragma unroll
    for (int group = 0; group < 2; group++) { // rows 2t and 2t + 1 are permuted alike
      const Operand *pair = &panel.at(8 * step, own_term(0, 0), 16 * part + 8 * group + l / 4);
      f.at[group][0] = pair[0], f.at[group][1] = pair[panel.DIMS];
    }
    return f;
  }
}

template <class Operand>
struct WarpPanelProduct {
  using Real = RealOf<Operand>;
  using Gathered = WarpPanel<Operand>;
  static constexpr int TERMS = GS_WARP_TILE;
  static constexpr int STEPS = TERMS / (sizeof(Operand) == 2 ? 16 : 8);

  Gathered a, b;
  int terms;               // the rest of the panels is zero
  int rows = GS_WARP_TILE; // the rest of the tile is not wanted
  // Lane r has the `weight` of row r. 16-bit operands have no weights.
  bool weighted = false;
  Real weight = 1;

  // On the diagonal, the quarter above it is left out. The tile must start as zeros, since with f32
  // operands it may be summed a second time.
  template <bool Diagonal, bool Unrolled = true>
  DEVICE void add_to(Tile<Real> &tile) const {
#pragma unroll(Unrolled ? STEPS : 1)
    for (int step = 0; step < STEPS; step++)
      if (has(step)) add_step<Diagonal, false>(tile, step);
    if constexpr (is_same<Operand, float>) {
      // The fast split turns Inf into NaN.
      if (!any_lane(isnan(tile.magnitude()))) return;
      tile = {};
#pragma unroll 1
      for (int step = 0; step < STEPS; step++) add_step<false, true>(tile, step);
    }
  }

private:
  DEVICE bool has(int step) const { return step == 0 || step * (TERMS / STEPS) < terms; }

  template <bool Diagonal, bool KeepsInf>
  DEVICE void add_step(Tile<Real> &tile, int step) const {
    decltype(load_fragment(b, 0, 0)) columns[2] = {load_fragment(b, step, 0),
                                                   load_fragment(b, step, 1)};
    Real weights[2] = {1, 1};
    if (sizeof(Operand) > 2 && weighted)
      for (int half = 0; half < 2; half++) weights[half] = from_lane(weight, own_term(step, half));
#pragma unroll
    for (int part = 0; part < 2; part++) {
      if (16 * part >= rows && part > 0) break;
      auto left = Diagonal ? columns[part] : load_fragment(a, step, part);
      if constexpr (sizeof(Operand) > 2)
        if (weighted) left = left.map([&](Real x, int half) { return x * weights[half]; });
      multiply_fragments<Operand, KeepsInf>(tile.sums[part], left, columns,
                                            Diagonal ? part + 1 : 2);
    }
  }
};

} // namespace gs
