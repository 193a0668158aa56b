// Blocked, left-looking Cholesky factorisation G = L L' by a thread block, with the forward
// substitution, which turns b into y = inverse(L) b. L takes the place of G in the tile layout.
//
// Each column of tiles is updated on the tensor cores, and then finished with a lane for each row.
// The order of every sum is fixed, so the bits do not depend on the count of warps.
#pragma once

#include "status.cuh"
#include "tiles.cuh"

namespace gs {

DEVICE int block_warps() { return blockDim.x / GS_WARP; }

// The warps that a multiprocessor has room for. Each quarter of it has 512 registers for a lane.
constexpr int resident_warps(int registers) { return 512 / registers * 4; }

// A system of equations. Its tiles may lie in shared or global memory, and the rest is in shared.
template <class Real>
struct TileSystem {
  char *tiles;
  bool is_global;
  int side;
  Real *columns; // of the diagonal tile that was factored last, before they were scaled
  Real *vector;  // b, then y, then x
  Real *floors;  // of the pivots
  // A row of L is no longer than the root of G's diagonal element. So in f32 a power of two for
  // each row brings it into the range of f16, and the tiles below the diagonal are kept split.
  Real *units;

  // `memory` has the gs_cholesky_reals of `most`, which is no less than the side.
  DEVICE TileSystem(char *tiles, bool is_global, int side, Real *memory, int most)
      : tiles(tiles), is_global(is_global), side(side), columns(memory),
        vector(memory + GS_TILE_VALUES), floors(vector + gs_padded_side(most)),
        units(floors + gs_padded_side(most)) {}

  DEVICE int last() const { return (side - 1) / unsigned{GS_TILE}; } // row of tiles
  DEVICE StoredTile<Real> tile(int row, int column) const {
    return StoredTile<Real>::of(tiles, row, column);
  }
  DEVICE Real &diagonal(unsigned row) const {
    return tile(row / GS_TILE, row / GS_TILE).at(row % GS_TILE, row % GS_TILE);
  }
  DEVICE Real unit(int row) const { return sizeof(Real) == 4 ? units[row] : 1; }

  // Starts to bring some tiles of a row into L2, if the tiles are in global memory. By one warp.
  DEVICE void prefetch(int row, int first, int end) const {
    if (is_global && first < end)
      ptx::prefetch_range(tile(row, first).memory, (end - first) * StoredTile<Real>::BYTES);
  }

  // Sets a row's diagonal element and its element of b. Every row of the tiles needs this before
  // the factorisation, and a barrier after it.
  DEVICE void set_row(int row, Real on_diagonal, Real b) const {
    diagonal(row) = on_diagonal;
    vector[row] = b;
    floors[row] = pivot_floor(on_diagonal);
    if constexpr (sizeof(Real) == 4) { // the root divided by this is between 2^14 and 2^15
      uint32_t exponent = __float_as_uint(on_diagonal) >> 23 & 0xff;
      units[row] = __uint_as_float(((exponent + 1) / 2 + 49) << 23);
    }
  }
};

// The inverse of a power of two.
DEVICE float inverse_unit(float unit) {
  return __uint_as_float(0x7f000000 - __float_as_uint(unit));
}
DEVICE double inverse_unit(double) { return 1; }

// Subtracts from two rows and Columns columns of tiles the products of L's tiles from column
// `first` up to `column`. By one warp.
template <int Columns, class Real>
DEVICE void update_tiles(const TileSystem<Real> &system, int row, int column, int first) {
  constexpr int AHEAD = 4; // tiles
  int rows[2] = {row, min(row + 1, system.last())};
  LaneTile<Real> sums[2][Columns] = {};
  auto prefetch = [&](int from, int to) {
    for (int own : rows) system.prefetch(own, from, min(to, column + Columns));
  };
  prefetch(first, first + AHEAD);
#pragma unroll 1
  for (int k = first; k < column; k++) {
    if ((k - first) % AHEAD == 0) prefetch(k + AHEAD, k + 2 * AHEAD);
    LaneTile<Real> left[2], right[Columns];
#pragma unroll
    for (int j = 0; j < Columns; j++) right[j] = system.tile(column + j, k).own();
#pragma unroll
    for (int i = 0; i < 2; i++) left[i] = system.tile(rows[i], k).own();
#pragma unroll
    for (int n = 0; n < 2 * Columns; n++)
      add_product(sums[n / Columns][n % Columns], left[n / Columns], right[n % Columns]);
  }
#pragma unroll
  for (int j = 0; j < Columns; j++) {
    Quad<Real> units = {{1, 1, 1, 1}};
    if (sizeof(Real) == 4)
      units = read_quad<Real>(system.units + (column + j) * GS_TILE + own_quad() * GS_QUAD);
#pragma unroll
    for (int i = 0; i < 2; i++) {
      if (row + i > system.last() || row + i < column + j) continue;
      StoredTile<Real> tile = system.tile(row + i, column + j);
      LaneTile<Real> old = tile.own();
#pragma unroll
      for (int n = 0; n < 2; n++) {
        Real unit = system.unit((row + i) * GS_TILE + own_row(n));
#pragma unroll
        for (int c = 0; c < GS_QUAD; c++)
          old.rows[n].at[c] -= sums[i][j].rows[n].at[c] * unit * units.at[c];
        tile.set_quad(own_row(n), own_quad(), old.rows[n]);
      }
    }
  }
}

// A lane's row of two tiles that lie one above the other, while it becomes a row of L.
template <class Real>
struct PanelRow {
  const TileSystem<Real> &system;
  bool inside;
  int line; // the row of the whole matrix
  StoredTile<Real> tile;
  Real values[GS_TILE];

  DEVICE PanelRow(const TileSystem<Real> &system, int row, int column)
      : system(system), inside(row + lane() / GS_TILE <= system.last()),
        line(row * GS_TILE + (inside ? lane() : lane() % GS_TILE)),
        tile(system.tile(unsigned(line) / GS_TILE, column)) {
#pragma unroll
    for (int c = 0; c < GS_TILE; c += GS_QUAD) {
      Quad<Real> quad = tile.quad(lane() % GS_TILE, c / GS_QUAD);
#pragma unroll
      for (int i = 0; i < GS_QUAD; i++) values[c + i] = quad.at[i];
    }
  }

  // Finishes column k, and subtracts its products from the later ones. root_of gives 1 / L_kk from
  // what system.columns has on the diagonal. Returns that root.
  template <class RootOf>
  DEVICE Real eliminate(int k, RootOf root_of) {
    Real column[GS_TILE];
#pragma unroll
    for (int c = 0; c < GS_TILE; c += GS_QUAD) {
      if (c + GS_QUAD <= k) continue;
      Quad<Real> quad = read_quad<Real>(system.columns + k * GS_TILE + c);
#pragma unroll
      for (int i = 0; i < GS_QUAD; i++) column[c + i] = quad.at[i];
    }
    Real root = root_of(column[k]);
    Real factor = (values[k] *= root) * root;
#pragma unroll
    for (int c = 0; c < GS_TILE; c++)
      if (c > k) values[c] -= factor * column[c];
    return root;
  }

  DEVICE void store(bool splits) const {
    Real scale = inverse_unit(system.unit(line));
    Quad<Real> quads[GS_QUAD];
#pragma unroll
    for (int c = 0; c < GS_TILE; c++) quads[c / GS_QUAD].at[c % GS_QUAD] = values[c];
    if (splits)
#pragma unroll
      for (Quad<Real> &quad : quads) quad = split(quad, scale);
#pragma unroll
    for (int n = 0; n < GS_QUAD; n++) tile.set_quad(lane() % GS_TILE, n, quads[n]);
  }
};

// Factors a diagonal tile, and finishes the tile below it too. The diagonal then holds 1 / L_kk,
// and so does that of system.columns. Returns whether the lane's pivot was above its floor.
template <class Real>
DEVICE bool factor_diagonal_tile(const TileSystem<Real> &system, int column) {
  PanelRow<Real> row(system, column, column);
  bool on_diagonal = lane() < GS_TILE;
  Real b = system.vector[row.line];
#pragma unroll
  for (int k = 0; k < GS_TILE; k++) {
    if (k > 0 && k % GS_QUAD == 0 && column * GS_TILE + k >= system.side) break;
    if (on_diagonal) system.columns[k * GS_TILE + lane()] = row.values[k];
    __syncwarp();
    Real y = from_lane(b, k) * row.eliminate(k, [](Real pivot) { return inverse_root(pivot); });
    if (lane() > k) b -= row.values[k] * y;
  }
  __syncwarp();
  Real &own_column = system.columns[lane() % GS_TILE * (GS_TILE + 1)];
  Real pivot = on_diagonal && row.line < system.side ? own_column : 1, root = inverse_root(pivot);
  if (row.inside) {
    row.store(!on_diagonal);
    system.vector[row.line] = on_diagonal ? b * root : b;
  }
  if (!on_diagonal) return true;
  row.tile.at(lane(), lane()) = own_column = root;
  return pivot > system.floors[row.line];
}

// Finishes two tiles below a factored diagonal tile (TRSM), and subtracts their terms from b.
template <class Real>
DEVICE void solve_below_diagonal(const TileSystem<Real> &system, int first_row, int column) {
  PanelRow<Real> row(system, first_row, column);
  __syncwarp(); // lanes past the last tile have read what others will write
  Real known = 0;
#pragma unroll
  for (int first = 0; first < GS_TILE; first += GS_QUAD) {
    Quad<Real> y = read_quad<Real>(system.vector + column * GS_TILE + first);
#pragma unroll
    for (int i = 0; i < GS_QUAD; i++) {
      row.eliminate(first + i, [](Real root) { return root; });
      known += row.values[first + i] * y.at[i];
    }
  }
  if (!row.inside) return;
  row.store(true);
  system.vector[row.line] -= known;
}

// All threads call it. Returns whether the thread's own pivots were above their floors. A system
// that IsSmall has no more than two rows of tiles.
//
// An even column of tiles is updated together with the next one, which halves the reads of L. The
// first warp updates only the top two rows, and factors them while the others update the rest.
template <bool IsSmall = false, class Real>
DEVICE bool factor_system(const TileSystem<Real> &system) {
  int last = system.last(), own = warp(), warps = block_warps();
  int stride = warps == 1 ? 1 : own == 0 ? last + 1 : warps - 1;
  bool good = true;
#pragma unroll 1
  for (int column = 0; column <= last; column++) {
#pragma unroll 1
    for (int row = column + 2 * own; column > 0 && row <= last; row += 2 * stride)
      if (!IsSmall && column % 2 == 0 && column < last)
        update_tiles<2>(system, row, column, 0);
      else
        update_tiles<1>(system, row, column, column % 2 ? column - 1 : 0);
    __syncwarp();
    if (own == 0) good &= factor_diagonal_tile(system, column);
    __syncthreads();
    if (column + 2 > last) continue;
#pragma unroll 1
    for (int row = column + 2 + 2 * own; !IsSmall && row <= last; row += 2 * warps)
      solve_below_diagonal(system, row, column);
    __syncthreads();
  }
  return good;
}

} // namespace gs
