// Back substitution, x = inverse(L') y, with the factor and the vector that cholesky.cuh leaves.
#pragma once

#include "cholesky.cuh"

namespace gs {

// Finds the elements of x in one row of tiles. By one warp, with a lane for each column.
template <class Real>
DEVICE void substitute_in_diagonal_tile(const TileSystem<Real> &system, int row) {
  StoredTile<Real> tile = system.tile(row, row);
  int own = lane() % GS_TILE;
  Real root = tile.at(own, own), x = system.vector[row * GS_TILE + own] * root;
#pragma unroll
  for (int first = GS_TILE - GS_QUAD; first >= 0; first -= GS_QUAD) {
    if (first > 0 && row * GS_TILE + first >= system.side) continue;
    Real factors[GS_QUAD];
#pragma unroll
    for (int i = 0; i < GS_QUAD; i++)
      factors[i] = own < first + i ? tile.at(first + i, own) * root : 0;
#pragma unroll
    for (int i = GS_QUAD - 1; i >= (first == 0); i--) x -= factors[i] * from_lane(x, first + i);
  }
  __syncwarp();
  if (lane() < GS_TILE) system.vector[row * GS_TILE + own] = x;
}

// Subtracts the terms of a row of tiles from y, for two of its tiles. By one warp: each half has a
// tile, and each lane one quad of four rows.
template <class Real>
DEVICE void subtract_known_terms(const TileSystem<Real> &system, int row, int first_column) {
  int column = first_column + lane() / GS_TILE, first = lane() / GS_QUAD % GS_QUAD;
  StoredTile<Real> tile = system.tile(row, min(column, row - 1));
  Quad<Real> sums = {};
#pragma unroll
  for (int r = first; r < first + GS_TILE; r += GS_QUAD) {
    Quad<Real> l = join(tile.quad(r, own_quad()));
    Real x = system.vector[row * GS_TILE + r] * system.unit(row * GS_TILE + r);
#pragma unroll
    for (int i = 0; i < GS_QUAD; i++) sums.at[i] += l.at[i] * x;
  }
  // The four lanes of a quad add up their sums, so that lane `first` of them has element `first`.
  auto trade = [&](Real low, Real high, int bit) {
    Real given = first & bit ? low : high, kept = first & bit ? high : low;
    return kept + __shfl_xor_sync(ALL_LANES, given, bit * GS_QUAD);
  };
  Real sum = trade(trade(sums.at[0], sums.at[2], 2), trade(sums.at[1], sums.at[3], 2), 1);
  if (column < row) system.vector[column * GS_TILE + own_quad() * GS_QUAD + first] -= sum;
}

// Turns y into x, after factor_system. All threads call it, and it ends with a barrier.
template <class Real>
DEVICE void substitute_back(const TileSystem<Real> &system) {
  int own = warp();
#pragma unroll 1
  for (int row = system.last();; row--) {
    if (own == block_warps() - 1 && row > 0) system.prefetch(row - 1, 0, row);
    if (own == 0) substitute_in_diagonal_tile(system, row);
    __syncthreads();
    if (row == 0) return;
#pragma unroll 1
    for (int column = 2 * own; column < row; column += 2 * block_warps())
      subtract_known_terms(system, row, column);
    __syncthreads();
  }
}

} // namespace gs
