// Sums over a whole list that a product needs beforehand: the mean and the trace. They are taken in
// f64, with a lane for each dimension, in a fixed order.
#include "center.cuh"
#include "finish.cuh"
#include "list_task.cuh"

namespace gs {
namespace {

struct ColumnSum {
  double terms;  // of the lane's dimension
  double weight; // these are the same in every lane
  double count;
  bool bad;
};

template <class Real, int Warps>
struct Column {
  using Task = ListTask<Warps>;

  const gs_gram_call &call;
  List list;
  int64_t dim;

  DEVICE double value(int64_t entry) const {
    double x = 0;
    if (entry >= 0 && dim < call.p.dim)
      with_source<Real>(call.p, [&](auto *source) { x = widen(source[entry + dim]); });
    return x;
  }

  // The value of the heaviest entry; without weights, of an early one. By the whole task.
  DEVICE double anchor() const {
    int64_t heaviest = PADDING;
    Real most = 0;
    for (int64_t position = Task::thread(); position < list.length; position += Warps * GS_WARP) {
      int64_t entry = list.entry(call, position);
      Real weight = entry >= 0 ? fabs(list.weight<Real>(call.p, position)) : 0;
      if (weight > most) most = weight, heaviest = entry;
      if (entry >= 0 && !call.p.weights) break;
    }
    if constexpr (Warps > 1) {
      __shared__ Real warp_weights[Warps];
      __shared__ int64_t warp_entries[Warps];
      int own = warp();
      if (lane() == heaviest_lane(most)) warp_weights[own] = most, warp_entries[own] = heaviest;
      __syncthreads();
      most = warp_weights[lane() % Warps], heaviest = warp_entries[lane() % Warps];
    }
    return value(from_lane(heaviest, heaviest_lane(most)));
  }

  // sum(factor * term(x)) over the list, by the whole task.
  template <class Term>
  DEVICE ColumnSum sum(const void *factors, Real otherwise, Term term) const {
    double total = 0, rest = 0, weight = 0, weight_rest = 0;
    LaneCount counted = list.empty_count();
    for (int64_t first = Task::first_chunk(); first < list.length; first += Warps * GS_WARP) {
      int64_t entry = list.entry(call, first + lane());
      double factor = entry >= 0 ? list.factor(factors, first + lane(), otherwise) : 0;
      counted.note(entry);
      add_compensated(weight, weight_rest += factor);
      with_source<Real>(call.p,
                        [&](auto *source) { rest += sum_chunk(source, entry, factor, term); });
      add_compensated(total, rest);
    }
    return {Task::sum_of_warps(total), Task::sum_of_warps(sum_of_lanes(weight)),
            Task::sum_of_warps(static_cast<double>(counted.of_lanes(true).count)),
            Task::any(counted.bad())};
  }

private:
  template <class Source, class Term>
  DEVICE double sum_chunk(const Source *source, int64_t entry, double factor, Term term) const {
    constexpr int IN_FLIGHT = 16;
    uint32_t present = lanes_where(entry >= 0);
    double sum = 0;
#pragma unroll 1
    for (int first = 0; first < GS_WARP - __clz(present); first += IN_FLIGHT) {
      Source x[IN_FLIGHT];
      load_column(x, source + dim, dim < call.p.dim, entry, first);
#pragma unroll
      for (int n = 0; n < IN_FLIGHT; n++) {
        double f = from_lane(factor, first + n);
        sum += f * (has_bit(present, first + n) ? term(widen(x[n])) : 0);
      }
    }
    return sum;
  }
};

// Sums in f64 have digits to spare for f32, so that needs only one pass.
template <class Real, int Warps>
DEVICE Center<Real> take_mean(const Column<Real, Warps> &column, bool is_result, ColumnSum &sum) {
  const gsyrk_problem &p = column.call.p;
  int passes = sizeof(Real) == 4 ? 1 : is_result ? 2 : passes_for_mean(p);
  Center<double> mean{column.anchor()};
#pragma unroll 1
  for (int pass = 0; pass < passes; pass++) {
    double anchor = mean.high + mean.low;
    sum = column.sum(p.weights, 1, [&](double x) { return x - anchor; });
    mean = Center<double>::mean(anchor, sum.terms, sum.weight);
  }
  return Center<Real>::split(mean.high, mean.low);
}

template <class Real, int Warps>
__global__ void __launch_bounds__(GS_LIST_WARPS *GS_WARP, 2)
    statistics(const __grid_constant__ gs_statistics_args args) {
  gs_gram_call const &call = args.call;
  const gsyrk_problem &p = call.p;
  ListTask<Warps> task(p.dim);
  uint32_t batch = task.place;
  if (batch >= p.batches) return;
  Column<Real, Warps> column{call, List::of(call, batch), task.first_dim + lane()};
  bool mean_is_used = column.list.length >= args.shortest;
  if (!task.takes(column.list) || (!mean_is_used && !call.traces && !call.rhs)) return;
  bool inside = column.dim < p.dim, writes = inside && task.thread() < GS_WARP;

  ColumnSum sum = {};
  Center<Real> center = p.centering == GSYRK_CENTER_MEAN
                            ? take_mean(column, args.mean, sum)
                            : Center<Real>::stored(call, batch, column.dim);
  if (args.mean && writes)
    with_output<Real>(args.mean, p.out_type, [&](auto *mean) {
      Real value = sum.bad ? NAN : sum.count ? center.high + center.low : 0;
      write_value(call, mean + batch * p.dim + column.dim, value);
    });
  if (call.means && writes) {
    Real *mean = static_cast<Real *>(call.means) + 2 * p.dim * batch + column.dim;
    mean[0] = center.high, mean[p.dim] = center.low;
    if (mean_is_used && sum.weight == 0 && sum.count > 0 && column.dim == 0)
      report_undefined_mean(call);
  }
  auto centered = [&](double x) { return (x - center.high) - center.low; };

  if (call.traces) {
    sum = column.sum(p.weights, 1, [&](double x) { return centered(x) * centered(x); });
    double scale = scale_of<Real>(call, batch, {static_cast<int64_t>(sum.count), false});
    double diagonal = inside ? sum.terms * scale : 0;
    if (p.base && inside) diagonal += base_at<Real>(p, column.dim, column.dim);
    diagonal = sum_of_lanes(diagonal);
    if (task.thread() == 0) call.traces[task.number] = diagonal;
  }
  if (call.rhs) {
    sum = column.sum(p.rhs, p.rhs_value, centered);
    if (writes) write_rhs<Real>(call, batch, column.dim, sum.bad ? NAN : sum.terms);
  }
}

} // namespace
} // namespace gs

gs_list_kernels gs_statistics_kernels(gsyrk_type real) {
  return real == GSYRK_F64 ? GS_LIST_KERNELS(double, gs::statistics)
                           : GS_LIST_KERNELS(float, gs::statistics);
}
