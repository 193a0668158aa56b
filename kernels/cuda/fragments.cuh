// Operands as the tensor cores take them: read from gathered blocks, and for f32 split in two.
#pragma once

#include "block.cuh"

namespace gs {

// One step of a sum for 16 lines of a tile's side: two groups of 8 lines, each in two halves of the
// step's terms. The same fragment serves as either operand.
template <class Word>
struct Fragment {
  Word at[2][2];

  // Of change(word, half).
  template <class Change>
  DEVICE auto map(Change change) const {
    return Fragment<decltype(change(at[0][0], 0))>{
        {{change(at[0][0], 0), change(at[0][1], 1)}, {change(at[1][0], 0), change(at[1][1], 1)}}};
  }
};

// From ldmatrix: both groups' first halves, then their second.
template <class Operand>
DEVICE auto as_fragment(uint4 matrices) {
  Fragment<uint32_t> words{{{matrices.x, matrices.z}, {matrices.y, matrices.w}}};
  if constexpr (sizeof(Operand) == 2)
    return words;
  else
    return words.map([](uint32_t bits, int) { return __uint_as_float(bits); });
}

// Which terms of a step a lane holds is free, as long as both operands agree. With terms 2t and
// 2t + 1 in lane t of each four, plain loads of the outer form meet no bank conflict.
DEVICE int outer_term(int step, int half) { return 8 * step + lane() % 4 * 2 + half; }

// Lines 16 * part and on.
template <class Operand, bool Inner>
DEVICE auto load_fragment(Block<Operand, Inner> block, int step, int part) {
  int l = lane();
  if constexpr (sizeof(Operand) == 2 || (sizeof(Operand) == 4 && Inner)) {
    uint4 m = ptx::load_matrices<!Inner>(
        Inner ? block.byte(16 * part, l % 16, 32 * step + l / 16 * 16)
              : block.byte(16 * step, l / 16 * 8 + l % 8, 32 * part + l / 8 % 2 * 16));
    return as_fragment<Operand>(m);
  } else {
    Fragment<Operand> f;
#pragma unroll
    for (int group = 0; group < 2; group++) {
      int first_line = 16 * part + 8 * group;
      if constexpr (Inner) {
        int piece = step / 2 * 8 + l % 4 * 2 + step % 2;
        Pack<Operand, 2> pair = pack_at<Operand, 2>(block.byte(first_line, l / 4, 16 * piece));
        f.at[group][0] = pair.at[0], f.at[group][1] = pair.at[1];
      } else { // rows 2t and 2t + 1 are permuted alike
        const Operand *pair = &block.at(8 * step, outer_term(0, 0), first_line + l / 4);
        f.at[group][0] = pair[0], f.at[group][1] = pair[block.DIMS];
      }
    }
    return f;
  }
}

// f32 values as sums of two TF32 values. Three of their four products make an f32 product.
// The quick split turns Inf, and sums that overflow, into NaN; the careful one keeps them.
template <bool Careful>
struct Tf32Split {
  static constexpr uint32_t KEPT_BITS = 0xffffe000;
  static constexpr float DROPPED = 1 << 13;
  Fragment<uint32_t> high, low, finite_high;

  static DEVICE float high_of(float x) {
    if (Careful) return __uint_as_float(__float_as_uint(x) & KEPT_BITS);
    // Veltkamp's rounding runs on the float units, which are twice as fast as the integer ones.
    return fmaf(x, -DROPPED, __fmul_rn(x, DROPPED + 1));
  }
  static DEVICE uint32_t unless_infinite(float x, float part) {
    return Careful && isinf(x) ? 0 : __float_as_uint(part);
  }

  DEVICE explicit Tf32Split(const Fragment<float> &f)
      : high(f.map([](float x, int) { return __float_as_uint(high_of(x)); })),
        low(f.map([](float x, int) { return unless_infinite(x, x - high_of(x)); })),
        finite_high(f.map([](float x, int) { return unless_infinite(x, high_of(x)); })) {}
};

} // namespace gs
