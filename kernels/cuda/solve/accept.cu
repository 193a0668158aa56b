// Puts the solution of a smaller system back into G x = b, and keeps it only if the residual is at
// most half of what the error bound allows: |b - G x| <= tolerance (|G| |x| + |sum(|r| |a|)|).
//
// With the vectors as the rows of A, and f = r - W A y, the outer form's residual at x = y is
// A' f - (B + ridge I) y. The inner form's smaller system is the outer form of the same list. Its x
// is then f / ridge, and its residual is A times the outer form's, over d times the ridge.
#include "short_list.cuh"

namespace gs {
namespace {

template <class Real>
constexpr double TOLERANCE = sizeof(Real) == 4 ? 2e-6 : 5e-15;

// Outside this range, the terms of the residual or their squares may have vanished or overflowed.
template <class Real>
constexpr double LEAST_SCALE = sizeof(Real) == 4 ? 0x1p-90 : 0x1p-400;
constexpr double LARGEST_SCALE = 0x1p400;

// Each thread's share of some sums over a batch.
struct Norms {
  double solution, residual; // squared
  // G is never formed, so lower bounds stand in for the rest.
  double rhs;          // the square of one on the norm of sum(|r| |a|)
  double largest_term; // of w |a|^2 / d: the largest, not the sum
  double along_first;  // v' A' W A v, for the list's first vector v

  // Gives every thread the totals. Ends with a barrier.
  DEVICE void add_up() {
    __shared__ Norms of_warps[GS_ACCEPT_WARPS];
    *this = {sum_of_lanes(solution), sum_of_lanes(residual), sum_of_lanes(rhs),
             max_of_lanes(largest_term), sum_of_lanes(along_first)};
    if (block_warps() == 1) return __syncwarp();
    if (lane() == 0) of_warps[threadIdx.x / GS_WARP] = *this;
    __syncthreads();
    *this = {};
#pragma unroll 1
    for (int n = 0; n < block_warps(); n++) {
      Norms other = of_warps[n];
      *this = {solution + other.solution, residual + other.residual, rhs + other.rhs,
               fmax(largest_term, other.largest_term), along_first + other.along_first};
    }
    __syncthreads();
  }
};

DEVICE double square(double x) { return x * x; }

template <class Real>
struct Candidate {
  using Dots = typename ShortList<Real>::Dots;

  const gs_accept_args &args;
  const gs_gram_call &call;
  bool inner;
  int width;
  ShortList<Real> list;
  Vectors<Real> vectors;
  Real *y, *first_vector;

  DEVICE Candidate(const gs_accept_args &args, Real *shared)
      : args(args), call(args.round.call), inner(call.p.form == GSYRK_INNER),
        width(gs_padded_side(call.p.dim)), list(args.round, shared),
        vectors(Vectors<Real>::source(call.p)), y(shared + gs_list_reals(&args.round, sizeof(Real))),
        first_vector(y + width) {
    vectors.center = list.center;
  }

  // Writes the solution if it is accurate, and returns whether it is.
  DEVICE bool accept(int batch, int place) {
    read(batch, place);
    Real ridge = ridge_with_trace<Real>(call, batch);
    Real scale = scale_of<Real>(call.p, {list.present, list.bad});
    Norms norms = measure(place, ridge, scale);
    if (inner) norms.solution /= square(ridge), norms.residual *= square(double{scale} / ridge);

    auto *extremes = static_cast<const Real *>(args.round.basis.extremes);
    double norm = fmax(norms.largest_term, norms.along_first);
    norm = call.p.base ? fmax(norm, double{extremes[1]} + ridge)
                       : norm + ridge;
    double allowed = norm * sqrt(norms.solution) + sqrt(norms.rhs);
    bool accurate = allowed > LEAST_SCALE<Real> && allowed < LARGEST_SCALE &&
                    sqrt(norms.residual) <= TOLERANCE<Real> * allowed;
    // The inner form is flagged by G's own pivots, none of which is less than the ridge.
    if (inner)
      accurate &= ridge > pivot_floor<Real>(norms.largest_term + ridge) &&
                  isfinite(static_cast<Real>(sqrt(norms.solution)));
    if (!accurate) return false;
    for (int row = threadIdx.x; row < gs_side(&call.p); row += blockDim.x)
      write_solution(call, args.output, batch, row, SolveStatus::OK,
                     inner ? list.rhs[row] / ridge : y[row]);
    return true;
  }

private:
  DEVICE void read(int batch, int place) {
    auto *solution = static_cast<const Real *>(args.round.solutions) +
                     int64_t{place} * (inner ? vectors.dim : width);
    list.read(call, batch, vectors.stride);
    for (int column = threadIdx.x; column < width; column += blockDim.x)
      y[column] = column < vectors.dim ? solution[column] : 0;
    __syncthreads();
    list.prefetch(vectors);
    with_reader(vectors, [&](auto reader) {
      int64_t offset = list.offsets[0];
      for (int column = threadIdx.x * GS_QUAD; column < width; column += blockDim.x * GS_QUAD)
        write_quad(first_vector + column, reader.convert(reader.load(offset, column), offset, column));
    });
    __syncthreads();
  }

  // Leaves f in place of r.
  DEVICE Norms measure(int place, Real ridge, Real scale) {
    __shared__ Real first_square;
    Norms norms = {};
    list.project(vectors, y, first_vector, [&](int row, Dots dots) {
      Real weight = list.weights[row] * scale, r = list.rhs[row];
      Real f = list.rhs[row] = list.offsets[row] >= 0 ? r - weight * dots.with_x : 0;
      if (row == 0) first_square = dots.square;
      if (inner) norms.solution += square(f);
      norms.rhs += square(r) * (inner ? 1 : dots.square);
      norms.largest_term = fmax(norms.largest_term, double{weight} * dots.square);
      norms.along_first += weight * square(dots.with_y);
    });
    __syncthreads();
    norms.along_first = first_square > 0 ? norms.along_first / first_square : 0;
    list.combine(vectors, list.rhs, [&](int column, Quad<Real> sum) {
      Quad<Real> own = read_quad<Real>(y + column), of_base = {};
      if (call.p.base)
        of_base = read_quad<Real>(static_cast<const Real *>(args.base_products) +
                                  (int64_t{place} * width + column));
#pragma unroll
      for (int i = 0; i < GS_QUAD; i++) {
        sum.at[i] -= of_base.at[i] + ridge * own.at[i];
        if (!inner) norms.residual += square(sum.at[i]), norms.solution += square(own.at[i]);
      }
      if (inner) write_quad(y + column, sum);
    });
    if (inner) {
      __syncthreads();
      list.project(vectors, y, y, [&](int, Dots dots) { norms.residual += square(dots.with_x); });
    }
    norms.add_up();
    return norms;
  }
};

template <class Real>
__global__ void __launch_bounds__(GS_ACCEPT_WARPS *GS_WARP, sizeof(Real) == 4 ? 3 : 2)
    accept(const __grid_constant__ gs_accept_args args) {
  extern __shared__ uint4 shared[];
  const gs_smaller_round &round = args.round;
  const gs_orders &orders = round.orders;
#pragma unroll 1
  for (int place = blockIdx.x; place < round.count; place += gridDim.x) {
    int batch = round.first + place;
    if (round.call.p.form == GSYRK_OUTER) batch = orders.smaller[batch];
    if (any_lane(batch < 0)) return;
    bool accepted = Candidate<Real>(args, reinterpret_cast<Real *>(shared)).accept(batch, place);
    if (threadIdx.x == 0) {
      if (accepted) args.output.info[batch] = 0;
      if (accepted && args.retries) add_to_counter(&round.call.findings->failed_solves, -1);
      if (!accepted && !args.retries)
        orders.full[orders.places[batch] = atomicAdd(&orders.counts->full, 1)] = batch;
    }
    __syncthreads();
  }
}

} // namespace
} // namespace gs

const void *gs_accept_kernel(gsyrk_type real) { return GS_KERNEL_FOR_REAL(real, gs::accept); }
