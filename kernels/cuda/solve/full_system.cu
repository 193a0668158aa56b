// Solves G x = b for the matrices that gram has written in the tile layout, a thread block for each.
#include "substitute.cuh"

namespace gs {
namespace {

template <class Real>
constexpr int REGISTERS = sizeof(Real) == 4 ? 128 : 168;

// Completes the rows: padding gets one of the identity, so that it solves to 0. Returns whether the
// thread's own elements of b are finite.
template <class Real>
DEVICE bool set_rows(const gs_gram_call &call, const List &list, int place,
                     const TileSystem<Real> &system, Real *b) {
  bool finite = true;
  for (int row = threadIdx.x; row < gs_padded_side(system.side); row += blockDim.x) {
    bool present = row < system.side;
    Real value = 0;
    if (call.p.form == GSYRK_INNER) {
      Real r = list.rhs<Real>(call.p, row);
      present = list.entry(call, row) >= 0;
      value = present ? r : 0;
    } else if (present) {
      value = b[int64_t{place} * system.side + row];
    }
    finite &= isfinite(value);
    system.set_row(row, present ? system.diagonal(row) : 1, value);
  }
  return finite;
}

// Whether the thread's share of the tiles is finite.
template <class Real>
DEVICE bool are_finite(const char *tiles, int bytes) {
  constexpr int PER_WORD = 16 / sizeof(Real);
  Real zeros[PER_WORD] = {}; // 0 times Inf or NaN is NaN
#pragma unroll 8
  for (int at = threadIdx.x * 16; at < bytes; at += blockDim.x * 16) {
    auto word = *reinterpret_cast<const Pack<Real, PER_WORD> *>(tiles + at);
#pragma unroll
    for (int i = 0; i < PER_WORD; i++) zeros[i] = fma(word.at[i], Real(0), zeros[i]);
  }
  for (int i = 1; i < PER_WORD; i++) zeros[0] += zeros[i];
  return zeros[0] == 0;
}

template <class Real, bool OnChip>
DEVICE void solve_batch(const gs_full_system_args &args, int batch, int place) {
  extern __shared__ uint4 shared[];
  const gs_gram_call &call = args.call;
  int side = gs_side(&call.p), bytes = call.matrix_values * sizeof(Real);
  Real *memory = reinterpret_cast<Real *>(shared);
  char *matrix = static_cast<char *>(call.gram) + int64_t{place} * bytes;
  TileSystem<Real> system(
      OnChip ? reinterpret_cast<char *>(memory + gs_cholesky_reals(side)) : matrix, side, memory,
      side);
  if constexpr (OnChip) {
#pragma unroll 4
    for (int at = threadIdx.x * 16; at < bytes; at += blockDim.x * 16)
      ptx::copy_async<16>(system.tiles + at, matrix + at, 16);
    ptx::commit_copies();
  }
  SolveStatus status = status_from_list<Real>(call, List::of(call, batch));
  ptx::wait_for_copies<0>();
  bool finite = are_finite<Real>(system.tiles, bytes);
  __syncthreads();
  finite &= set_rows(call, List::of(call, batch), place, system, static_cast<Real *>(call.rhs));

  Outcome found;
  found.finite_system = __syncthreads_and(finite);
  found.good_pivots = __syncthreads_and(factor_system(system));
  substitute_back(system);
  finite = true;
  for (int row = threadIdx.x; row < side; row += blockDim.x) finite &= isfinite(system.vector[row]);
  found.finite_x = __syncthreads_and(finite);
  status = final_status<Real>(call, List::of(call, batch), status, found);
  for (int row = threadIdx.x; row < side; row += blockDim.x)
    write_solution(call, args.output, batch, row, status, system.vector[row]);
  if (threadIdx.x == 0) write_info(call, args.output, batch, status);
}

template <class Real, bool OnChip>
__global__ void __maxnreg__(REGISTERS<Real>)
    full_system(const __grid_constant__ gs_full_system_args args) {
  const gs_selection &selection = args.selection;
#pragma unroll 1
  for (int place = blockIdx.x; place < selection.count; place += gridDim.x) {
    int batch = selection.order[selection.first + place];
    if (any_lane(batch < 0)) return;
    solve_batch<Real, OnChip>(args, batch, place);
  }
}

template <class Real>
gs_cholesky_kernel instance(bool on_chip) {
  return {on_chip ? GS_INSTANCE(full_system<Real, true>) : GS_INSTANCE(full_system<Real, false>),
          resident_warps(REGISTERS<Real>)};
}

} // namespace
} // namespace gs

gs_cholesky_kernel gs_full_system_kernel(gsyrk_type real, bool on_chip) {
  return real == GSYRK_F64 ? gs::instance<double>(on_chip) : gs::instance<float>(on_chip);
}
