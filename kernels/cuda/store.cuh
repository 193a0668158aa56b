// Writes a finished tile, and its mirror image, through shared memory, so that stores run along
// rows. Each value is computed once and written twice: the matrix is exactly symmetric.
#pragma once

#include "finish.cuh"

namespace gs {

template <class Out>
struct StagedTile {
  static constexpr int STRIDE = gs_staged_stride(sizeof(Out));
  static constexpr int WIDE = sizeof(Out) == 8 ? 2 : 4; // values in a wide store

  Out *memory;

  DEVICE Out &at(int row, int column) const { return memory[row * STRIDE + column]; }

  template <int N>
  DEVICE void write_rows(Out *corner, int side, int rows, int columns) const {
    constexpr int LANES_PER_ROW = GS_TILE / N;
    int row = lane() / LANES_PER_ROW, column = lane() % LANES_PER_ROW * N;
    if (column >= columns) return;
    Out *to = corner + row * side + column;
#pragma unroll 8
    for (int step = 0; step < GS_TILE; step += N)
      if (row + step < rows)
        pack_at<Out, N>(to + step * side) = pack_at<Out, N>(&at(row + step, column));
  }

  DEVICE void write_square(Out *matrix, int side, int row, int column) const {
    Out *corner = matrix + row * side + column;
    bool aligned =
        side % WIDE == 0 && reinterpret_cast<uintptr_t>(matrix) % (WIDE * sizeof(Out)) == 0;
    __syncwarp();
    if (aligned)
      write_rows<WIDE>(corner, side, side - row, side - column);
    else
      write_rows<1>(corner, side, side - row, side - column);
    __syncwarp();
  }

  DEVICE void write_packed(Out *matrix, int side, Place place) const {
    int first = place.diagonal() ? lane() : 0, rows = side - place.row;
    int offset = place.row * (place.row + 1) / 2 + place.column + lane();
    __syncwarp();
#pragma unroll 16
    for (int row = 0; row < GS_TILE; row++) {
      if (row >= first && row < rows) matrix[offset] = at(row, lane());
      offset += place.row + row + 1;
    }
  }
};

template <class Real>
DEVICE void count_overflows(const gs_gram_call &call, Tile<Real> &tile, Place place) {
  const gsyrk_problem &p = call.p;
  Real threshold = overflow_threshold<Real>(p.out_type);
  bool suspect = false;
  tile.each([&](Real value, int, int) { suspect |= fabs(value) >= threshold; });
  if (!suspect) return;
  int count = 0;
  tile.each([&](Real value, int r, int c) {
    if (place.holds(gs_side(&p), r, c) && overflows(value, p.out_type))
      count += p.packed || (place.diagonal() && r == c) ? 1 : 2;
  });
  count_up(&call.findings->overflows, count);
}

template <class Out, class Real>
DEVICE void store_tile_as(const gs_gram_call &call, Out *gram, Tile<Real> &tile, Place place,
                          void *scratch) {
  const gsyrk_problem &p = call.p;
  if constexpr (sizeof(Out) < sizeof(Real)) count_overflows(call, tile, place);
  int side = gs_side(&p);
  Out *matrix = gram + place.batch * gs_matrix_values(&p);
  StagedTile<Out> staged{static_cast<Out *>(scratch)};

  Pack<Out, 2> rounded[GS_TILE / 2];
  int n = 0;
  tile.each_pair([&](Real left, Real right, int r, int c) {
    pack_at<Out, 2>(&staged.at(r, c)) = rounded[n++] = round_pair<Out>(left, right, p.out_type);
  });
  if (p.packed) return staged.write_packed(matrix, side, place);

  // A diagonal tile's mirror image completes the tile itself.
  if (place.diagonal())
    __syncwarp();
  else
    staged.write_square(matrix, side, place.row, place.column);
  int above = place.diagonal() ? 0 : GS_TILE;
  n = 0;
  tile.each_pair([&](Real, Real, int r, int c) {
    if (c < r + above) staged.at(c, r) = rounded[n].at[0];
    if (c + 1 < r + above) staged.at(c + 1, r) = rounded[n].at[1];
    n++;
  });
  staged.write_square(matrix, side, place.column, place.row);
}

// `scratch` is the warp's own: GS_TILE rows of gs_staged_stride values.
template <class Real>
DEVICE void store_tile(const gs_gram_call &call, Tile<Real> &tile, Place place, void *scratch) {
  with_output<Real>(call.gram, call.p.out_type,
                    [&](auto *gram) { store_tile_as(call, gram, tile, place, scratch); });
}

} // namespace gs
