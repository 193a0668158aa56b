// The parts of the backward pass that need a whole list's weights.
#include "kernels.h"
#include "kernels/cuda/gram/lists.cuh"

namespace gs {
namespace {

// The sum of term(position) over the entries that select a vector, and their count.
template <class Term>
DEVICE double sum_over(const gs_gram_call &call, const List &list, int64_t &count, Term term) {
  double total = 0, rest = 0;
  count = 0;
#pragma unroll 4
  for (int64_t position = lane(); position < list.length; position += GS_WARP) {
    double value = term(position);
    bool present = list.entry(call, position) >= 0;
    count += present;
    add_compensated(total, rest += present ? value : 0);
  }
  count = sum_of_lanes(count);
  return sum_of_lanes(total) + sum_of_lanes(rest);
}

DEVICE bool has_positive_trace(const gs_gram_call &call, int64_t batch) {
  int64_t shares = gs_ceil_div(call.p.dim, GS_WARP_TILE);
  double trace = 0;
  for (int64_t share = 0; share < shares; share++) trace += call.traces[batch * shares + share];
  return trace > 0;
}

template <class Real>
__global__ void __launch_bounds__(GS_BLOCK_WARPS *GS_WARP)
    list_factors(const __grid_constant__ gs_backward_lists args) {
  const gsyrk_problem &p = args.call.p;
  int64_t batch = int64_t{blockIdx.x} * GS_BLOCK_WARPS + warp(), count;
  if (batch >= p.batches) return;
  const auto &given = args.backward.given;
  bool skipped = given.skip && given.skip[batch];
  List list = List::of(args.call, batch);
  // Only a divisor or a mean needs the weights.
  if (skipped || !(p.divisor || p.centering == GSYRK_CENTER_MEAN)) list.length = 0;
  double weight =
      sum_over(args.call, list, count, [&](int64_t at) { return list.weight<Real>(p, at); });
  double divisor = gs_any_divisor(&p, count, weight);
  bool lacks_mean = p.centering == GSYRK_CENTER_MEAN && weight == 0 && count > 0;
  bool lacks_matrix = skipped || list.bad || divisor <= 0 || lacks_mean;

  Real t = 0;
  if (given.t && !lacks_matrix && has_positive_trace(args.call, batch))
    t = static_cast<const Real *>(given.t)[batch];
  if (lane() == 0) {
    args.factors[batch] = {lacks_matrix ? 0 : 1 / divisor, weight == 0 ? 0 : 1 / weight, 2 * t};
    if (args.backward.wanted.trace) static_cast<Real *>(args.backward.wanted.trace)[batch] = t;
  }
  for (int64_t at = batch * p.dim + lane(); args.mean && at < (batch + 1) * p.dim; at += GS_WARP)
    static_cast<Real *>(args.mean)[at] = given.mean ? static_cast<const Real *>(given.mean)[at] : 0;
}

// G and b depend on w and d only through w / d, so d's gradient is -sum(w dw) / d.
template <class Real>
__global__ void __launch_bounds__(GS_BLOCK_WARPS *GS_WARP)
    divisor_gradient(const __grid_constant__ gs_backward_lists args) {
  const gsyrk_problem &p = args.call.p;
  int64_t batch = int64_t{blockIdx.x} * GS_BLOCK_WARPS + warp(), count;
  if (batch >= p.batches || args.factors[batch].scale == 0) return;
  List list = List::of(args.call, batch);
  Real *dw = static_cast<Real *>(args.backward.wanted.weights) + list.begin;
  double sum = sum_over(args.call, list, count,
                        [&](int64_t at) { return double{list.weight<Real>(p, at)} * dw[at]; });
  for (int64_t position = lane(); position < list.length; position += GS_WARP)
    if (list.entry(args.call, position) >= 0) dw[position] -= sum * args.factors[batch].scale;
}

} // namespace
} // namespace gs

const void *gs_list_factors_kernel(gsyrk_type real) {
  return GS_KERNEL_FOR_REAL(real, gs::list_factors);
}

const void *gs_divisor_gradient_kernel(gsyrk_type real) {
  return GS_KERNEL_FOR_REAL(real, gs::divisor_gradient);
}
