// Operands that go from global memory straight into the registers of mma.sync.
//
// A sum may take its terms in any order, and a tile its lines. They are dealt out so that each lane
// holds 4 neighbouring lines of 4 neighbouring terms. It can then load whole quads, whether the
// lines or the terms lie along the rows in memory, and it gets its results as quads too.
#pragma once

#include "kernels.h"
#include "kernels/cuda/common/mma.cuh"
#include "kernels/cuda/common/warp.cuh"

namespace gs {

// The terms of one step, and the columns of half a tile.
constexpr int STEP = 16;

// The lane's first line in a tile, and its first term in a step.
DEVICE int lane_line() { return lane() / 4 % 2 * STEP + lane() / 8 * GS_QUAD; }
DEVICE int lane_term() { return lane() % 4 * GS_QUAD; }

template <class Visit>
DEVICE void for_quad(Visit visit) {
#pragma unroll
  for (int i = 0; i < GS_QUAD; i++) visit(i);
}

template <class Visit>
DEVICE void for_square(Visit visit) {
  for_quad([&](int i) { for_quad([&](int j) { visit(i, j); }); });
}

// A quad from each of N rows.
template <class Real, int N = GS_QUAD>
struct Quads {
  Real at[N][GS_QUAD];
};

// The quads that begin at `column`, in the rows that begin at these offsets. A column past the last
// gives the values of an earlier one, which saves predicates.
template <class Real, int N, class Stored>
DEVICE Quads<Real, N> load_from(const Stored *values, const gs_table &table,
                                const int64_t (&rows)[N], int column) {
  Pack<Stored, GS_QUAD> stored[N];
  if (table.aligned) {
    values += min(column, table.columns - GS_QUAD);
#pragma unroll
    for (int i = 0; i < N; i++)
      stored[i] = *reinterpret_cast<const Pack<Stored, GS_QUAD> *>(values + rows[i]);
  } else {
    for_quad([&](int j) {
      const Stored *from = values + min(column + j, table.columns - 1) * table.column_stride;
#pragma unroll
      for (int i = 0; i < N; i++) stored[i].at[j] = from[rows[i]];
    });
  }
  Quads<Real, N> quads;
#pragma unroll
  for (int i = 0; i < N; i++)
    for_quad([&](int j) { quads.at[i][j] = convert<Real>(stored[i].at[j]); });
  return quads;
}

// From a table of Real values.
template <class Real, int N>
DEVICE Quads<Real, N> load_real(const gs_table &table, const int64_t (&rows)[N], int column) {
  return load_from<Real>(static_cast<const Real *>(table.values), table, rows, column);
}

// From a table of any float type.
template <class Real>
DEVICE Quads<Real> load_any(const gs_table &table, const int64_t (&rows)[GS_QUAD], int column) {
  Quads<Real> quads;
  with_values<Real>(table.values, table.type,
                    [&](auto *values) { quads = load_from<Real>(values, table, rows, column); });
  return quads;
}

template <class Real>
DEVICE void clear_past_end(Quads<Real> &quads, const gs_table &table, int column) {
  if (column + GS_QUAD <= table.columns) return;
  for_square(
      [&](int i, int j) { quads.at[i][j] = column + j < table.columns ? quads.at[i][j] : 0; });
}

template <class Real>
DEVICE Quads<Real> transposed(const Quads<Real> &quads) {
  Quads<Real> result;
  for_square([&](int i, int j) { result.at[i][j] = quads.at[j][i]; });
  return result;
}

// Adds a warp's half tile to a table, from column `first` on. Each lane names the row for the line
// of its own number, or -1.
template <class Real>
DEVICE void add_to_rows(const gs_table &table, int64_t row, int first, const Quads<Real> &half) {
  Real *values = static_cast<Real *>(table.values);
  int64_t offset = row * table.row_stride;
#if __CUDA_ARCH__ >= 900
  if constexpr (is_same<Real, float>)
    if (table.aligned) {
      int column = first + lane_term();
      for_quad([&](int i) {
        int64_t at = from_lane(offset, lane_line() + i);
        const float *quad = half.at[i];
        if (at >= 0 && column < table.columns)
          atomicAdd(reinterpret_cast<float4 *>(values + at + column),
                    {quad[0], quad[1], quad[2], quad[3]});
      });
      return;
    }
#endif
  // L2 takes a turn for each sector that an instruction touches. So single values are added with
  // neighbouring lanes on neighbouring columns.
  extern __shared__ uint4 shared[];
  auto *own =
      reinterpret_cast<Pack<Real, GS_QUAD> *>(shared) + warp() * (GS_STAGED_VALUES / int{GS_QUAD});
  __syncwarp();
  for_square([&](int i, int j) { own[i * GS_WARP + lane()].at[j] = half.at[i][j]; });
  __syncwarp();
  int column = first + lane() % STEP;
#pragma unroll 4
  for (int n = 0; n < STEP; n++) { // line n, and the one STEP after it
    int64_t at = from_lane(offset, lane() / STEP * STEP + n);
    Real value =
        own[n % GS_QUAD * GS_WARP + n / GS_QUAD * 8 + lane() / GS_QUAD].at[lane() % GS_QUAD];
    if (at >= 0 && column < table.columns) atomicAdd(values + at + column, value);
  }
}

// A warp's tile of sums. half[h].at[i][j] belongs to line lane_line() + i of the left operand, and
// to line h * STEP + lane_term() + j of the right one.
template <class Real>
struct QuadSums {
  Quads<Real> half[2] = {};

  // Both operands are indexed by line, then term. In f32, `left` may be known to fit TF32.
  DEVICE void add_products(const Quads<Real> &left, const Quads<Real> &right,
                           bool left_fits = false) {
    if constexpr (is_same<Real, double>)
      add_by<false>(left, right);
    else
      left_fits ? add_by<true>(left, right) : add_by<false>(left, right);
  }

private:
  // Tensor cores truncate as they add in f32, so there each step starts from zero.
  template <bool LeftFits>
  DEVICE void add_by(const Quads<Real> &left, const Quads<Real> &right) {
    constexpr bool ROUNDS = is_same<Real, double>;
#pragma unroll
    for (int line = 0; line < GS_QUAD; line += 2) {
      Real sums[GS_QUAD][4];
      for_square([&](int j, int c) { sums[j][c] = ROUNDS ? half[c % 2].at[line + c / 2][j] : 0; });
      auto add = [&](auto left_part, auto right_part) {
#pragma unroll
        for (int term = 0; term < GS_QUAD; term += 2) {
          Fragment<Real> lines{{{left.at[line][term], left.at[line][term + 1]},
                                {left.at[line + 1][term], left.at[line + 1][term + 1]}}};
          auto parts = lines.map([&](Real x, int) { return left_part(x); });
          for_quad([&](int j) {
            mma<Real>(sums[j], parts,
                      {right_part(right.at[j][term]), right_part(right.at[j][term + 1])});
          });
        }
      };
      if constexpr (ROUNDS) {
        auto whole = [](double x) { return x; };
        add(whole, whole);
      } else {
        auto high = [](float x) { return __float_as_uint(x) & TF32_BITS; };
        auto low = [&](float x) { return __float_as_uint(x - __uint_as_float(high(x))); };
        if (!LeftFits) add(low, high);
        add(high, low);
        add(high, high);
      }
      for_square([&](int j, int c) {
        Real &sum = half[c % 2].at[line + c / 2][j];
        sum = ROUNDS ? sums[j][c] : sum + sums[j][c];
      });
    }
  }
};

} // namespace gs
