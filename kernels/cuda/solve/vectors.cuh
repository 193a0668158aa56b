// Reads vectors from global memory a quad at a time, in any stored type and at any alignment. A
// vector is named by its offset, which is negative for a vector of zeros.
#pragma once

#include "tiles.cuh"

namespace gs {

// An array of vectors, and the centre that is subtracted on the way in.
template <class Real>
struct Vectors {
  const void *values;
  gsyrk_type type;
  int dim;
  int64_t stride;
  const Real *center = nullptr; // [2, gs_padded_side(dim)]: its high terms, then its low ones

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

} // namespace gs
