// Decomposes each batch's G, and writes what the results ask for.
#include "bisection.cuh"
#include "extreme_vector.cuh"
#include "kernels/cuda/gram/no_matrix.cuh"
#include "load.cuh"
#include "power.cuh"
#include "qr.cuh"

namespace gs {
namespace {

constexpr int LEAST_SIDE_TO_BISECT = 16; // where that becomes the faster on an H100

// Fills order(). Equal values keep the order of their rows. Returns the largest magnitude.
template <class Group>
DEVICE typename Group::Real sort_values(const Group &group) {
  const auto *t = group.tridiagonal();
  typename Group::Real norm = 0;
  for (int row = group.rank; row < group.side; row += group.size) {
    auto own = t[row].first;
    int before = 0;
#pragma unroll 4
    for (int n = 0; n < group.side; n++) before += n < row ? t[n].first <= own : t[n].first < own;
    group.order()[before] = row;
    norm = fmax(norm, fabs(own));
  }
  return group.largest(norm);
}

// A thread for each vector. The largest component is chosen after rounding, so that the written
// values obey the rule for signs.
template <class Group, class Out>
DEVICE void write_vectors(const Group &group, const gs_eigh_args &args, Out *to) {
  using Real = typename Group::Real;
  auto rounded = [&](Real x) { return Rounded<Out>::of(x, x, args.call.p.out_type).at(0); };
  int count = args.results.vector_count;
#pragma unroll 1
  for (int k = group.rank; k < count; k += group.size) {
    const Real *vector = &group.at(0, group.order()[args.results.first_vector + k]);
    Out largest = 0;
    int line = 0;
    Real sign = 1;
#pragma unroll 4
    for (int row = 0; row < group.side; row++) {
      Out magnitude = rounded(fabs(vector[row]));
      if (magnitude > largest || (magnitude == largest && group.lines()[row] < line))
        largest = magnitude, line = group.lines()[row], sign = copysign(Real(1), vector[row]);
    }
#pragma unroll 4
    for (int row = 0; row < group.side; row++)
      to[group.lines()[row] * count + k] = rounded(fma(sign, vector[row], Real(0)));
  }
}

// Writes the power unless `is_wanted` is false, and returns whether G has it. `present` is the
// count of rows that are not the inner form's padding.
template <class Group, class Real>
DEVICE bool write_power(const Group &group, const gs_eigh_args &args, const List &list, int present,
                        Real unit, Real norm, bool is_wanted) {
  const gs_gram_call &call = args.call;
  // Past side + 1 entries, an outer-form G is not singular by count, so the counting stops.
  int count = 0;
  for (int64_t at = group.rank;
       at < list.length && (call.p.form == GSYRK_INNER || count < group.side + 2); at += group.size)
    count += list.entry(call, at) >= 0;
  count = group.sum(count);
  Power<Group> power{group, call, args.results, list.batch, count ? present : 0};
  bool exists = power.raise_values(unit, norm);
  if (args.results.exponent < 0 && count)
    exists &= !gs_singular_by_count(&call.p, count, ridge_of<Real>(call.p, list.batch, 1));
  power.write(is_wanted && exists);
  return exists;
}

// Whether a batch has a bad index, or weights that give it no mean or no divisor. Only a group that
// `asks` reads its list.
template <class Group>
DEVICE bool lacks_matrix(const Group &group, const gs_gram_call &call, const List &list,
                         bool asks) {
  using Real = typename Group::Real;
  if (!group.any_group(asks)) return false;
  double total = 0, rest = 0;
  bool bad = list.bad, has_entry = false;
#pragma unroll 1
  for (int64_t at = group.rank; asks && at < list.length; at += group.size) {
    int64_t entry = list.entry(call, at);
    bad |= entry == OUT_OF_RANGE, has_entry |= entry >= 0;
    if (entry >= 0) add_compensated(total, rest += list.weight<Real>(call.p, at));
  }
  bool has_weight = group.sum(total) != 0, is_empty = !group.any(has_entry);
  bool lacks_mean = call.p.centering == GSYRK_CENTER_MEAN && !is_empty && !has_weight;
  return group.any(bad) || lacks_mean || lacks_divisor<Real>(call, list.batch);
}

// Makes the results NaN that `info` says are missing.
template <class Group>
DEVICE void write_missing(const Group &group, const gs_eigh_args &args, int64_t batch, int info) {
  const gsyrk_eigh_results &results = args.results;
  auto fill = [&](void *array, int64_t rows) {
    fill_batch<typename Group::Real>(args.call, array, batch, rows * group.side, NAN, group.rank,
                                     group.size);
  };
  fill(results.power, gs_power_rows(&args.call.p, &results));
  if (info != GSYRK_NO_EIGENVALUES) return;
  fill(results.values, 1);
  fill(results.vectors, results.vector_count);
  fill(results.solution, args.call.p.responses);
}

// Adds the flag that the solve has left in info. A batch that the solve has flagged is counted
// already. One thread calls it.
DEVICE void write_info(const gs_eigh_args &args, int64_t batch, int info, bool is_nonfinite) {
  int32_t &written = args.results.info[batch];
  bool lacks_solution = args.results.solution && written;
  written = lacks_solution && info != GSYRK_NO_EIGENVALUES ? info + GSYRK_NO_SOLUTION : info;
  if (!info || lacks_solution) return;
  add_to_counter(&args.call.findings->failed_solves, 1);
  if (is_nonfinite) add_to_counter(&args.call.findings->nonfinite_solves, 1);
}

template <class Real, gs_eigh_instance Instance>
__global__ void __launch_bounds__(Instance == GS_EIGH_BY_LANES ? GS_WARP
                                                               : GS_EIGH_MOST_WARPS * GS_WARP,
                                  Instance == GS_EIGH_BY_LANES ? 12 : 1)
    eigh(const __grid_constant__ gs_eigh_args args) {
  extern __shared__ uint4 shared[];
  const gs_gram_call &call = args.call;
  const gsyrk_eigh_results &results = args.results;
  Group<Real, Instance> group(args, reinterpret_cast<Real *>(shared));
  int side = group.side;
  int64_t batch = int64_t{blockIdx.x} * (blockDim.x / group.size) + group.number;
  // Groups past the end repeat the last batch, since the warp's shuffles need them.
  bool writes = batch < call.p.batches;
  List list = List::of(call, gs_min(batch, call.p.batches - 1));

  int present = order_lines(group, call, list);
  Real unit = load_scaled(group, static_cast<const Real *>(call.gram) + list.batch * side * side);
  tridiagonalize(group);
  bool is_extreme = results.vector_count == 1 && !results.power &&
                    (results.first_vector == 0 || results.first_vector == side - 1);
  bool rotates = (results.vectors || results.power) && !is_extreme;
  ExtremeVector<decltype(group)> extreme{group, present};
  if (rotates) form_q(group);
  if (is_extreme) extreme.keep_tridiagonal();
  group.sync();
  bool bisects = !rotates && side >= LEAST_SIDE_TO_BISECT;
  if (bisects) bisect(group);
  bool converged = bisects || QrIteration(group).run(rotates);
  Real norm = sort_values(group);
  if (is_extreme) {
    int row = group.order()[results.first_vector];
    extreme.find(results.first_vector == 0, group.tridiagonal()[row].first, norm, row);
  }

  bool is_finite = isfinite(norm * unit), is_good = is_finite && converged;
  int info = is_good ? 0 : GSYRK_NO_EIGENVALUES;
  if (results.power && !write_power(group, args, list, present, unit, norm, writes && is_good) &&
      is_good)
    info = GSYRK_NO_POWER;
  // With no rows, gram has not read the list.
  bool no_matrix = lacks_matrix(group, call, list, !is_finite || side == 0);
  if (!writes) return;
  if (group.rank == 0) write_info(args, batch, info, !is_finite && !no_matrix);
  if (info) write_missing(group, args, batch, info);
  if (!is_good) return;
  with_output<Real>(results.values, call.p.out_type, [&]<class Out>(Out *values) {
    for (int k = group.rank; k < side; k += group.size)
      write_value(call, values + batch * side + k,
                  group.tridiagonal()[group.order()[k]].first * unit);
    write_vectors(group, args,
                  static_cast<Out *>(results.vectors) + batch * side * results.vector_count);
  });
}

template <class Real>
const void *kernel_for(gs_eigh_instance instance) {
  const void *kernels[] = {
      GS_INSTANCE(eigh<Real, GS_EIGH_BY_LANES>), GS_INSTANCE(eigh<Real, GS_EIGH_BY_BLOCK>),
      GS_INSTANCE(eigh<Real, GS_EIGH_PARTLY_GLOBAL>), GS_INSTANCE(eigh<Real, GS_EIGH_IN_GLOBAL>)};
  return kernels[instance];
}

} // namespace
} // namespace gs

const void *gs_eigh_kernel(gsyrk_type real, gs_eigh_instance instance) {
  return real == GSYRK_F64 ? gs::kernel_for<double>(instance) : gs::kernel_for<float>(instance);
}
