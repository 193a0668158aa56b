// From a task's products to the gradients of its vectors, centre, weights and right-hand sides.
#pragma once

#include "task.cuh"

namespace gs {

// Sums over all dimensions, for each entry, as far as one warp has taken them.
template <class Real>
struct Dots {
  Real with_product[GS_WARP_TILE], with_vector[GS_WARP_TILE];
};

// Subtracts the sums of a half tile's columns from one row of a table.
template <class Real>
DEVICE void subtract_sums(const gs_table &table, int64_t row, int column, const Quads<Real> &half,
                          Entry entry) {
  uint32_t selects = lanes_where(entry.selects) >> lane_line();
  Real *to = static_cast<Real *>(table.values) + row * table.row_stride + column;
  for_quad([&](int j) {
    Real sum = 0;
    for_quad([&](int i) { sum += has_bit(selects, i) ? half.at[i][j] : 0; });
    for (int apart = 4; apart < GS_WARP; apart *= 2) sum += __shfl_xor_sync(ALL_LANES, sum, apart);
    if (lane() < 4 && column + j < table.columns) atomicAdd(to + j, -sum);
  });
}

// Turns a tile of products H x into dx = product_factor H x + vector_factor v, and adds that up.
template <class Real>
DEVICE void finish_tile(QuadSums<Real> &sums, const BackwardTask<Real> &task, int place,
                        Entry entry, bool is_responses, int first, Dots<Real> *dots) {
  const gs_backward_args &args = task.args;
  const gsyrk_problem &p = args.call.p;
  const gs_table &from = is_responses ? args.response : args.source;
  const gs_table &to = is_responses ? args.wanted.response : args.wanted.source;
  bool has_vector = args.vector.values && !is_responses;
  gs_list_factors list = args.factors ? args.factors[task.list.batch] : gs_list_factors{1, 0, 0};
  Real diagonal = is_responses || args.spreads_mean ? 0 : list.diagonal;
  Real weight = task.list.template weight<Real>(p, task.first + lane());
  Real product_factor = args.spreads_mean ? 0 : weight * Real(list.scale), vector_factor = 0;
  if (has_vector)
    vector_factor = args.spreads_mean ? weight * Real(list.per_weight)
                                      : task.list.template rhs<Real>(p, task.first + lane());
  int64_t target = args.entry_rows ? place * GS_WARP_TILE + lane() : entry.row;

  Real with_product[GS_QUAD] = {}, with_vector[GS_QUAD] = {};
#pragma unroll 1
  for (int half = first; half < min(first + GS_WARP_TILE, from.columns); half += STEP) {
    int column = half + lane_term();
    Quads<Real> y = sums.half[0];
    sums.half[0] = sums.half[1];
    auto v = has_vector ? task.quad(args.vector, 0, column) : Quads<Real, 1>{};
    if (dots || diagonal != 0) {
      int64_t offsets[GS_QUAD];
      entry.offsets_in(from, offsets);
      auto x = is_responses ? task.responses(offsets, column) : task.vectors(offsets, column);
      for_square([&](int i, int j) {
        if (diagonal != 0) y.at[i][j] += diagonal * x.at[i][j];
        with_product[i] += x.at[i][j] * y.at[i][j];
        with_vector[i] += x.at[i][j] * v.at[0][j];
      });
    }
    for_quad([&](int i) {
      Real f = from_lane(product_factor, lane_line() + i);
      Real r = from_lane(vector_factor, lane_line() + i);
      for_quad([&](int j) { y.at[i][j] = f * y.at[i][j] + r * v.at[0][j]; });
    });
    if (to.values) add_to_rows(to, entry.selects ? target : -1, half, y);
    if (args.wanted.centers.values && !is_responses)
      subtract_sums(args.wanted.centers, args.task_rows ? place : task.list.batch, column, y,
                    entry);
  }
  if (dots)
    for_quad([&](int i) {
      Real first = sum_of_lanes<4>(with_product[i]), second = sum_of_lanes<4>(with_vector[i]);
      if (lane_term() != 0) return;
      dots->with_product[lane_line() + i] += first;
      dots->with_vector[lane_line() + i] += second;
    });
}

// Writes the gradients of the lane's weight and right-hand side.
template <class Real>
DEVICE void finish_entry(const BackwardTask<Real> &task, const Dots<Real> *of_warps) {
  const gs_backward_args &args = task.args;
  Real with_product = 0, with_vector = 0;
  for (uint32_t w = 0; w < blockDim.x / GS_WARP; w++) {
    with_product += of_warps[w].with_product[lane()];
    with_vector += of_warps[w].with_vector[lane()];
  }
  int64_t entry = task.list.begin + task.first + lane();
  const gs_list_factors *list = args.factors ? args.factors + task.list.batch : nullptr;
  Real *weights = static_cast<Real *>(args.wanted.weights);
  Real *rhs = static_cast<Real *>(args.wanted.rhs);
  if (weights)
    weights[entry] += args.spreads_mean ? with_vector * Real(list->per_weight)
                                        : with_product * Real(list ? list->scale / 2 : 0.5);
  if (rhs) rhs[entry] += with_vector;
}

} // namespace gs
