// The eigenvectors of the base, by the one-sided Jacobi method in f64. It rotates pairs of columns
// of A = B + shift I until all are orthogonal. If A is positive definite, each column is then an
// eigenvector times its eigenvalue.
//
// The columns are cut into blocks. In each step a thread block takes two of them into shared
// memory, and each of its warps rotates one pair at a time. The order of rotations is fixed.
#include <cooperative_groups.h>

#include "cholesky.cuh"

namespace gs {
namespace {

// The iteration ends after a sweep in which no two columns had a larger cosine than this.
template <class Real>
constexpr double CONVERGED = sizeof(Real) == 4 ? 0x1p-24 : 0x1p-46;
constexpr double ORTHOGONAL = 0x1p-56; // a smaller cosine is not worth a rotation

// Pair n of a round in which all of an even `count` are paired. In count - 1 rounds, each meets
// every other.
DEVICE int2 round_robin(int count, int round, int n) {
  int last = count - 1;
  return {n == 0 ? last : (round + n) % last, (round + last - n) % last};
}

// Makes two columns orthogonal, and returns whether their cosine was larger than `converged`.
DEVICE bool rotate(double *x, double *y, int dim, double converged) {
  double xx = 0, yy = 0, xy = 0;
#pragma unroll 4
  for (int i = lane(); i < dim; i += GS_WARP)
    xx += x[i] * x[i], yy += y[i] * y[i], xy += x[i] * y[i];
  xx = sum_of_lanes(xx), yy = sum_of_lanes(yy), xy = sum_of_lanes(xy);
  if (!(xy * xy > ORTHOGONAL * ORTHOGONAL * xx * yy)) return false;
  double gap = yy - xx, inverse = rsqrt(gap * gap + 4 * xy * xy);
  double cosine_squared = (1 + fabs(gap) * inverse) / 2, secant = rsqrt(cosine_squared);
  double sine = (gap < 0 ? -xy : xy) * inverse * secant;
  // In this form the rounding error shrinks with the angle.
  double half_tangent = sine / (1 + cosine_squared * secant);
#pragma unroll 4
  for (int i = lane(); i < dim; i += GS_WARP) {
    double a = x[i], b = y[i];
    x[i] = a - sine * (b + half_tangent * a);
    y[i] = b + sine * (a - half_tangent * b);
  }
  return xy * xy > converged * converged * xx * yy;
}

template <class Real>
struct Jacobi {
  const gs_jacobi_args &args;
  int dim, warps;
  double unit, shift; // A is divided by this power of two, so that its squares are in range

  DEVICE explicit Jacobi(const gs_jacobi_args &args)
      : args(args), dim(args.call.p.dim), warps(block_warps()) {
    double largest = 0;
    for (int i = lane(); i < dim; i += GS_WARP) largest = fmax(largest, fabs(base(i, i)));
    largest = max_of_lanes(largest);
    unit = largest > 0 ? exp2(rint(log2(largest))) : 1;
    // This keeps a base that is singular, and was rounded to Real, positive definite.
    shift = unit * 0x1p-10;
    if (!gs_ridge_varies(&args.call.p)) shift = fmax(shift, fmin(args.call.p.ridge, unit));
  }

  DEVICE double base(int i, int j) const {
    return base_at<Real>(args.call.p, max(i, j), min(i, j));
  }
  DEVICE double *column(int j) const { return args.columns + j * dim; }

  // Calls visit(column) in one warp of the grid for each of the first `count`.
  template <class Visit>
  DEVICE void each_column(int count, Visit visit) const {
    for (int j = blockIdx.x * warps + warp(); j < count; j += gridDim.x * warps) visit(j);
  }

  DEVICE void start() const {
    each_column(args.column_blocks * warps, [&](int j) {
      for (int i = lane(); i < dim; i += GS_WARP)
        column(j)[i] = j < dim ? (base(i, j) + (i == j ? shift : 0)) / unit : 0;
    });
  }

  // Rotates each column of one block with each of another, and with `within` also the pairs inside
  // each. Returns whether the warp met a pair that had not converged.
  DEVICE bool rotate_blocks(int2 blocks, bool within) const {
    extern __shared__ uint4 shared[];
    auto copy = [&](int n) { return reinterpret_cast<double *>(shared) + n * dim; };
    int own = warp();
    double *first = column(blocks.x * warps + own), *second = column(blocks.y * warps + own);
#pragma unroll 4
    for (int i = lane(); i < dim; i += GS_WARP)
      copy(own)[i] = first[i], copy(warps + own)[i] = second[i];
    __syncthreads();
    bool unconverged = false;
    for (int round = 0; round < (within ? 2 * warps - 1 : warps); round++) {
      int2 pair =
          within ? round_robin(2 * warps, round, own) : int2{own, warps + (own + round) % warps};
      unconverged |= rotate(copy(pair.x), copy(pair.y), dim, CONVERGED<Real>);
      __syncthreads();
    }
#pragma unroll 4
    for (int i = lane(); i < dim; i += GS_WARP)
      first[i] = copy(own)[i], second[i] = copy(warps + own)[i];
    return unconverged;
  }

  // Returns whether the columns became orthogonal.
  DEVICE bool iterate() const {
    volatile int32_t *unconverged = args.basis.progress->unconverged;
    for (int sweep = 0; sweep < GS_MOST_SWEEPS; sweep++) {
      for (int step = 0; step < args.column_blocks - 1; step++) {
        for (int n = blockIdx.x; n < args.column_blocks / 2; n += gridDim.x)
          if (rotate_blocks(round_robin(args.column_blocks, step, n), step == 0) && lane() == 0)
            unconverged[sweep] = true;
        cooperative_groups::this_grid().sync();
      }
      if (!any_lane(unconverged[sweep])) return true;
    }
    return false;
  }

  // Writes the basis's matrices, and leaves each column's norm in its first element.
  DEVICE void write_vectors() const {
    const gs_basis &basis = args.basis;
    int width = gs_padded_side(dim);
    each_column(dim, [&](int j) {
      double sum = 0;
      for (int i = lane(); i < dim; i += GS_WARP) sum += column(j)[i] * column(j)[i];
      double norm = sqrt(sum_of_lanes(sum));
      for (int i = lane(); i < width; i += GS_WARP) {
        Real value = i < dim ? column(j)[i] / norm : 0;
        static_cast<Real *>(basis.eigenvectors)[j * width + i] = value;
        static_cast<Real *>(basis.base)[j * width + i] = i < dim ? base(i, j) : 0;
        static_cast<Real *>(basis.transposed)[i < dim ? i * width + j : j * width + i] = value;
      }
      if (lane() == 0) column(j)[0] = norm;
    });
  }

  // By one warp. The norms are the eigenvalues' magnitudes, so they add up to more than the trace
  // if any is negative.
  DEVICE void write_values(bool converged) const {
    double sum = 0, trace = 0, least = INFINITY, largest = -INFINITY;
    for (int j = lane(); j < dim; j += GS_WARP) {
      double value = column(j)[0] * unit - shift;
      static_cast<Real *>(args.basis.eigenvalues)[j] = value;
      sum += column(j)[0], trace += (base(j, j) + shift) / unit;
      least = fmin(least, value), largest = fmax(largest, value);
    }
    sum = sum_of_lanes(sum), trace = sum_of_lanes(trace);
    least = -max_of_lanes(-least), largest = max_of_lanes(largest);
    if (lane() != 0) return;
    bool is_definite = sum - trace <= 0x1p-41 * trace;
    static_cast<Real *>(args.basis.extremes)[0] = converged && is_definite ? least : NAN;
    static_cast<Real *>(args.basis.extremes)[1] = largest;
  }
};

template <class Real>
__global__ void __launch_bounds__(GS_JACOBI_WARPS *GS_WARP, 1)
    jacobi(const __grid_constant__ gs_jacobi_args args) {
  cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  int32_t &state = args.basis.progress->state;
  bool leads = blockIdx.x == 0 && threadIdx.x < GS_WARP;
  if (any_lane(state != GS_BASIS_MISSING)) {
    if (leads) state = GS_BASIS_USED;
    return;
  }
  if (any_lane(*args.users == 0)) return;
  Jacobi<Real> jacobi(args);
  jacobi.start();
  grid.sync();
  bool converged = jacobi.iterate();
  jacobi.write_vectors();
  grid.sync();
  if (!leads) return;
  jacobi.write_values(converged);
  state = GS_BASIS_NEW;
}

} // namespace
} // namespace gs

const void *gs_jacobi_kernel(gsyrk_type real) { return GS_KERNEL_FOR_REAL(real, gs::jacobi); }
