// One dimension of a batch's centre.
#pragma once

#include "lists.cuh"

namespace gs {

// The centre is high + low. They are kept apart because, for data far from the origin, the rounding
// error of their sum could be as large as the data's spread.
template <class Real>
struct alignas(2 * sizeof(Real)) Center {
  Real high = 0, low = 0;

  DEVICE Real removed_from(Real x) const { return (x - high) - low; }

  // The centre that lies `distance` beyond `high`, with as much of it as possible in its high term.
  DEVICE Center moved_to(Real distance) const {
    Real rounded = high + distance;
    return {rounded, distance - (rounded - high)};
  }

  // The centre high + low, from two f64 terms.
  static DEVICE Center split(double high, double low) {
    Real rounded = high + low;
    if (!isfinite(rounded)) return {rounded, 0};
    return {rounded, static_cast<Real>((high - rounded) + low)};
  }

  // The caller's centre, or the mean that the statistics kernel has written.
  static DEVICE Center stored(const gs_gram_call &call, int64_t batch, int64_t dim) {
    const gsyrk_problem &p = call.p;
    if (!p.centering || dim >= p.dim) return {};
    if (p.centering == GSYRK_CENTER_MEAN) {
      const Real *mean = static_cast<const Real *>(call.means) + 2 * batch * p.dim + dim;
      return {mean[0], mean[p.dim]};
    }
    int64_t at = batch * p.center_stride + dim;
    if (p.center_type == GSYRK_F32) return {static_cast<const float *>(p.centers)[at], 0};
    return split(static_cast<const double *>(p.centers)[at], 0);
  }

  // The mean, from sum(w (x - anchor)). With one of the batch's own values as the anchor, a
  // constant dimension centres to exactly 0.
  static DEVICE Center mean(Real anchor, Real weighted_sum, double total_weight) {
    return {anchor, total_weight == 0 ? Real(NAN) : weighted_sum / static_cast<Real>(total_weight)};
  }
};

// Counts a batch whose weights sum to 0, unless it has been counted for its divisor.
DEVICE void report_undefined_mean(const gs_gram_call &call) {
  if (!call.scales) add_to_counter(&call.findings->undefined_means, 1);
}

// The mean is taken in the same pass as the product, by the updating formula of Chan, Golub and
// LeVeque. Let `seen` entries have the mean m, and the `count` entries of the next step add up to
// count * m + e. If this step is centred on m + e / (n + sqrt(seen * n)), with n = seen + count,
// its products are exactly what the sum about the new mean m + e / n gains. So nothing is ever
// subtracted from the sums, and nothing cancels.
template <class Real>
struct alignas(16) MeanUpdate {
  Real count, to_center, to_mean; // the last two are the factors of e
  int is_first;

  MeanUpdate() = default;
  DEVICE MeanUpdate(int seen, int added) : count(added), is_first(seen == 0) {
    Real n = max(seen + added, 1);
    if constexpr (sizeof(Real) == 4) {
      to_center = __fdividef(1, n + ptx::approximate_sqrt(seen * n));
      to_mean = __fdividef(1, n);
    } else {
      Real product = seen * n, root = is_first ? 0 : product * rsqrt(product);
      Real both = __drcp_rn(n * (n + root));
      to_center = both * n, to_mean = both * (n + root);
    }
  }

  // Moves the mean, given the sum of the step's x - mean.high. Returns what the step must subtract
  // besides mean.high.
  DEVICE Real apply(Center<Real> &mean, Real sum) const {
    Real low = mean.low, excess = sum - count * low;
    mean = mean.moved_to(low + to_mean * excess);
    return low + to_center * excess;
  }
};

// A mean is summed as a distance from an anchor, and is rounded relative to that distance. G does
// not notice, since it is least at the mean, but b does if the anchor is an outlier. So where b is
// wanted, the mean is taken again, with the first result as its anchor.
DEVICE int passes_for_mean(const gsyrk_problem &p) {
  return p.rhs || p.rhs_value != 0 || p.response ? 2 : 1;
}

// The first lane whose weight has the largest magnitude, to within a few parts in a million. A mean
// loses least to rounding when it is taken about the heaviest entry.
template <class Real>
DEVICE int heaviest_lane(Real weight) {
  uint32_t leading_bits =
      sizeof(Real) == 8 ? __double2hiint(fabs(weight)) : __float_as_uint(fabs(weight));
  uint32_t key = leading_bits + (weight != 0);
  return __ffs(lanes_where(key == __reduce_max_sync(ALL_LANES, key))) - 1;
}

} // namespace gs
