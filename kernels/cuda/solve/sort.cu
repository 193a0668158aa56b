// A counting sort of the batches, by the system that each takes and by its size. Batches of one
// class get their places in no fixed order, which does not change their results.
#include "columns.cuh"

namespace gs {
namespace {

constexpr int LANES = GS_SORT_LANES, LISTS = GS_WARP / LANES * GS_SORT_WARPS, NO_CLASS = -1;

struct ListSummary {
  int count;   // of its entries, or more than the smaller system takes
  bool is_odd; // an index is bad, or a weight is negative or NaN
};

// By a group of lanes, which stops once the list has too many entries for the smaller system.
template <class Real>
DEVICE ListSummary summarize(const gs_sort_args &args, const List &list) {
  constexpr int IN_FLIGHT = 4;
  const gs_gram_call &call = args.call;
  int count = 0;
  bool is_odd = list.bad;
  for (int64_t first = 0; any_lane(first < list.length && count <= args.most);
       first += IN_FLIGHT * LANES) {
    int64_t position = first + lane() % LANES, stored[IN_FLIGHT];
    Real weights[IN_FLIGHT];
    for (int i = 0; i < IN_FLIGHT; i++)
      weights[i] = list.weight<Real>(call.p, position + i * LANES);
    list.stored_indices(call.p, position, LANES, stored);
    int own = 0;
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++) {
      int64_t entry = list.entry_of(call, position + i * LANES, stored[i]);
      own += entry != PADDING;
      is_odd |= entry == OUT_OF_RANGE || (entry >= 0 && !(weights[i] >= 0));
    }
    count += sum_of_lanes<LANES>(own);
  }
  return {count, group_where<LANES>(is_odd) != 0};
}

template <class Real>
DEVICE int class_of(const gs_sort_args &args, const List &list, ListSummary summary) {
  const gs_gram_call &call = args.call;
  const gsyrk_problem &p = call.p;
  // A list that the smaller system fails joins the end of the full order, where there are no parts.
  bool is_preferred = summary.count <= args.preferred && list.length <= args.part_length;
  bool is_offered = args.retries ? !is_preferred && summary.count <= args.most : is_preferred;
  bool is_odd = summary.is_odd || lacks_divisor<Real>(call, list.batch);
  if (is_offered && !is_odd && (p.base || ridge_with_trace<Real>(call, list.batch) > 0)) {
    int smaller_class = 0;
    while (summary.count > gs_class_entries(smaller_class)) smaller_class++;
    return smaller_class;
  }
  if (args.retries) return NO_CLASS;
  // Each class after the first has lists of half the length.
  int full_class = 0;
  while (full_class < GS_FULL_CLASSES - 1 && list.length <= args.part_length >> full_class)
    full_class++;
  return GS_SMALLER_CLASSES + full_class;
}

template <class Real>
__global__ void __launch_bounds__(GS_SORT_WARPS *GS_WARP)
    classify(const __grid_constant__ gs_sort_args args) {
  __shared__ int counts[GS_CLASSES];
  const gs_gram_call &call = args.call;
  int batch = blockIdx.x * LISTS + threadIdx.x / LANES;
  bool inside = batch < call.p.batches, leads = inside && lane() % LANES == 0;
  bool is_sorted = inside && (!args.retries || args.output.info[batch] != 0);
  if (threadIdx.x < GS_CLASSES) counts[threadIdx.x] = 0;
  __syncthreads();

  List list = is_sorted ? List::of(call, batch) : List{};
  ListSummary summary = summarize<Real>(args, list);
  int own_class = NO_CLASS, rank = 0;
  if (is_sorted && summary.count == 0 && !list.bad) {
    Columns<Real>{call, args.output, batch, static_cast<int>(gs_side(&call.p))}.write_unsolved(
        SolveStatus::EMPTY, lane() % LANES, LANES);
    if (leads) write_info(call, args.output, batch, SolveStatus::EMPTY);
  } else if (is_sorted && leads) {
    own_class = class_of<Real>(args, list, summary);
    if (own_class != NO_CLASS) rank = atomicAdd(&counts[own_class], 1);
  }
  __syncthreads();
  if (threadIdx.x < GS_CLASSES && counts[threadIdx.x])
    counts[threadIdx.x] =
        atomicAdd(&args.orders.counts->of_class[threadIdx.x], counts[threadIdx.x]);
  __syncthreads();
  if (leads)
    args.orders.ranks[batch] =
        own_class == NO_CLASS ? -1 : own_class + GS_CLASSES * (counts[own_class] + rank);
}

__global__ void __launch_bounds__(GS_BLOCK_WARPS *GS_WARP)
    place(const __grid_constant__ gs_sort_args args) {
  const gs_orders &orders = args.orders;
  auto batches_in = [&](int first_class, int end_class) {
    int sum = 0;
    for (int n = first_class; n < end_class; n++) sum += orders.counts->of_class[n];
    return sum;
  };
  int batch = blockIdx.x * blockDim.x + threadIdx.x;
  if (batch == 0) {
    orders.counts->smaller = batches_in(0, GS_SMALLER_CLASSES);
    orders.counts->full = batches_in(GS_SMALLER_CLASSES, GS_CLASSES);
  }
  if (batch >= args.call.p.batches || orders.ranks[batch] < 0) return;
  int own_class = orders.ranks[batch] % GS_CLASSES, rank = orders.ranks[batch] / GS_CLASSES;
  if (own_class < GS_SMALLER_CLASSES)
    orders.smaller[batches_in(0, own_class) + rank] = batch;
  else
    orders.full[orders.places[batch] = batches_in(GS_SMALLER_CLASSES, own_class) + rank] = batch;
}

} // namespace
} // namespace gs

const void *gs_classify_kernel(gsyrk_type real) { return GS_KERNEL_FOR_REAL(real, gs::classify); }
const void *gs_place_kernel(void) { return GS_INSTANCE(gs::place); }
