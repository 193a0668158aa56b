// Reads vectors from global memory a quad at a time, in any stored type and at any alignment, and
// multiplies them on the tensor cores. A vector is named by its offset, which is negative for a
// vector of zeros.
#pragma once

#include "tiles.cuh"

namespace gs {

// An array of vectors, and what is applied to their values on the way in.
template <class Real>
struct Vectors {
  const void *values;
  gsyrk_type type;
  int dim;
  int64_t stride;
  const Real *center = nullptr; // [2, gs_padded_side(dim)]: its high terms, then its low ones
  const Real *scales = nullptr; // a factor for each dimension

  static DEVICE Vectors source(const gsyrk_problem &p) {
    return {p.source, p.source_type, static_cast<int>(p.dim), p.source_stride};
  }

  // An array that is laid out as a gs_basis's are.
  static DEVICE Vectors padded(const void *values, int dim) {
    return {values, sizeof(Real) == 8 ? GSYRK_F64 : GSYRK_F32, gs_padded_side(dim),
            gs_padded_side(dim)};
  }
};

// Stored is uint16_t for either 16-bit type. Loading and converting are separate steps, so that
// several loads can be in flight.
template <class Real, class Stored, bool Aligned>
struct QuadReader {
  const Vectors<Real> &vectors;

  struct alignas(sizeof(Stored) == 2 ? 8 : 16) Loaded {
    Stored at[GS_QUAD];
  };

  DEVICE Loaded load(int64_t offset, int column) const {
    const Stored *from = static_cast<const Stored *>(vectors.values) + (offset + column);
    Loaded quad = {};
    if constexpr (Aligned) {
      if (offset >= 0 && column < vectors.dim) quad = *reinterpret_cast<const Loaded *>(from);
    } else {
#pragma unroll
      for (int i = 0; i < GS_QUAD; i++)
        if (offset >= 0 && column + i < vectors.dim) quad.at[i] = from[i];
    }
    return quad;
  }

  // `column` must be less than gs_padded_side(dim).
  DEVICE Quad<Real> convert(Loaded loaded, int64_t offset, int column) const {
    Quad<Real> quad;
#pragma unroll
    for (int i = 0; i < GS_QUAD; i++)
      if constexpr (sizeof(Stored) == 2)
        quad.at[i] =
            vectors.type == GSYRK_F16 ? widen(Half{loaded.at[i]}) : widen(Bfloat{loaded.at[i]});
      else
        quad.at[i] = loaded.at[i];
    if (vectors.center && offset >= 0) {
      Quad<Real> high = read_quad<Real>(vectors.center + column);
      Quad<Real> low = read_quad<Real>(vectors.center + gs_padded_side(vectors.dim) + column);
#pragma unroll
      for (int i = 0; i < GS_QUAD; i++) quad.at[i] = (quad.at[i] - high.at[i]) - low.at[i];
    }
    if (vectors.scales) {
      Quad<Real> scales = read_quad<Real>(vectors.scales + column);
#pragma unroll
      for (int i = 0; i < GS_QUAD; i++) quad.at[i] *= scales.at[i];
    }
    return quad;
  }
};

// Calls use(the QuadReader that suits the vectors). All readers give the same values.
template <class Real, class Use>
DEVICE void with_reader(const Vectors<Real> &vectors, Use use) {
  auto choose = [&]<class Stored>(Stored) {
    // Narrower values in f64 arithmetic are rare, and not worth a second copy of the code.
    if constexpr (sizeof(Real) == 4 || sizeof(Stored) == 8) {
      using Fast = QuadReader<Real, Stored, true>;
      auto starts = reinterpret_cast<uintptr_t>(vectors.values) | vectors.stride * sizeof(Stored);
      if (starts % alignof(typename Fast::Loaded) == 0 && vectors.dim % GS_QUAD == 0)
        return use(Fast{vectors});
    }
    use(QuadReader<Real, Stored, false>{vectors});
  };
  if (vectors.type == GSYRK_F16 || vectors.type == GSYRK_BF16)
    choose(uint16_t{});
  else if (sizeof(Real) == 4 || vectors.type == GSYRK_F32)
    choose(float{});
  else
    choose(Real{});
}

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
    return as_operand(LaneTile<Real>{{reader.convert(quads[tile][0], block.offsets[tile][0], column),
                                      reader.convert(quads[tile][1], block.offsets[tile][1], column)}});
  }
};

template <class Real>
struct BlockProduct {
  LaneTile<Real> tiles[2][2] = {};

  // Sums the inner products of a block's vectors with each other, on and below the diagonal.
  template <class Reader>
  DEVICE void square(Reader reader, const VectorBlock &block) {
    int end = gs_padded_side(reader.vectors.dim);
    LoadedBlock<Real, Reader> loaded(reader, block, own_quad() * GS_QUAD);
#pragma unroll 1
    for (int first = 0; first < end; first += GS_TILE) {
      LoadedBlock<Real, Reader> next(reader, block, loaded.column + GS_TILE);
      auto top = loaded.operand(0);
      add_product(tiles[0][0], top, top);
      if (block.has_second) {
        auto bottom = loaded.operand(1);
        add_product(tiles[1][0], bottom, top);
        add_product(tiles[1][1], bottom, bottom);
      }
      loaded.column = next.column;
#pragma unroll
      for (int i = 0; i < 4; i++) loaded.quads[i / 2][i % 2] = next.quads[i / 2][i % 2];
    }
  }

  // Sums the inner products of one block's vectors with another's.
  template <class Left, class Right>
  DEVICE void multiply(Left left, const VectorBlock &rows, Right right, const VectorBlock &columns) {
    int end = gs_padded_side(left.vectors.dim);
#pragma unroll 1
    for (int first = 0; first < end; first += GS_TILE) {
      LoadedBlock<Real, Left> x(left, rows, first + own_quad() * GS_QUAD);
      LoadedBlock<Real, Right> y(right, columns, x.column);
      decltype(y.operand(0)) operands[2] = {y.operand(0), y.operand(1)};
#pragma unroll
      for (int i = 0; i < 2; i++) {
        if (i == 1 && !rows.has_second) break;
        auto operand = x.operand(i);
        add_product(tiles[i][0], operand, operands[0]);
        add_product(tiles[i][1], operand, operands[1]);
      }
    }
  }
};

// Writes 32 columns, from `first` on, of block * matrix'. `to` and `matrix` are laid out as a
// gs_basis's arrays. A vector's results do not depend on the rest of its block. By one warp.
template <class Real>
DEVICE void transform_block(const Vectors<Real> &from, const VectorBlock &block, const void *matrix,
                            int first, Real *to) {
  auto rows = Vectors<Real>::padded(matrix, from.dim);
  VectorBlock columns(first, from.dim, [&](int row) { return row * rows.dim; });
  BlockProduct<Real> product;
  with_reader(from, [&](auto reader) {
    product.multiply(reader, block, QuadReader<Real, Real, true>{rows}, columns);
  });
#pragma unroll
  for (int n = 0; n < 8; n++) {
    int i = n / 4, j = n / 2 % 2, column = first + j * GS_TILE + own_quad() * GS_QUAD;
    if (block.offsets[i][n % 2] >= 0 && column < rows.dim)
      write_quad(to + (i * GS_TILE + own_row(n % 2)) * rows.dim + column,
                 product.tiles[i][j].rows[n % 2]);
  }
}

} // namespace gs
