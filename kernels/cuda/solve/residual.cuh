// Puts the solution of a smaller system back into G x = b, and keeps it only if the residual is at
// most half of what the error bound allows, relative to |G| |x| + |sum(|r| |a|)|.
//
// With the vectors as the rows of A, and f = r - W A y, the outer form's residual at x = y is
// A' f - (B + ridge I) y. The inner form's smaller system is the outer form of the same list. Its x
// is then f / ridge, and its residual is A times the outer form's, over d times the ridge.
#pragma once

#include "short_list.cuh"

namespace gs {

DEVICE double squared(double x) { return x * x; }

// The check of a list whose solution() holds y. All threads call its functions, and agree.
template <class Real, bool Inner>
struct ResidualCheck {
  using Dots = typename ShortList<Real>::Dots;
  static constexpr double TOLERANCE = sizeof(Real) == 4 ? 2e-6 : 5e-15;
  // Below the first, the residual's terms or their squares may have vanished. Past the second, G, b
  // or x may overflow, and the full system must decide whether the batch is flagged for that.
  static constexpr double LEAST_SCALE = sizeof(Real) == 4 ? 0x1p-90 : 0x1p-400;
  static constexpr double MOST_SCALE = sizeof(Real) == 4 ? 0x1p110 : 0x1p400;

  const gs_smaller_round &round;
  const ShortList<Real> &list;
  int batch;
  Real ridge, scale; // the latter is 1 / d

  DEVICE ResidualCheck(const gs_smaller_round &round, const ShortList<Real> &list, int batch,
                       Real ridge)
      : round(round), list(list), batch(batch), ridge(ridge),
        scale(scale_of<Real>(round.call, batch, {list.present, list.bad})) {}

  // Unless the list HasProducts, which are its squares and overlaps, its spare vector holds its
  // first vector. `of_base` is B y, or null.
  template <bool HasProducts, class Rows>
  DEVICE bool passes(Rows rows, const Real *of_base) const {
    find_factors<HasProducts>(rows);
    find_residual(rows, of_base);
    Bounds bounds = lower_bounds();
    double x =
        sum_of_squares(Inner ? list.factors() : list.solution(), Inner ? list.count : list.width);
    double residual = sum_of_squares(Inner ? list.weights() : list.spare_vector(),
                                     Inner ? list.count : list.width);
    if (Inner) x /= squared(ridge), residual *= squared(double{scale} / ridge);
    double norm = fmax(bounds.largest_term, bounds.along_first) + (of_base ? 0 : ridge);
    if (of_base)
      norm = fmax(norm, double{static_cast<const Real *>(round.basis.extremes)[1]} + ridge);
    double allowed = squared(norm) * x + bounds.rhs;
    // The inner form is flagged by G's own pivots, none of which is less than the ridge.
    if (Inner && !(ridge > pivot_floor(Real(bounds.largest_term + ridge)))) return false;
    if (!(norm < MOST_SCALE && x < squared(MOST_SCALE) && allowed < squared(MOST_SCALE)))
      return false;
    if (!bounds.has_rhs) return x == 0 && residual == 0;
    return allowed > squared(LEAST_SCALE) && residual <= squared(TOLERANCE) * allowed;
  }

  // Writes the solution, or leaves the batch to the full system. Ends with a barrier.
  DEVICE void conclude(bool passed) const {
    const gs_gram_call &call = round.call;
    int side = passed ? gs_side(&call.p) : 0;
    SolveStatus status = list.present ? SolveStatus::OK : SolveStatus::EMPTY;
    for (int row = threadIdx.x; row < side; row += blockDim.x)
      write_solution(call, round.output, batch, row, status,
                     Inner ? list.factors()[row] / ridge : list.solution()[row]);
    if (threadIdx.x == 0) {
      const gs_orders &orders = round.orders;
      if (passed) round.output.info[batch] = 0;
      if (passed && round.retries) add_to_counter(&call.findings->failed_solves, -1);
      if (!passed && !round.retries)
        orders.full[orders.places[batch] = atomicAdd(&orders.counts->full, 1)] = batch;
    }
    __syncthreads();
  }

private:
  template <bool HasProducts, class Rows>
  DEVICE void find_factors(Rows rows) const {
    if (threadIdx.x < -list.count % unsigned{GS_QUAD}) list.factors()[list.count + threadIdx.x] = 0;
    list.template project<!HasProducts>(
        rows, list.solution(), list.spare_vector(), [&](int entry, Dots dots) {
          bool is_padding = Inner && list.offsets[entry] < 0;
          list.factors()[entry] = is_padding ? 0 : list.rhs()[entry] - weight(entry) * dots.with_x;
          if (HasProducts) return;
          list.squares()[entry] = dots.square;
          list.overlaps()[entry] = dots.with_y;
        });
    __syncthreads();
  }

  // Leaves the outer form's in the spare vector, and A times it in place of the inner form's
  // weights.
  template <class Rows>
  DEVICE void find_residual(Rows rows, const Real *of_base) const {
    Real *residual = list.spare_vector();
    list.combine(rows, list.factors(), [&](int column, Quad<Real> sum) {
      Quad<Real> y = read_quad<Real>(list.solution() + column);
      Quad<Real> shifted = of_base ? read_quad<Real>(of_base + column) : Quad<Real>{};
#pragma unroll
      for (int i = 0; i < GS_QUAD; i++) sum.at[i] -= shifted.at[i] + ridge * y.at[i];
      write_quad(residual + column, sum);
    });
    __syncthreads();
    if (!Inner) return;
    list.template project<false>(rows, residual, nullptr, [&](int entry, Dots dots) {
      list.weights()[entry] = dots.with_x;
    });
    __syncthreads();
  }

  DEVICE Real weight(int entry) const { return Inner ? scale : list.weights()[entry] * scale; }

  // G is never formed, so these stand in for the norms that need it.
  struct Bounds {
    double largest_term; // of w |a|^2 / d
    double along_first;  // the Rayleigh quotient of A' W A at the list's first vector
    double rhs;          // the square of a lower bound on the norm of sum(|r| |a|)
    bool has_rhs;        // some r is not 0
  };

  DEVICE Bounds lower_bounds() const {
    Real largest = 0;
    bool has_rhs = false;
    double along = 0, rhs = 0, first = list.squares()[0];
    for (int entry = lane(); entry < list.count; entry += GS_WARP) {
      largest = fmax(largest, weight(entry) * list.squares()[entry]);
      has_rhs |= list.rhs()[entry] != 0;
      along += weight(entry) * squared(list.overlaps()[entry]);
      rhs += squared(list.rhs()[entry]) * (Inner ? 1 : list.squares()[entry]);
    }
    along = sum_of_lanes(along);
    return {max_of_lanes(largest), first > 0 ? along / first : 0, sum_of_lanes(rhs),
            any_lane(has_rhs)};
  }

  static DEVICE double sum_of_squares(const Real *values, int count) {
    double sum = 0;
    for (int n = lane(); n < count; n += GS_WARP) sum += squared(values[n]);
    return sum_of_lanes(sum);
  }
};

} // namespace gs
