// What follows from a list's indices and weights alone: its count, and a divisor that is a sum.
#include "lists.cuh"

namespace gs {
namespace {

template <class Real>
__global__ void __launch_bounds__(GS_BLOCK_WARPS *GS_WARP)
    list_totals(const __grid_constant__ gs_list_totals_args args) {
  const gs_gram_call &call = args.call;
  const gsyrk_problem &p = call.p;
  int64_t batch = int64_t{blockIdx.x} * GS_BLOCK_WARPS + warp(), count = 0;
  if (batch >= p.batches) return;
  List list = List::of(call, batch);
  double total = 0, rest = 0;
#pragma unroll 4
  for (int64_t position = lane(); position < list.length; position += GS_WARP) {
    Real weight = list.weight<Real>(p, position);
    bool present = list.entry(call, position) != PADDING;
    count += present;
    add_compensated(total, rest += present ? weight : 0);
  }
  count = sum_of_lanes(count);
  double divisor = gs_any_divisor(&p, count, sum_of_lanes(total) + sum_of_lanes(rest));
  if (lane() != 0) return;
  if (args.counts) args.counts[batch] = count;
  if (!call.scales) return;
  // A weight that is NaN makes G so by itself, and is reported as such.
  static_cast<Real *>(call.scales)[batch] = divisor <= 0 ? NAN : divisor > 0 ? 1 / divisor : 1;
  if (divisor <= 0) add_to_counter(&call.findings->undefined_means, 1);
}

} // namespace
} // namespace gs

const void *gs_list_totals_kernel(gsyrk_type real) {
  return GS_KERNEL_FOR_REAL(real, gs::list_totals);
}
