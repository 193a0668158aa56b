// tile += a' b for two gathered blocks, on the tensor cores. The outer form sums over the blocks'
// rows and the inner form over their columns.
#pragma once

#include "block.cuh"
#include "tile.cuh"

namespace gs {

// One step of the sum for the 32 lines of a tile's side: four groups of 8 lines, in two halves.
// The same fragments serve as either operand.
template <class Word>
struct Fragments {
  Word at[4][2];
};

// Which terms of a step a lane holds is free, as long as both operands agree. With terms 2t and
// 2t + 1 in lane t of each four, plain loads of the outer form meet no bank conflict.
DEVICE int outer_term(int step, int half) { return 8 * step + lane() % 4 * 2 + half; }

template <class Operand, bool Inner>
DEVICE auto load_fragments(Block<Operand, Inner> block, int step) {
  if constexpr (sizeof(Operand) == 2 || (sizeof(Operand) == 4 && Inner)) {
    Fragments<uint32_t> f;
#pragma unroll
    for (int i = 0; i < 2; i++) {
      int l = lane();
      uint4 m = ptx::load_matrices<!Inner>(
          Inner ? block.byte(16 * i, l % 16, 32 * step + l / 16 * 16)
                : block.byte(16 * step, l / 16 * 8 + l % 8, 32 * i + l / 8 % 2 * 16));
      f.at[2 * i][0] = m.x, f.at[2 * i + 1][0] = m.y, f.at[2 * i][1] = m.z,
               f.at[2 * i + 1][1] = m.w;
    }
    return f;
  } else {
    Fragments<Operand> f;
#pragma unroll
    for (int group = 0; group < 4; group++) {

      if constexpr (Inner) {
        int piece = step / 2 * 8 + lane() % 4 * 2 + step % 2;
        Pack<Operand, 2> pair = pack_at<Operand, 2>(block.byte(8 * group, lane() / 4, 16 * piece));
        f.at[group][0] = pair.at[0], f.at[group][1] = pair.at[1];
      } else {
        // Rows 2t and 2t + 1 are permuted alike.
        const Operand *pair = &block.at(8 * step, outer_term(0, 0), 8 * group + lane() / 4);
        f.at[group][0] = pair[0], f.at[group][1] = pair[block.DIMS];
      }
    }
    return f;
  }
}

template <class To, class From, class Change>
DEVICE Fragments<To> map(const Fragments<From> &f, Change change) {
  Fragments<To> changed;
#pragma unroll
  for (int n = 0; n < 8; n++) changed.at[n / 2][n % 2] = change(f.at[n / 2][n % 2], n % 2);
  return changed;
}

// On the diagonal, the quarter above it is left out.
template <bool Diagonal, class Real, class Word, class Mma>
DEVICE void multiply_fragments(Tile<Real> &tile, const Fragments<Word> &a, const Fragments<Word> &b,
                               Mma mma) {
#pragma unroll
  for (int i = 0; i < 2; i++)
#pragma unroll
    for (int j = 0; j < (Diagonal && i == 0 ? 2 : 4); j++)
      mma(tile.sums[i][j], a.at[2 * i], a.at[2 * i + 1], b.at[j]);
}

// An f32 value as the sum of two TF32 values. Three of their four products make an f32 product.
// The quick split turns Inf, and sums that overflow, into NaN; the careful one keeps them.
template <bool Careful>
struct Tf32Split {
  static constexpr uint32_t KEPT_BITS = 0xffffe000;
  static constexpr float DROPPED = 1 << 13;
  Fragments<uint32_t> high, low, finite_high;

  static DEVICE float value(float x) { return x; }
  static DEVICE float value(uint32_t bits) { return __uint_as_float(bits); }
  static DEVICE uint32_t high_of(float x) {
    if (Careful) return __float_as_uint(x) & KEPT_BITS;
    // Veltkamp's rounding runs on the float units, which are twice as fast as the integer ones.
    return __float_as_uint(fmaf(x, -DROPPED, __fmul_rn(x, DROPPED + 1)));
  }

  template <class Word>
  DEVICE explicit Tf32Split(const Fragments<Word> &f) {
    high = map<uint32_t>(f, [](Word x, int) { return high_of(value(x)); });
    low = map<uint32_t>(f, [](Word x, int) {
      return Careful && isinf(value(x)) ? 0 : __float_as_uint(value(x) - value(high_of(value(x))));
    });
    finite_high =
        map<uint32_t>(high, [](uint32_t x, int) { return Careful && isinf(value(x)) ? 0 : x; });
  }
};

template <class Operand, bool Inner>
struct Product {
  using Real = RealOf<Operand>;
  using Gathered = Block<Operand, Inner>;
  static constexpr int TERMS = Inner ? Gathered::DIMS : GS_TILE;
  static constexpr int STEPS = TERMS / (sizeof(Operand) == 2 ? 16 : 8);

  Gathered a, b;
  int terms;     // the rest of the blocks is zero
  bool weighted; // by lane r's `weight` for row r; never 16-bit operands, nor the inner form
  Real weight;

  // With f32 operands the tile must hold no more than the crumbs of a fold, which may be lost.
  template <bool Diagonal>
  DEVICE void add_to(Tile<Real> &tile) const {
#pragma unroll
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
    auto right = load_fragments(b, step);
    auto left = Diagonal ? right : load_fragments(a, step);
    if constexpr (!Inner && sizeof(Operand) > 2)
      if (weighted) {
        Real w[2] = {from_lane(weight, outer_term(step, 0)),
                     from_lane(weight, outer_term(step, 1))};
        left = map<Real>(left, [&](Real x, int half) { return x * w[half]; });
      }
    if constexpr (is_same<Operand, Half>)
      multiply_fragments<Diagonal>(tile, left, right, ptx::mma_f16);
    else if constexpr (is_same<Operand, Bfloat>)
      multiply_fragments<Diagonal>(tile, left, right, ptx::mma_bf16);
    else if constexpr (is_same<Operand, double>)
      multiply_fragments<Diagonal>(tile, left, right, ptx::mma_f64);
    else {
      Tf32Split<Careful> x(left), y(right);
      multiply_fragments<Diagonal>(tile, x.low, y.finite_high, ptx::mma_tf32);
      multiply_fragments<Diagonal>(tile, x.finite_high, y.low, ptx::mma_tf32);
      multiply_fragments<Diagonal>(tile, x.high, y.high, ptx::mma_tf32);
    }
  }
};

} // namespace gs
