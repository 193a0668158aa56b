// Solves G x = b for the matrices that gram has written in the tile layout, a thread block for
// each.
#include "columns.cuh"
#include "substitute.cuh"
#include "substitute_columns.cuh"

namespace gs {
namespace {

template <class Real>
constexpr int REGISTERS = sizeof(Real) == 4 ? 128 : 168;

// Puts b in the vector, and notes in the floors whether each row is padding.
template <class Real>
DEVICE void read_rhs(const gs_gram_call &call, int batch, int place,
                     const TileSystem<Real> &system) {
  int end = gs_padded_side(system.side);
  if (call.p.form == GSYRK_OUTER) {
    const Real *b = static_cast<const Real *>(call.rhs) + int64_t{place} * system.side;
    for (int row = threadIdx.x; row < end; row += blockDim.x) {
      system.vector[row] =
          row < system.side && !call.p.response ? b[row] + prior_at<Real>(call.p, batch, row) : 0;
      system.floors[row] = row < system.side;
    }
  } else {
    List list = List::of(call, batch);
    for (int row = threadIdx.x; row < end; row += blockDim.x) {
      Real r = list.rhs<Real>(call.p, row);
      bool present = list.entry(call, row) >= 0;
      system.vector[row] = present ? r : 0;
      system.floors[row] = present;
    }
  }
}

// Padding gets a row of the identity, so that it solves to 0. Returns whether the thread's own
// elements of b are finite.
template <class Real>
DEVICE bool complete_rows(const TileSystem<Real> &system) {
  bool finite = true;
  for (int row = threadIdx.x; row < gs_padded_side(system.side); row += blockDim.x) {
    finite &= isfinite(system.vector[row]);
    system.set_row(row, system.floors[row] ? system.diagonal(row) : 1, system.vector[row]);
  }
  return finite;
}

// Whether all tiles are finite. All threads call it.
template <class Real>
DEVICE bool are_finite(const char *tiles, int bytes) {
  constexpr int PER_WORD = 16 / sizeof(Real), IN_FLIGHT = 16;
  int stride = blockDim.x * 16;
  Real zeros[PER_WORD] = {}; // 0 times Inf or NaN is NaN
#pragma unroll 1
  for (int first = threadIdx.x * 16; first < bytes; first += IN_FLIGHT * stride) {
    Pack<Real, PER_WORD> words[IN_FLIGHT];
#pragma unroll
    for (int n = 0; n < IN_FLIGHT; n++)
      words[n] = *reinterpret_cast<const Pack<Real, PER_WORD> *>(
          tiles + min(first + n * stride, bytes - 16));
#pragma unroll
    for (int n = 0; n < IN_FLIGHT * PER_WORD; n++)
      zeros[n % PER_WORD] = fma(words[n / PER_WORD].at[n % PER_WORD], Real(0), zeros[n % PER_WORD]);
  }
  for (int i = 1; i < PER_WORD; i++) zeros[0] += zeros[i];
  return __syncthreads_and(zeros[0] == 0);
}

// Solves and writes all columns, and the logdet, after the factorisation. All threads call it.
template <class Real>
DEVICE void solve_columns(Columns<Real> &columns, int place, const TileSystem<Real> &system,
                          Outcome &found) {
  ColumnTiles<Real> tiles{system};
  columns.each_group(GS_TILE, [&](ColumnGroup group) {
    bool finite = true;
#pragma unroll 1
    for (int line = group.first_line() + threadIdx.x; line < gs_padded_side(system.side);
         line += blockDim.x)
#pragma unroll 8
      for (int column = 0; column < GS_TILE; column++)
        finite &= isfinite(tiles.at(column, line) = columns.rhs(group, column, line, place));
    found.finite_system &= __syncthreads_and(finite);
    if (!found.is_solved()) return;
    tiles.solve(group.first_line() / GS_TILE);
    finite = columns.write(group, threadIdx.x, blockDim.x,
                           [&](int column, int line) { return tiles.at(column, line); });
    found.finite_x = __syncthreads_and(finite);
  });
  if (!columns.output.logdet || threadIdx.x >= GS_WARP) return;
  LogOfProduct roots; // of the pivots' inverses
  for (int row = lane(); row < system.side; row += GS_WARP) roots.multiply(system.diagonal(row));
  double logdet = -2 * roots.of_lanes<GS_WARP>();
  if (lane() == 0) columns.write_logdet(logdet);
}

// The list is not empty. NaN or Inf in G or b always spoils a pivot or x, so a matrix that is
// copied is searched for them only after a failure.
template <class Real, bool OnChip>
DEVICE void solve_batch(const gs_full_system_args &args, int batch, int place) {
  extern __shared__ uint4 shared[];
  const gs_gram_call &call = args.call;
  int side = args.side, bytes = gs_tile_layout_values(side) * sizeof(Real);
  Real *memory = reinterpret_cast<Real *>(shared);
  char *matrix = static_cast<char *>(call.gram) + place * call.matrix_values * sizeof(Real);
  TileSystem<Real> system(
      OnChip ? reinterpret_cast<char *>(memory + gs_cholesky_reals(side, sizeof(Real))) : matrix,
      !OnChip, side, memory, side);
  Outcome found{true};
  if constexpr (OnChip) {
#pragma unroll 1
    for (int at = warp() * GS_TILE_HALF_BYTES + lane() * 16; at < bytes;
         at += block_warps() * GS_TILE_HALF_BYTES)
      for (int n = 0; n < GS_TILE_HALF_BYTES; n += GS_WARP * 16)
        ptx::copy_async<16>(system.tiles + at + n, matrix + at + n, 16);
    ptx::commit_copies();
  } else {
    found.finite_system = are_finite<Real>(matrix, bytes);
  }
  read_rhs(call, batch, place, system);
  ptx::wait_for_copies<0>();
  __syncthreads();
  found.finite_system &= __syncthreads_and(complete_rows(system));
  found.good_pivots = __syncthreads_and(factor_system(system));
  if (!call.p.response) substitute_back(system);
  bool finite = true;
  for (int row = threadIdx.x; row < side; row += blockDim.x) finite &= isfinite(system.vector[row]);
  found.finite_x = __syncthreads_and(finite);
  Columns<Real> columns{call, args.output, batch, side};
  if (!gs_is_plain_solve(&call.p, &args.output)) solve_columns(columns, place, system, found);

  SolveStatus status = SolveStatus::OK;
  if (!found.is_solved() || depends_on_count<Real>(call.p, batch)) {
    if (OnChip && !found.is_solved()) found.finite_system &= are_finite<Real>(matrix, bytes);
    List list = List::of(call, batch);
    status = final_status<Real>(call, list, status_from_list<Real>(call, list), found);
  }
  if (status != SolveStatus::OK)
    columns.write_unsolved(status, threadIdx.x, blockDim.x);
  else if (!call.p.response)
    for (int row = threadIdx.x; row < side; row += blockDim.x)
      write_solution(call, args.output, batch, row, status, system.vector[row]);
  if (status == SolveStatus::OK) columns.count_overflows();
  if (threadIdx.x == 0) write_info(call, args.output, batch, status);
  __syncthreads(); // the next matrix overwrites the tiles
}

template <class Real, bool OnChip>
__global__ void __maxnreg__(REGISTERS<Real>)
    full_system(const __grid_constant__ gs_full_system_args args) {
  const gs_batch_selection &selection = args.selection;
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
