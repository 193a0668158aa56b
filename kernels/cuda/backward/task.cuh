// A task of the backward kernel, and the two operands of its product: the vectors and H.
#pragma once

#include "kernels/cuda/gram/center.cuh"
#include "quads.cuh"

namespace gs {

// The row of the source that the lane's entry selects.
struct Entry {
  int64_t row;
  bool selects; // if not, `row` is that of another entry of the task, and its results are dropped

  // Where the rows of the lane's four lines begin in a table.
  DEVICE void offsets_in(const gs_table &table, int64_t (&offsets)[GS_QUAD]) const {
    for_quad([&](int i) { offsets[i] = from_lane(row * table.row_stride, lane_line() + i); });
  }
};

// Up to GS_WARP_TILE entries of one list. Every warp of the thread block finds them for itself.
template <class Real>
struct BackwardTask {
  const gs_backward_args &args;
  List list;
  int64_t first; // position in the list

  // Ragged list l has the tasks from offsets[l] / GS_WARP_TILE + l on, which are enough for it.
  // So no prefix sum is needed, and a long list spreads over the whole GPU.
  static DEVICE int64_t first_task_of(const gsyrk_problem &p, int64_t batch) {
    return gs_max(gs_min(p.offsets[batch], p.entries), 0) / GS_WARP_TILE + batch;
  }

  static DEVICE int64_t count(const gsyrk_problem &p) {
    return p.offsets ? first_task_of(p, p.batches) - first_task_of(p, 0) : gs_backward_tasks(&p);
  }

  static DEVICE BackwardTask of(const gs_backward_args &args, int64_t number) {
    const gsyrk_problem &p = args.call.p;
    int64_t batch, start;
    if (p.offsets) {
      number += first_task_of(p, 0);
      batch = last_batch_up_to(p.batches, number, [&](int64_t l) { return first_task_of(p, l); });
      start = first_task_of(p, batch);
    } else {
      int64_t each = gs_ceil_div(p.length, GS_WARP_TILE);
      batch = number / each;
      start = batch * each;
    }
    return {args, List::of(args.call, batch), (number - start) * GS_WARP_TILE};
  }

  // The row of the source that an entry selects, or -1.
  DEVICE int64_t row_at(int64_t position) const {
    const gsyrk_problem &p = args.call.p;
    int64_t stored = list.stored_index(p, position);
    uint64_t row = static_cast<uint64_t>(stored) - p.index_base;
    return stored != p.pad && row < static_cast<uint64_t>(p.vectors) ? int64_t(row) : -1;
  }

  // A quad from each of the vectors at these offsets, less the centre, and 0 past their end.
  DEVICE Quads<Real> vectors(const int64_t (&offsets)[GS_QUAD], int column) const {
    Quads<Real> x = load_any<Real>(args.source, offsets, column);
    if (args.call.p.centering)
      for_quad([&](int j) {
        auto center = Center<Real>::stored(args.call, list.batch, column + j);
        for_quad([&](int i) { x.at[i][j] = center.removed_from(x.at[i][j]); });
      });
    clear_past_end(x, args.source, column);
    return x;
  }

  DEVICE Quads<Real> responses(const int64_t (&offsets)[GS_QUAD], int column) const {
    Quads<Real> y = load_real<Real>(args.response, offsets, column);
    clear_past_end(y, args.response, column);
    return y;
  }

  // A square of the batch's matrix in a table. Rows past the last repeat that, as columns do.
  template <bool IsReal = false>
  DEVICE Quads<Real> square(const gs_table &table, int row, int column) const {
    int64_t offsets[GS_QUAD], start = list.batch * table.batch_stride;
    for_quad([&](int i) { offsets[i] = start + min(row + i, table.rows - 1) * table.row_stride; });
    return IsReal ? load_real<Real>(table, offsets, column)
                  : load_any<Real>(table, offsets, column);
  }

  DEVICE Quads<Real, 1> quad(const gs_table &table, int row, int column) const {
    return load_real<Real, 1>(table, {list.batch * table.batch_stride + row * table.row_stride},
                              column);
  }

  DEVICE bool has_matrix() const { return args.gram.values || args.left.values; }

  // H without dt, for the four lines and the four terms from these on.
  DEVICE Quads<Real> matrix(int line, int term) const {
    if (args.left.values) return low_rank_matrix(line, term);
    if (args.call.p.packed) return packed_matrix(line, term);
    Quads<Real> h = square(args.gram, line, term), mirrored = square(args.gram, term, line);
    for_square([&](int i, int j) { h.at[i][j] += mirrored.at[j][i]; });
    return h;
  }

private:
  DEVICE Quads<Real> low_rank_matrix(int line, int term) const {
    Quads<Real> h = {};
#pragma unroll 1
    for (int k = 0; k < args.left.rows; k++) {
      auto left_lines = quad(args.left, k, line), right_terms = quad(args.right, k, term);
      auto right_lines = quad(args.right, k, line), left_terms = quad(args.left, k, term);
      for_square([&](int i, int j) {
        h.at[i][j] -= left_lines.at[0][i] * right_terms.at[0][j];
        h.at[i][j] -= right_lines.at[0][i] * left_terms.at[0][j];
      });
    }
    return h;
  }

  DEVICE Quads<Real> packed_matrix(int line, int term) const {
    const gs_table &dg = args.gram;
    Quads<Real> h;
    with_values<Real>(dg.values, dg.type, [&](auto *values) {
      values += list.batch * dg.batch_stride;
      for_square([&](int i, int j) {
        uint32_t a = min(line + i, dg.rows - 1), b = min(term + j, dg.rows - 1), row = max(a, b);
        Real value = convert<Real>(values[(row * (row + 1) / 2 + min(a, b)) * dg.column_stride]);
        h.at[i][j] = a == b ? 2 * value : value;
      });
    });
    return h;
  }
};

} // namespace gs
