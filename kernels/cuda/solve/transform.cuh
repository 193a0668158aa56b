// Multiplies up to 32 vectors by 32 rows of a matrix of the basis, on the tensor cores, in one
// warp. A vector's results do not depend on the other vectors, so a transformed source and a
// transformed list have the same bits.
#pragma once

#include "vectors.cuh"

namespace gs {

// Up to 32 vectors, which are the rows of two tiles.
struct VectorBlock {
  int64_t offsets[2][2]; // of the lane's own rows
  bool has_second;       // tile

  // The vectors from `first` on, of `count` in all.
  template <class Offset>
  DEVICE VectorBlock(int first, int count, Offset offset_of) : has_second(first + GS_TILE < count) {
#pragma unroll
    for (int i = 0; i < 4; i++) {
      int row = first + i / 2 * GS_TILE + own_row(i % 2);
      offsets[i / 2][i % 2] = row < count ? offset_of(row) : -1;
    }
  }
};

// The lane's quads of a VectorBlock at one column, from when their loads start.
template <class Real, class Reader>
struct LoadedBlock {
  Reader reader;
  const VectorBlock &block;
  int column;
  typename Reader::Loaded quads[2][2];

  DEVICE LoadedBlock(Reader reader, const VectorBlock &block, int column)
      : reader(reader), block(block), column(column) {
#pragma unroll
    for (int i = 0; i < 4; i++)
      quads[i / 2][i % 2] = reader.load(block.offsets[i / 2][i % 2], column);
  }

  DEVICE auto operand(int tile) const {
    auto row = [&](int n) {
      return reader.convert(quads[tile][n], block.offsets[tile][n], column);
    };
    return as_operand(LaneTile<Real>{{row(0), row(1)}});
  }
};

// Writes 32 columns, from `first` on, of block * matrix'. The rows of `to` are `stride` apart, and
// get zeros from dim up to gs_padded_side(dim).
template <class Real>
DEVICE void transform_block(const Vectors<Real> &from, const VectorBlock &block, const void *matrix,
                            int first, Real *to, int stride) {
  auto rows = Vectors<Real>::padded(matrix, from.dim);
  VectorBlock columns(first, from.dim, [&](int row) { return row * rows.dim; });
  LaneTile<Real> sums[2][2] = {};
  with_reader(from, [&]<class Reader>(Reader reader) {
#pragma unroll 1
    for (int term = 0; term < rows.dim; term += GS_TILE) {
      LoadedBlock<Real, Reader> x(reader, block, term + own_quad() * GS_QUAD);
      LoadedBlock<Real, QuadReader<Real, Real, true>> y({rows}, columns, x.column);
      decltype(y.operand(0)) right[2] = {y.operand(0), y.operand(1)};
#pragma unroll
      for (int i = 0; i < 2; i++) {
        if (i == 1 && !block.has_second) break;
        auto left = x.operand(i);
        add_product(sums[i][0], left, right[0]);
        add_product(sums[i][1], left, right[1]);
      }
    }
  });
#pragma unroll
  for (int n = 0; n < 8; n++) {
    int i = n / 4, j = n / 2 % 2, column = first + j * GS_TILE + own_quad() * GS_QUAD;
    if (block.offsets[i][n % 2] >= 0 && column < rows.dim)
      write_quad(to + (i * GS_TILE + own_row(n % 2)) * stride + column, sums[i][j].rows[n % 2]);
  }
}

} // namespace gs
