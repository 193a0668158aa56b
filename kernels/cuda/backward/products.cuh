// A warp's products for one tile, whose first column is `first`.
#pragma once

#include "task.cuh"

namespace gs {

// The warps take the tiles of terms in the opposite order to their own. So two warps that need the
// same two tiles of dG read them at the same time, and each comes from memory once.
template <class Real>
DEVICE void add_outer(QuadSums<Real> &sums, const BackwardTask<Real> &task, Entry entry,
                      int first) {
  int64_t offsets[GS_QUAD];
  entry.offsets_in(task.args.source, offsets);
  int dim = task.args.source.columns;
  bool fits_tf32 = gs_type_size(task.args.source.type) == 2 && !task.args.call.p.centering;
  int start = first ? gs_tiles_of(&task.args.source) * GS_WARP_TILE - first : 0, step = start;
#pragma unroll 1
  do {
    Quads<Real> x = task.vectors(offsets, step + lane_term());
    sums.add_products(x, task.matrix(first + lane_line(), step + lane_term()), fits_tf32);
    step = step + STEP < dim ? step + STEP : 0;
  } while (step != start);
}

template <class Real>
DEVICE void add_inner(QuadSums<Real> &sums, const BackwardTask<Real> &task, Entry entry,
                      int first) {
  int64_t next = task.row_at(lane() % STEP);
#pragma unroll 1
  for (int step = 0; step < task.list.length; step += STEP) {
    uint32_t selects = lanes_where(next >= 0) >> lane_term();
    int64_t offsets[GS_QUAD], own = (next < 0 ? entry.row : next) * task.args.source.row_stride;
    for_quad([&](int j) { offsets[j] = from_lane(own, lane_term() + j); });
    next = task.row_at(step + STEP + lane() % STEP);
    Quads<Real> x = task.vectors(offsets, first + lane_line());
    Quads<Real> h = task.matrix(task.first + lane_line(), step + lane_term());
    for_square([&](int i, int j) { h.at[i][j] = has_bit(selects, j) ? h.at[i][j] : 0; });
    sums.add_products(h, transposed(x));
  }
}

// For a tile of the dimensions, the responses times db. For one of the responses, x times db'.
template <class Real>
DEVICE void add_db(QuadSums<Real> &sums, const BackwardTask<Real> &task, Entry entry,
                   bool is_responses, int first) {
  const gs_backward_args &args = task.args;
  const gs_table &terms = is_responses ? args.source : args.response;
  int64_t offsets[GS_QUAD];
  entry.offsets_in(terms, offsets);
#pragma unroll 1
  for (int step = 0; step < terms.columns; step += STEP) {
    int line = first + lane_line(), term = step + lane_term();
    Quads<Real> x = is_responses ? task.vectors(offsets, term) : task.responses(offsets, term);
    sums.add_products(
        x, is_responses ? task.template square<true>(args.response_db, line, term)
                        : transposed(task.template square<true>(args.response_db, term, line)));
  }
}

} // namespace gs
