// The kernels before and after cuSOLVER's batched Cholesky factorisation. Both take a thread block
// for each batch, and a thread for each row of its matrix.
//
// cuSOLVER's own substitution adds a row's terms one by one, which exceeds the error bound at large
// sides, so the second kernel substitutes instead.
#include "status.cuh"

namespace gs {
namespace {

// The thread's row of its thread block's system.
template <class Real>
struct MatrixRow {
  int side, index;
  Real *matrix, *vector, *diagonal; // the last two point at this row's element

  DEVICE explicit MatrixRow(const gs_cusolver_args &args)
      : side(gs_side(&args.call.p)), index(threadIdx.x),
        matrix(static_cast<Real *>(args.call.gram) + int64_t{blockIdx.x} * side * side),
        vector(static_cast<Real *>(args.vectors) + int64_t{blockIdx.x} * side + index),
        diagonal(static_cast<Real *>(args.diagonals) + int64_t{blockIdx.x} * side + index) {}

  // With the factor U in the upper triangle, solves U' y = b if Forward, and otherwise U y = b.
  // Each step finds 32 unknowns in one warp, and the other warps then subtract them in one sum.
  template <bool Forward>
  DEVICE double substitute(double b) const {
    __shared__ double found[GSYRK_MAX_SOLVE_SIDE];
    int steps = blockDim.x / GS_WARP, own = min(index, side - 1);
    auto coefficient = [&](int k) { return matrix[Forward ? k * side + own : own * side + k]; };
    double inverse = 1.0 / coefficient(own);
    for (int i = 0; i < steps; i++) {
      int step = Forward ? i : steps - 1 - i, first = step * GS_WARP;
      int count = min(side - first, GS_WARP);
      double sum = 0;
      if (warp() == step) {
#pragma unroll 8
        for (int j = 0; j < count; j++) {
          int k = Forward ? j : count - 1 - j;
          double product = coefficient(first + k) * from_lane((b - sum) * inverse, k);
          if (Forward ? lane() > k : lane() < k) sum += product;
        }
        found[index] = b = (b - sum) * inverse;
      }
      __syncthreads();
      if (Forward ? warp() <= step : warp() >= step) continue;
#pragma unroll 8
      for (int k = first; k < first + count; k++) sum += coefficient(k) * found[k];
      b -= sum;
    }
    return b;
  }
};

// Completes the inner form's system, saves the diagonal, and notes whether G and b are finite.
template <class Real>
__global__ void __launch_bounds__(GSYRK_MAX_SOLVE_SIDE)
    before_cusolver(const __grid_constant__ gs_cusolver_args args) {
  const gs_gram_call &call = args.call;
  MatrixRow<Real> own_row(args);
  Real zero = 0; // or NaN, once it has been multiplied by a value that is not finite
  if (own_row.index < own_row.side) {
    Real *column = own_row.matrix + own_row.index, &diagonal = column[own_row.index * own_row.side];
    if (call.p.form == GSYRK_INNER) {
      List list = List::of(call, blockIdx.x);
      bool present = list.entry(call, own_row.index) >= 0;
      *own_row.vector = present ? list.rhs<Real>(call.p, own_row.index) : 0;
      if (!present) diagonal = 1; // so that padding solves to 0
    }
    *own_row.vector += prior_at<Real>(call.p, blockIdx.x, own_row.index);
    *own_row.diagonal = diagonal;
    zero *= *own_row.vector;
#pragma unroll 8
    for (int row = 0; row <= own_row.index; row++) zero *= column[row * own_row.side];
  }
  bool finite = !__syncthreads_or(zero != 0);
  if (own_row.index == 0)
    args.matrix_list[blockIdx.x] = own_row.matrix, args.finite[blockIdx.x] = finite;
}

// Substitutes, checks the pivots, and writes the solution and the info.
template <class Real>
__global__ void __launch_bounds__(GSYRK_MAX_SOLVE_SIDE)
    after_cusolver(const __grid_constant__ gs_cusolver_args args) {
  const gs_gram_call &call = args.call;
  MatrixRow<Real> own_row(args);
  bool inside = own_row.index < own_row.side, finite_system = args.finite[blockIdx.x];
  List list = List::of(call, blockIdx.x);
  SolveStatus status = status_from_list<Real>(call, list);
  Real x = own_row.template substitute<false>(
      own_row.template substitute<true>(inside ? *own_row.vector : 0));
  Real root = inside ? own_row.matrix[own_row.index * (own_row.side + 1)] : 0;
  bool good_pivots = __syncthreads_and(!inside || root * root > pivot_floor(*own_row.diagonal));
  bool finite_x = __syncthreads_and(!inside || isfinite(x));
  good_pivots &= args.library_info[blockIdx.x] == 0;
  status = final_status<Real>(call, list, status, {finite_system, good_pivots, finite_x});
  write_solution(call, args.output, blockIdx.x, own_row.index, status, x);
  if (own_row.index == 0) write_info(call, args.output, blockIdx.x, status);
}

} // namespace
} // namespace gs

const void *gs_before_cusolver_kernel(gsyrk_type real) {
  return GS_KERNEL_FOR_REAL(real, gs::before_cusolver);
}
const void *gs_after_cusolver_kernel(gsyrk_type real) {
  return GS_KERNEL_FOR_REAL(real, gs::after_cusolver);
}
