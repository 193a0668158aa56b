// One dimension of a batch's centre.
#pragma once

#include "lists.cuh"

namespace gs {

// high + low, kept apart: data far from the origin would lose its spread in their rounded sum.
template <class Real>
struct Center {
  Real high = 0, low = 0;

  DEVICE Real removed_from(Real x) const { return (x - high) - low; }

  static DEVICE Center split(double high, double low) {
    Real rounded = high + low;
    if (!isfinite(rounded)) return {rounded, 0};
    return {rounded, static_cast<Real>((high - rounded) + low)};
  }

  // The caller's centre, or the mean that the statistics kernel left.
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

// A list that fits one gathered block has its mean taken there.
DEVICE bool takes_own_mean(const gsyrk_problem &p, const List &list) {
  return p.centering == GSYRK_CENTER_MEAN && list.length <= GS_TILE;
}

// What Block::center needs from memory, for the lane's dimension. Apart, so that it can load ahead.
template <class Real>
DEVICE Center<Real> centered_by(const gs_gram_call &call, const List &list, int64_t first_dim) {
  return takes_own_mean(call.p, list) ? Center<Real>{}
                                      : Center<Real>::stored(call, list.batch, first_dim + lane());
}

} // namespace gs
