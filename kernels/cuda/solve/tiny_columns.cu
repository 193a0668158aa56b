// Solves tiny systems with responses, or with their logdet or inverse. Each lane of a system has
// whole columns of its own. It gets each vector and each column of L anyway, to update its rows of
// G.
#include "columns.cuh"
#include "tiny_system.cuh"

namespace gs {
namespace {

template <class Real, int Side, int Lanes>
struct LaneColumns {
  using System = TinySystem<Real, Side, Lanes>;
  static constexpr int OWN = Lanes < GS_RESPONSE_GROUP ? GS_RESPONSE_GROUP / Lanes : 1;
  static constexpr int WIDTH = OWN * Lanes, IN_FLIGHT = System::IN_FLIGHT;
  // A group's columns on their way in and out, by G's lines, padded against bank conflicts.
  using Staged = Real[WIDTH][Side + 1];

  Real x[OWN][Side] = {}; // by the system's rows
  Real y[IN_FLIGHT][OWN], weights[IN_FLIGHT];

  static DEVICE int column(int n) { return n * Lanes + System::own(); }

  // These three sum the responses along with G. Each of IN_FLIGHT lanes passes `load` the index of
  // one entry's vector, or -1 for padding.
  DEVICE void load(const gsyrk_problem &p, int64_t vector, Real weight) {
    int64_t start = vector >= 0 && p.response ? vector * p.responses : -1;
#pragma unroll
    for (int e = 0; e < IN_FLIGHT; e++) {
      int64_t own = from_lane<IN_FLIGHT>(start, e);
      weights[e] = from_lane<IN_FLIGHT>(vector >= 0 ? weight : 0, e);
#pragma unroll
      for (int n = 0; n < OWN; n++)
        y[e][n] = own >= 0 && column(n) < p.responses
                      ? static_cast<const Real *>(p.response)[own + column(n)]
                      : 0;
    }
  }
  DEVICE void add(int e, const Real (&vector)[Side]) {
    each([&](Real &value, int n, int row) { value += (weights[e] * y[e][n]) * vector[row]; });
  }
  DEVICE void scale(Real factor) {
    each([&](Real &value, int, int) { value *= factor; });
  }

  template <class Visit>
  DEVICE void each(Visit visit) {
#pragma unroll
    for (int n = 0; n < OWN; n++)
#pragma unroll
      for (int row = 0; row < Side; row++) visit(x[n][row], n, row);
  }

  DEVICE bool is_finite() {
    Real zero = 0; // 0 times Inf or NaN is NaN
    each([&](Real value, int, int) { zero = fma(value, Real(0), zero); });
    return !group_where<Lanes>(zero != 0);
  }

  // Turns the right-hand sides into the solutions, once the system is factored.
  DEVICE void substitute(const System &system) {
    Real inverses[System::ROWS], l[Side];
#pragma unroll
    for (int n = 0; n < System::ROWS; n++) inverses[n] = 1 / system.pivots[n];
#pragma unroll
    for (int k = 0; k < Side; k++) {
      if (System::line_of(k) >= system.side) continue;
      system.share(k, l, [&](int n) { return System::row(n) == k ? inverses[n] : system.g[n][k]; });
#pragma unroll
      for (Real(&own)[Side] : x) {
#pragma unroll
        for (int row = k + 1; row < Side; row++) own[row] -= l[row] * own[k];
        own[k] *= l[k];
      }
    }
#pragma unroll
    for (int k = Side - 2; k >= 0; k--) {
      if (System::line_of(k) >= system.side) continue;
      system.share(k + 1, l, [&](int n) { return system.g[n][k]; });
#pragma unroll
      for (Real(&own)[Side] : x)
#pragma unroll
        for (int row = Side - 1; row > k; row--) own[k] -= l[row] * own[row];
    }
  }
};

template <class Real, int Side, int Lanes>
DEVICE Real logdet_of(const TinySystem<Real, Side, Lanes> &system) {
  LogOfProduct logdet;
#pragma unroll
  for (int n = 0; n < system.ROWS; n++)
    if (system.line(n) < system.side) logdet.multiply(system.pivots[n]);
  return logdet.of_lanes<Lanes>();
}

// A lane has registers for its rows of G, for its columns, and for one more column of L.
template <class Real, int Side, int Lanes>
__global__ void
__launch_bounds__(GS_BLOCK_WARPS *GS_WARP,
                  resident_blocks(Side *(Side / Lanes + 2 + 16 / Lanes) * sizeof(Real) / 8))
    tiny_columns(const __grid_constant__ gs_tiny_system_args args) {
  using System = TinySystem<Real, Side, Lanes>;
  using Own = LaneColumns<Real, Side, Lanes>;
  constexpr int GROUPS = GS_BLOCK_WARPS * GS_WARP / Lanes;
  __shared__ __align__(16) Real shared[GROUPS][System::SHARED_VALUES];
  __shared__ typename Own::Staged all_staged[GROUPS];
  const gs_gram_call &call = args.call;
  const gsyrk_problem &p = call.p;
  int64_t batch = int64_t{blockIdx.x} * GROUPS + threadIdx.x / Lanes;
  // Groups past the end repeat the last batch, since the warp's shuffles need them.
  bool writes = batch < p.batches;
  List list = List::of(call, gs_min(batch, p.batches - 1));
  System system{call, args.side, shared[threadIdx.x / Lanes]};
  Columns<Real> columns{call, args.output, list.batch, args.side};
  auto &staged = all_staged[threadIdx.x / Lanes];
  Own own;

  SolveStatus status = p.form == GSYRK_OUTER ? system.assemble_outer(list, args.most_terms, own)
                                             : system.assemble_inner(list, args.most_terms);
  bool is_summed = list.length <= args.most_terms;
  Outcome found{system.is_finite(), system.factor(), p.response || system.substitute()};
  columns.each_group(Own::WIDTH, [&](ColumnGroup group) {
    bool loads = group.of_inverse || !is_summed;
    if (any_lane(loads)) {
      __syncwarp();
#pragma unroll 4
      for (int at = System::own(); loads && at < Own::WIDTH * Side; at += Lanes)
        staged[at / Side][at % Side] = columns.rhs(group, at / Side, at % Side, list.batch);
      __syncwarp();
      own.each([&](Real &value, int n, int row) {
        if (loads) value = staged[Own::column(n)][System::line_of(row)];
      });
    }
    found.finite_system &= own.is_finite();
    own.substitute(system);
    own.each(
        [&](Real value, int n, int row) { staged[Own::column(n)][System::line_of(row)] = value; });
    __syncwarp();
    if (!writes || !found.is_solved() || status != SolveStatus::OK) group.count = 0;
    bool finite = columns.write(group, System::own(), Lanes,
                                [&](int column, int line) { return staged[column][line]; });
    found.finite_x &= !group_where<Lanes>(!finite);
  });
  Real logdet = args.output.logdet ? logdet_of(system) : 0;
  status = final_status<Real, Lanes>(call, list, status, found);
  __syncwarp();
  if (!writes) return;
  if (System::own() == 0) write_info(call, args.output, batch, status);
  if (status != SolveStatus::OK) return columns.write_unsolved(status, System::own(), Lanes);
  columns.count_overflows();
  if (System::own() == 0) columns.write_logdet(logdet);
  if (p.response) return;
#pragma unroll
  for (int n = 0; n < System::ROWS; n++)
    write_solution(call, args.output, batch, System::line(n), status, system.b[n]);
}

template <class Real, int Side, int Lanes>
gs_tiny_system_kernel instance() {
  return {GS_INSTANCE(tiny_columns<Real, Side, Lanes>), Lanes};
}

template <class Real>
gs_tiny_system_kernel instance_for(int64_t side) {
  constexpr int WIDER = sizeof(Real) / 4;
  if (side <= 4) return instance<Real, 4, 4>();
  if (side <= 8) return instance<Real, 8, 4>();
  if (side <= 12) return instance<Real, 12, 4>();
  if (side <= 16) return instance<Real, 16, 4 * WIDER>();
  return side <= 24 ? instance<Real, 24, 8>() : instance<Real, 32, 8 * WIDER>();
}

} // namespace
} // namespace gs

gs_tiny_system_kernel gs_tiny_columns_kernel_for(gsyrk_type real, int64_t side) {
  return real == GSYRK_F64 ? gs::instance_for<double>(side) : gs::instance_for<float>(side);
}
