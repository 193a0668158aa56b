// Tiles of the tile layout (tile_layout.h), and their products on the tensor cores.
//
// A lane holds one quad of each of two rows of a tile. mma.sync does not mind which rows and terms
// a lane has if both operands agree, so the same quads serve as either operand and as the sums.
#pragma once

#include "kernels.h"
#include "kernels/cuda/common/mma.cuh"

namespace gs {

template <class Real>
struct Quad {
  Real at[GS_QUAD];
};

// The lane's share of a tile: quad own_quad() of rows own_row(0) and own_row(1).
template <class Real>
struct LaneTile {
  Quad<Real> rows[2];
};

DEVICE int own_quad() { return lane() % GS_QUAD; }
// With this order of rows, a lane's four columns of a product are neighbours.
DEVICE int own_row(int n) { return lane() / 8 * 4 + 2 * n + lane() / GS_QUAD % 2; }

// A quad of an array, whose address is aligned to 16 bytes. Its words are `apart` bytes apart.
template <class Real>
DEVICE Quad<Real> read_quad(const void *address, int apart = 16) {
  constexpr int PER_WORD = 16 / sizeof(Real);
  Quad<Real> quad;
#pragma unroll
  for (int first = 0; first < GS_QUAD; first += PER_WORD) {
    auto word = *reinterpret_cast<const Pack<Real, PER_WORD> *>(static_cast<const char *>(address) +
                                                                first / PER_WORD * apart);
#pragma unroll
    for (int i = 0; i < PER_WORD; i++) quad.at[first + i] = word.at[i];
  }
  return quad;
}

template <class Real>
DEVICE void write_quad(void *address, Quad<Real> quad, int apart = 16) {
  constexpr int PER_WORD = 16 / sizeof(Real);
#pragma unroll
  for (int first = 0; first < GS_QUAD; first += PER_WORD) {
    Pack<Real, PER_WORD> word;
#pragma unroll
    for (int i = 0; i < PER_WORD; i++) word.at[i] = quad.at[first + i];
    pack_at<Real, PER_WORD>(static_cast<char *>(address) + first / PER_WORD * apart) = word;
  }
}

// One tile, in shared or global memory.
template <class Real>
struct StoredTile {
  static constexpr int BYTES = GS_TILE_VALUES * sizeof(Real);
  char *memory;

  // Row `row` and column `column` of a matrix's tiles.
  static DEVICE StoredTile of(char *matrix, int row, int column) {
    return {matrix + (row * (row + 1) * (BYTES / 2) + column * BYTES)};
  }

  DEVICE Quad<Real> quad(int row, int quad) const {
    return read_quad<Real>(memory + gs_quad_byte(row, quad), GS_TILE_HALF_BYTES);
  }
  DEVICE void set_quad(int row, int quad, Quad<Real> values) const {
    write_quad(memory + gs_quad_byte(row, quad), values, GS_TILE_HALF_BYTES);
  }
  DEVICE Real &at(int row, int column) const {
    return *reinterpret_cast<Real *>(memory + gs_element_byte(row, column, sizeof(Real)));
  }
  DEVICE LaneTile<Real> own() const {
    return {{quad(own_row(0), own_quad()), quad(own_row(1), own_quad())}};
  }
};

// sums += left * right', where multiply(part, n) adds the products with right's rows own_row(n).
// Tensor cores truncate as they add, so each tile's product starts from zero.
template <class Real, class Multiply>
DEVICE void add_parts_of_product(LaneTile<Real> &sums, Multiply multiply) {
#pragma unroll
  for (int n = 0; n < 2; n++) {
    Real part[4] = {};
    multiply(part, n);
#pragma unroll
    for (int i = 0; i < 4; i++) sums.rows[i / 2].at[2 * n + i % 2] += part[i];
  }
}

// sums += left * right'. So do the other functions of this name.
DEVICE void add_product(LaneTile<double> &sums, const LaneTile<double> &left,
                        const LaneTile<double> &right) {
  add_parts_of_product(sums, [&](double(&part)[4], int n) {
#pragma unroll
    for (int i = 0; i < GS_QUAD; i += 2)
      ptx::mma_f64(part, {left.rows[0].at[i], left.rows[0].at[i + 1]},
                   {left.rows[1].at[i], left.rows[1].at[i + 1]},
                   {right.rows[n].at[i], right.rows[n].at[i + 1]});
  });
}

// ---- f32 values of any size, as two TF32 parts ----

struct Tf32Tile {
  uint32_t high[2][GS_QUAD], low[2][GS_QUAD];
};

DEVICE LaneTile<double> as_operand(const LaneTile<double> &tile) { return tile; }

DEVICE Tf32Tile as_operand(const LaneTile<float> &tile) {
  Tf32Tile parts;
#pragma unroll
  for (int i = 0; i < 2 * GS_QUAD; i++) {
    float x = tile.rows[i / GS_QUAD].at[i % GS_QUAD], high = Tf32Split<false>::high_of(x);
    parts.high[i / GS_QUAD][i % GS_QUAD] = __float_as_uint(high);
    parts.low[i / GS_QUAD][i % GS_QUAD] = __float_as_uint(x - high);
  }
  return parts;
}

DEVICE void add_product(LaneTile<float> &sums, const Tf32Tile &left, const Tf32Tile &right) {
  add_parts_of_product(sums, [&](float(&part)[4], int n) {
    auto add = [&](const auto &a, const auto &b) {
#pragma unroll
      for (int i = 0; i < GS_QUAD; i += 2)
        ptx::mma_tf32(part, {a[0][i], a[0][i + 1]}, {a[1][i], a[1][i + 1]}, {b[n][i], b[n][i + 1]});
    };
    add(left.low, right.high);
    add(left.high, right.low);
    add(left.high, right.high);
  });
}

// ---- f32 values below 2^15, as two f16 parts in the same 16 bytes ----
//
// Their products are twice as fast, and a tile is split once instead of at each use. A quad's first
// two words have the high parts, and the others the low parts. f64 quads are kept as they are.

DEVICE Quad<double> split(Quad<double> quad, double) { return quad; }
DEVICE Quad<double> join(Quad<double> quad) { return quad; }

DEVICE float half_of(float pair, int n) {
  return widen(Half{static_cast<uint16_t>(__float_as_uint(pair) >> 16 * n)});
}

DEVICE Quad<float> split(Quad<float> quad, float scale) {
  Quad<float> parts;
#pragma unroll
  for (int i = 0; i < 2; i++) {
    float x = quad.at[2 * i] * scale, y = quad.at[2 * i + 1] * scale;
    float high = parts.at[i] = __uint_as_float(ptx::round_f16x2(x, y));
    parts.at[2 + i] = __uint_as_float(ptx::round_f16x2(x - half_of(high, 0), y - half_of(high, 1)));
  }
  return parts;
}

DEVICE Quad<float> join(Quad<float> parts) {
  Quad<float> quad;
#pragma unroll
  for (int i = 0; i < GS_QUAD; i++)
    quad.at[i] = half_of(parts.at[i / 2], i % 2) + half_of(parts.at[2 + i / 2], i % 2);
  return quad;
}

// For tiles whose quads have been split.
DEVICE void add_product(LaneTile<float> &sums, const LaneTile<float> &left,
                        const LaneTile<float> &right) {
  constexpr int HIGH = 0, LOW = 2;
  add_parts_of_product(sums, [&](float(&part)[4], int n) {
    auto add = [&](int a, int b) {
      auto word = [](const Quad<float> &quad, int i) { return __float_as_uint(quad.at[i]); };
      ptx::mma_f16(part, {word(left.rows[0], a), word(left.rows[0], a + 1)},
                   {word(left.rows[1], a), word(left.rows[1], a + 1)},
                   {word(right.rows[n], b), word(right.rows[n], b + 1)});
    };
    add(LOW, HIGH);
    add(HIGH, LOW);
    add(HIGH, HIGH);
  });
}

} // namespace gs
