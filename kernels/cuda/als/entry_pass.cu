// The scores of ratings, a sampled product of two dense matrices (SDDMM). Warps take equal windows
// of the entries, whatever the rows' lengths are. Eight lanes read each pair of rows.
#include "rows.cuh"

namespace gs {
namespace {

constexpr int LANES = 8, QUAD = 4;
using Quad = Pack<float, QUAD>;

template <bool Aligned>
DEVICE Quad read_quad(const float *row, int column, int columns) {
  Quad quad;
  if constexpr (Aligned)
    quad = *reinterpret_cast<const Quad *>(row + column);
  else
#pragma unroll
    for (int i = 0; i < QUAD; i++) quad.at[i] = column + i < columns ? row[column + i] : 0;
  return quad;
}

// The product of the two rows that each lane names.
template <bool Aligned>
DEVICE float product(const gs_entry_pass &pass, int64_t row, int index) {
  const float *left[LANES], *right[LANES];
  float sums[LANES] = {};
#pragma unroll
  for (int n = 0; n < LANES; n++) {
    left[n] = pass.left + from_lane<LANES>(row, n) * pass.left_stride;
    right[n] = pass.right + from_lane<LANES>(index, n) * pass.right_stride;
  }
#pragma unroll 1
  for (int column = lane() % LANES * QUAD; column < pass.columns; column += LANES * QUAD) {
    Quad gathered[LANES];
#pragma unroll
    for (int n = 0; n < LANES; n++)
      gathered[n] = read_quad<Aligned>(right[n], column, pass.columns);
#pragma unroll
    for (int n = 0; n < LANES; n++) {
      Quad own = read_quad<Aligned>(left[n], column, pass.columns);
#pragma unroll
      for (int i = 0; i < QUAD; i++) sums[n] = fmaf(own.at[i], gathered[n].at[i], sums[n]);
    }
  }
  // Each step halves the sums that a lane holds. The order of the additions is the same for all.
#pragma unroll
  for (int half = LANES / 2; half > 0; half /= 2)
#pragma unroll
    for (int n = 0; n < half; n++) {
      bool is_upper = lane() & half;
      float given = is_upper ? sums[n] : sums[n + half], kept = is_upper ? sums[n + half] : sums[n];
      sums[n] = kept + __shfl_xor_sync(ALL_LANES, given, half);
    }
  return sums[0];
}

// The entry's row is from `row` to `last_row`.
template <bool Aligned>
DEVICE void take_entry(const gs_entry_pass_args &args, int64_t entry, bool inside, int64_t row,
                       int64_t last_row) {
  const gs_entry_pass &pass = args.pass;
  const gsyrk_als &als = pass.als;
  int32_t index = inside ? als.indices[entry] : 0;
  float score = inside && pass.old_scores ? pass.old_scores[entry] : 0;
  while (row < last_row) {
    int64_t middle = (row + last_row + 1) / 2;
    if (als.offsets[middle] <= entry)
      row = middle;
    else
      last_row = middle - 1;
  }
  bool is_good = index >= 0 && index < als.others;
  if (inside && !is_good)
    report_fault(args.findings, GS_BAD_INDEX, row, entry - als.offsets[row], index);
  if (pass.columns > 0 && als.others > 0) score += product<Aligned>(pass, row, is_good ? index : 0);
  if (!inside) return;
  if (pass.scores) pass.scores[entry] = is_good ? score : NAN;
  if (!pass.weights && !pass.rhs) return;
  gs_als_terms terms = {NAN, NAN};
  if (is_good)
    terms = gs_als_terms_of(&als, entry, index, gs_als_has_biases(&als) ? als.biases[row] : 0);
  if (pass.weights) pass.weights[entry] = terms.weight;
  if (pass.rhs) pass.rhs[entry] = gs_als_residual(terms, score);
}

template <bool Aligned>
__global__ void __launch_bounds__(GS_BLOCK_WARPS *GS_WARP, 4)
    entry_pass(const __grid_constant__ gs_entry_pass_args args) {
  const gsyrk_als &als = args.pass.als;
  int64_t warps = gridDim.x * GS_BLOCK_WARPS, own = warp_in_launch();
  for (int64_t row = own * GS_WARP + lane(); row < als.rows; row += warps * GS_WARP)
    EntryRange::of(als.offsets, row, als.entries, args.findings);
  auto row_of = [&](int64_t entry) {
    return last_batch_up_to(als.rows, entry, [&](int64_t row) { return als.offsets[row]; });
  };
  int64_t end = gs_min(als.offsets[als.rows], als.entries);
  int64_t begin = gs_min(gs_max(als.offsets[0], 0), als.entries);
#pragma unroll 1
  for (begin += own * GS_ENTRY_WINDOW; begin < end; begin += warps * GS_ENTRY_WINDOW) {
    int64_t window_end = gs_min(begin + GS_ENTRY_WINDOW, end);
    int64_t first_row = row_of(begin), last_row = row_of(window_end - 1);
#pragma unroll 1
    for (int64_t first = begin; first < window_end; first += GS_WARP)
      take_entry<Aligned>(args, first + lane(), first + lane() < window_end, first_row, last_row);
  }
}

} // namespace
} // namespace gs

const void *gs_entry_pass_kernel(bool aligned) {
  return aligned ? GS_INSTANCE(gs::entry_pass<true>) : GS_INSTANCE(gs::entry_pass<false>);
}
