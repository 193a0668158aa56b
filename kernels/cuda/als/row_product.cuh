// Products of pairs of rows in f32. Eight lanes read each pair, and the order of the sum follows
// from the count of columns alone.
#pragma once

#include "rows.cuh"

namespace gs {

constexpr int PRODUCT_LANES = 8, QUAD = 4;
using Quad = Pack<float, QUAD>;

template <bool Aligned>
DEVICE Quad read_quad(const float *row, int column, int columns) {
  Quad quad;
  if constexpr (Aligned)
    quad = *reinterpret_cast<const Quad *>(row + column);
  else
#pragma unroll
    for (int i = 0; i < QUAD; i++) quad.at[i] = column + i < columns ? row[column + i] : 0;
  return quad;
}

// The product of two rows for each lane. left_of(n) and right_of(n) give those of lane n of the
// caller's PRODUCT_LANES, and may shuffle.
template <bool Aligned, class Left, class Right>
DEVICE float row_product(int columns, Left left_of, Right right_of) {
  const float *left[PRODUCT_LANES], *right[PRODUCT_LANES];
  float sums[PRODUCT_LANES] = {};
#pragma unroll
  for (int n = 0; n < PRODUCT_LANES; n++) {
    left[n] = left_of(n);
    right[n] = right_of(n);
  }
#pragma unroll 1
  for (int column = lane() % PRODUCT_LANES * QUAD; column < columns;
       column += PRODUCT_LANES * QUAD) {
    Quad gathered[PRODUCT_LANES];
#pragma unroll
    for (int n = 0; n < PRODUCT_LANES; n++)
      gathered[n] = read_quad<Aligned>(right[n], column, columns);
#pragma unroll
    for (int n = 0; n < PRODUCT_LANES; n++) {
      Quad own = read_quad<Aligned>(left[n], column, columns);
#pragma unroll
      for (int i = 0; i < QUAD; i++) sums[n] = fmaf(own.at[i], gathered[n].at[i], sums[n]);
    }
  }
  // Each step halves the sums that a lane holds. The order of the additions is the same for all.
#pragma unroll
  for (int half = PRODUCT_LANES / 2; half > 0; half /= 2)
#pragma unroll
    for (int n = 0; n < half; n++) {
      bool is_upper = lane() & half;
      float given = is_upper ? sums[n] : sums[n + half], kept = is_upper ? sums[n + half] : sums[n];
      sums[n] = kept + __shfl_xor_sync(ALL_LANES, given, half);
    }
  return sums[0];
}

} // namespace gs
