// Both substitutions for 16 right-hand sides at once, with the factor that cholesky.cuh leaves.
// They lie as the rows of one more row of tiles, so that the tensor cores can update them.
#pragma once

#include "cholesky.cuh"

namespace gs {

template <class Real>
struct ColumnTiles {
  const TileSystem<Real> &system;

  DEVICE StoredTile<Real> tile(int n) const { return system.tile(system.last() + 1, n); }
  DEVICE Real &at(int column, unsigned line) const {
    return tile(line / GS_TILE).at(column, line % GS_TILE);
  }

  // Solves for the lines from tile `first` on, before which the right-hand sides are 0. All threads
  // call it, after a barrier, and it ends with one.
  DEVICE void solve(int first) const {
#pragma unroll 1
    for (int n = first; n <= system.last(); n++) step<true>(n, n + 1, system.last() + 1);
#pragma unroll 1
    for (int n = system.last(); n >= first; n--) step<false>(n, first, n);
  }

private:
  // Finds the unknowns of tile n, and subtracts their terms from the tiles from `begin` to `end`.
  template <bool Forward>
  DEVICE void step(int n, int begin, int end) const {
    if (threadIdx.x < GS_TILE) solve_diagonal<Forward>(n);
    __syncthreads();
    if (begin == end) return;
    auto known = as_operand(tile(n).own());
#pragma unroll 1
    for (int other = begin + warp(); other < end; other += block_warps()) {
      LaneTile<Real> sums = {}, old = tile(other).own();
      add_product(sums, known,
                  as_operand(Forward ? factor(other, n) : transposed_factor(n, other)));
#pragma unroll
      for (int row = 0; row < 2; row++) {
#pragma unroll
        for (int i = 0; i < GS_QUAD; i++) old.rows[row].at[i] -= sums.rows[row].at[i];
        tile(other).set_quad(own_row(row), own_quad(), old.rows[row]);
      }
    }
    __syncthreads();
  }

  // A lane for each right-hand side. The diagonal holds 1 / L_kk.
  template <bool Forward>
  DEVICE void solve_diagonal(int n) const {
    Quad<Real> quads[GS_QUAD];
    auto x = [&](int k) -> Real & { return quads[k / GS_QUAD].at[k % GS_QUAD]; };
#pragma unroll
    for (int i = 0; i < GS_QUAD; i++) quads[i] = tile(n).quad(lane(), i);
#pragma unroll
    for (int i = 0; i < GS_TILE; i++) {
      int k = Forward ? i : GS_TILE - 1 - i;
      Quad<Real> row[GS_QUAD] = {};
      auto l = [&](int c) { return row[c / GS_QUAD].at[c % GS_QUAD]; };
#pragma unroll
      for (int j = 0; j < GS_QUAD; j++)
        if (j * GS_QUAD <= k) row[j] = system.tile(n, n).quad(k, j);
      if (!Forward) x(k) *= l(k);
#pragma unroll
      for (int c = 0; c < GS_TILE; c++)
        if (c < k) x(Forward ? k : c) -= l(c) * x(Forward ? c : k);
      if (Forward) x(k) *= l(k);
    }
#pragma unroll
    for (int i = 0; i < GS_QUAD; i++) tile(n).set_quad(lane(), i, quads[i]);
  }

  // A quad of a tile of L below the diagonal, as plain reals.
  DEVICE Quad<Real> factor_quad(int row, int column, int line, int quad) const {
    Quad<Real> values = join(system.tile(row, column).quad(line, quad));
#pragma unroll
    for (Real &value : values.at) value *= system.unit(row * GS_TILE + line);
    return values;
  }

  DEVICE LaneTile<Real> factor(int row, int column) const {
    return {{factor_quad(row, column, own_row(0), own_quad()),
             factor_quad(row, column, own_row(1), own_quad())}};
  }

  // The lane's two rows of the transpose are columns in one quad.
  DEVICE LaneTile<Real> transposed_factor(int row, int column) const {
    LaneTile<Real> own;
#pragma unroll
    for (int i = 0; i < GS_QUAD; i++) {
      Quad<Real> quad = factor_quad(row, column, own_quad() * GS_QUAD + i, own_row(0) / GS_QUAD);
#pragma unroll
      for (int n = 0; n < 2; n++)
        own.rows[n].at[i] = own_row(0) % 2 ? quad.at[2 * n + 1] : quad.at[2 * n];
    }
    return own;
  }
};

} // namespace gs
