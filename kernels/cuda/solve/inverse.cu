// B + ridge I and its inverse, which all the short lists of a call share. Gauss-Jordan sweeps in
// f64, with the matrix in the registers of one thread block.
#include "solve.h"
#include "verdict.cuh"

namespace gs {
namespace {

template <class Real>
__global__ void __launch_bounds__(GS_INVERSE_WARPS *GS_WARP)
    inverse(const __grid_constant__ gs_dual_args args) {
  constexpr int ROWS_APART = GS_INVERSE_WARPS * GS_WARP / GS_CHIP_SIDE,
                OWN = GS_CHIP_SIDE / ROWS_APART;
  __shared__ double pivot_rows[2][GS_CHIP_SIDE]; // in turn, so that one barrier a sweep will do
  const gsyrk_problem &p = args.call.p;
  int dim = p.dim, column = threadIdx.x % GS_CHIP_SIDE;
  Real *out = static_cast<Real *>(args.shifted_base) + column;
  auto original = [&](int r, int c) -> Real {
    return max(r, c) < dim ? base_at<Real>(p, max(r, c), min(r, c)) + (r == c ? Real(p.ridge) : 0)
                           : 0;
  };
  double values[OWN];
  auto each = [&](auto visit) {
#pragma unroll
    for (int i = 0; i < OWN; i++) visit(values[i], threadIdx.x / GS_CHIP_SIDE + i * ROWS_APART);
  };

  each([&](double &value, int row) {
    value = original(row, column);
    if (row < dim) out[row * GS_CHIP_SIDE] = value;
  });
  bool definite = true;
#pragma unroll 1
  for (int k = 0; k < dim; k++) {
    double *pivot_row = pivot_rows[k % 2];
    each([&](double value, int row) {
      if (row == k) pivot_row[column] = value;
    });
    __syncthreads();
    definite &= pivot_row[k] > fabs(pivot_floor(original(k, k)));
    double scaled = (column == k ? -1 : pivot_row[column]) / pivot_row[k];
    each([&](double &value, int row) {
      value = row == k ? scaled : (column == k ? 0 : value) - pivot_row[row] * scaled;
    });
  }
  each([&](double value, int row) { // the sweeps leave the inverse negated
    if (row < dim) out[(dim + row) * GS_CHIP_SIDE] = definite ? -value : NAN;
  });
}

} // namespace
} // namespace gs

const void *gs_inverse_kernel(gsyrk_type real) { return GS_KERNEL_FOR_REAL(real, gs::inverse); }
