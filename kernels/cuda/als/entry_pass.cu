// The scores of ratings, a sampled product of two dense matrices (SDDMM). Warps take equal windows
// of the entries, whatever the rows' lengths are.
#include "row_product.cuh"

namespace gs {
namespace {

// The entry's row, which is from `row` to `last_row`.
DEVICE int64_t find_row(const gsyrk_als &als, int64_t entry, int64_t row, int64_t last_row) {
  while (row < last_row) {
    int64_t middle = (row + last_row + 1) / 2;
    if (als.offsets[middle] <= entry)
      row = middle;
    else
      last_row = middle - 1;
  }
  return row;
}

template <gs_entry_products Products>
DEVICE void take_entry(const gs_entry_pass_args &args, int64_t entry, bool inside,
                       int64_t first_row, int64_t last_row) {
  const gs_entry_pass &pass = args.pass;
  const gsyrk_als &als = pass.als;
  int32_t index = inside ? als.indices[entry] : 0;
  float score = inside && pass.old_scores ? pass.old_scores[entry] : 0;
  bool is_good = index >= 0 && index < als.others;
  bool needs_row = Products != GS_NO_PRODUCTS || gs_als_has_biases(&als) || !is_good;
  int64_t row = needs_row ? find_row(als, entry, first_row, last_row) : 0;
  if (inside && !is_good)
    report_fault(args.findings, GS_BAD_INDEX, row, entry - als.offsets[row], index);
  if constexpr (Products != GS_NO_PRODUCTS)
    score += row_product<Products == GS_ALIGNED_PRODUCTS>(
        pass.columns,
        [&](int n) { return pass.left + from_lane<PRODUCT_LANES>(row, n) * pass.left_stride; },
        [&](int n) {
          return pass.right + from_lane<PRODUCT_LANES>(is_good ? index : 0, n) * pass.right_stride;
        });
  if (!inside) return;
  if (pass.scores) pass.scores[entry] = is_good ? score : NAN;
  if (!pass.weights && !pass.rhs) return;
  gs_als_terms terms = {NAN, NAN};
  if (is_good)
    terms = gs_als_terms_of(&als, entry, index, gs_als_has_biases(&als) ? als.biases[row] : 0);
  if (pass.weights) pass.weights[entry] = terms.weight;
  if (pass.rhs) pass.rhs[entry] = gs_als_residual(terms, score);
}

template <gs_entry_products Products>
__global__ void __launch_bounds__(GS_BLOCK_WARPS *GS_WARP, Products == GS_NO_PRODUCTS ? 10 : 4)
    entry_pass(const __grid_constant__ gs_entry_pass_args args) {
  const gsyrk_als &als = args.pass.als;
  int64_t warps = gridDim.x * GS_BLOCK_WARPS, own = warp_in_launch();
  for (int64_t row = own * GS_WARP + lane(); row < als.rows; row += warps * GS_WARP)
    EntryRange::of(als.offsets, row, als.entries, args.findings);
  // A window's rows are searched for once, if every entry needs its own.
  bool searches = Products != GS_NO_PRODUCTS || gs_als_has_biases(&als);
  auto row_of = [&](int64_t entry) {
    return last_batch_up_to(als.rows, entry, [&](int64_t row) { return als.offsets[row]; });
  };
  int64_t end = gs_min(als.offsets[als.rows], als.entries);
  int64_t begin = gs_min(gs_max(als.offsets[0], 0), als.entries);
#pragma unroll 1
  for (begin += own * GS_ENTRY_WINDOW; begin < end; begin += warps * GS_ENTRY_WINDOW) {
    int64_t window_end = gs_min(begin + GS_ENTRY_WINDOW, end);
    int64_t first_row = searches ? row_of(begin) : 0,
            last_row = searches ? row_of(window_end - 1) : als.rows - 1;
#pragma unroll 1
    for (int64_t first = begin; first < window_end; first += GS_WARP)
      take_entry<Products>(args, first + lane(), first + lane() < window_end, first_row, last_row);
  }
}

} // namespace
} // namespace gs

const void *gs_entry_pass_kernel(gs_entry_products products) {
  const void *kernels[] = {GS_INSTANCE(gs::entry_pass<GS_NO_PRODUCTS>),
                           GS_INSTANCE(gs::entry_pass<GS_UNALIGNED_PRODUCTS>),
                           GS_INSTANCE(gs::entry_pass<GS_ALIGNED_PRODUCTS>)};
  return kernels[products];
}
