// What ALS needs of each row as a whole. A warp takes a row, and the whole thread block then takes
// the long ones among its rows.
#include "rows.cuh"

namespace gs {
namespace {

constexpr int LONGEST_FOR_A_WARP = 2048;

// The warp's share of the sum that the pass asks for, of every `stride`th entry from `first` on.
DEVICE double sum_entries(const gs_row_pass &pass, int64_t row, EntryRange list, int first,
                          int stride) {
  const gsyrk_als &als = pass.als;
  float bias = pass.fit && gs_als_has_biases(&als) ? als.biases[row] : 0;
  double sum = 0;
#pragma unroll 4
  for (int64_t entry = list.begin + first; entry < list.end; entry += stride) {
    int32_t index = als.indices[entry];
    float score = pass.scores[entry];
    gs_als_terms terms = {NAN, NAN};
    if (index >= 0 && index < als.others) terms = gs_als_terms_of(&als, entry, index, bias);
    sum += pass.fit ? gs_als_fit(&als, terms, score) : gs_als_residual(terms, score);
  }
  return sum_of_lanes(sum);
}

DEVICE void write_sum(const gs_row_pass &pass, int64_t row, EntryRange list, double sum) {
  if (pass.fit)
    pass.fit[row] = sum;
  else
    pass.biases[row] = gs_als_best_bias(&pass.als, list.count(), sum);
}

// All that does not need the row's entries. By one warp.
DEVICE void take_factors(const gs_row_pass &pass, int64_t row, int64_t count) {
  const gsyrk_als &als = pass.als;
  float *factors = als.factors + row * als.stride;
  if (pass.ridges && lane() == 0) pass.ridges[row] = gs_als_ridge(&als, count);
  if (pass.clear_empty && count == 0)
    for (int column = lane(); column < als.dim; column += GS_WARP) factors[column] = 0;
  if (!pass.penalty) return;
  double squares = 0;
  for (int column = lane(); column < als.dim; column += GS_WARP)
    squares += double{factors[column]} * factors[column];
  squares = sum_of_lanes(squares);
  if (lane() == 0)
    pass.penalty[row] =
        gs_als_penalty(&als, count, squares, gs_als_has_biases(&als) ? als.biases[row] : 0);
}

__global__ void __launch_bounds__(GS_ROW_PASS_WARPS *GS_WARP)
    row_pass(const __grid_constant__ gs_row_pass_args args) {
  __shared__ EntryRange lists[GS_ROW_PASS_WARPS];
  __shared__ double sums[GS_ROW_PASS_WARPS];
  const gs_row_pass &pass = args.pass;
  int own = warp();
  int64_t first_row = int64_t{blockIdx.x} * GS_ROW_PASS_WARPS, row = first_row + own;
  bool inside = row < pass.als.rows;
  EntryRange list = inside ? EntryRange::of(pass.als.offsets, row, pass.als.entries, args.findings)
                           : EntryRange{};
  if (inside) take_factors(pass, row, list.count());
  if (!pass.fit && !pass.biases) return;
  if (inside && list.count() <= LONGEST_FOR_A_WARP) {
    double sum = sum_entries(pass, row, list, lane(), GS_WARP);
    if (lane() == 0) write_sum(pass, row, list, sum);
  }
  if (lane() == 0) lists[own] = list;
  __syncthreads();
#pragma unroll 1
  for (int n = 0; n < GS_ROW_PASS_WARPS; n++) {
    if (lists[n].count() <= LONGEST_FOR_A_WARP) continue;
    double sum = sum_entries(pass, first_row + n, lists[n], threadIdx.x, blockDim.x);
    if (lane() == 0) sums[own] = sum;
    __syncthreads();
    sum = sum_of_lanes<GS_ROW_PASS_WARPS>(sums[lane() % GS_ROW_PASS_WARPS]);
    if (threadIdx.x == 0) write_sum(pass, first_row + n, lists[n], sum);
    __syncthreads();
  }
}

} // namespace
} // namespace gs

const void *gs_row_pass_kernel(void) { return GS_INSTANCE(gs::row_pass); }
