// The eigenvector of the least or the largest eigenvalue alone, by inverse iteration on T.
//
// With a shift just outside the spectrum, and suitable signs, T is positive definite and has no
// positive element beside its diagonal. It then needs no pivoting, and the wanted vector has no
// negative component, so a vector of ones is a start that cannot fail.
#pragma once

#include "householder.cuh"

namespace gs {

template <class Group>
struct ExtremeVector {
  using Real = typename Group::Real;
  const Group &group;
  int present; // the rows that are not the inner form's padding

  // Call it before the QR iteration changes T.
  DEVICE void keep_tridiagonal() const {
    for (int row = group.rank; row <= group.side; row += group.size)
      kept()[row] = group.tridiagonal()[row];
  }

  // Leaves the vector in a column of the group's matrix, which holds the reflections. `norm` is the
  // largest magnitude of an eigenvalue.
  DEVICE void find(bool is_least, Real value, Real norm, int column) const {
    constexpr Real FIRST_MARGIN = sizeof(Real) == 4 ? 0x1p-21 : 0x1p-50;
    Real sign = is_least ? 1 : -1;
    if (group.rank == 0) {
      // The computed eigenvalue may lie inside the spectrum by a rounding error.
      Real margin = FIRST_MARGIN * fmax(norm, Real(1));
      while (!(factor(sign, value, margin, column) && iterate()) && isfinite(margin)) margin *= 2;
      restore_signs(sign);
    }
    group.sync();
    typename Group::Rows x;
    group.each(
        [&](int n) { x.at[n] = group.row(n) < group.side ? steps()[group.row(n)].second : 0; });
    x = multiply_by_q(group, x);
    Real square = 0;
    for (Real part : x.at) square += part * part;
    Real scale = 1 / sqrt(group.sum(square));
    for (Real &part : x.at) part *= scale;
    if (group.has_rows()) group.own(column) = x;
    group.sync();
  }

private:
  DEVICE Pair<Real> *kept() const { return group.work(1); }
  // For each row: the inverse of its pivot, and its component.
  DEVICE Pair<Real> *steps() const { return group.work(2); }

  // Returns whether the shifted matrix is positive definite. It also sets the start: ones in the
  // rows that are not padding, or a unit vector if `own`, the eigenvalue's row, is padding.
  DEVICE bool factor(Real sign, Real value, Real margin, int own) const {
    Real inverse = 0;
    bool good = true;
#pragma unroll 2
    for (int row = 0; row < group.side; row++) {
      auto [diagonal, left] = kept()[row];
      Real pivot = (sign * (diagonal - value) + margin) - left * left * inverse;
      good &= pivot > 0;
      steps()[row] = {inverse = 1 / pivot, Real(own < present ? row < present : row == own)};
    }
    return good;
  }

  // Scales the largest component to 1, and returns whether that was finite.
  DEVICE bool iterate() const {
    constexpr int ITERATIONS = 3;
    Real largest = 1;
#pragma unroll 1
    for (int n = 0; n < ITERATIONS; n++) {
      Real x = 0, scale = 1 / largest;
#pragma unroll 4
      for (int row = 0; row < group.side; row++) {
        Pair<Real> &step = steps()[row];
        step.second = x = fma(fabs(kept()[row].second), x, step.second * scale) * step.first;
      }
      largest = x = 0;
#pragma unroll 4
      for (int row = group.side - 1; row >= 0; row--) {
        Pair<Real> &step = steps()[row];
        step.second = x = fma(fabs(kept()[row + 1].second) * step.first, x, step.second);
        largest = x <= largest ? largest : x;
      }
    }
    for (int row = 0; row < group.side; row++) steps()[row].second *= 1 / largest;
    return isfinite(largest);
  }

  DEVICE void restore_signs(Real sign) const {
    bool flips = false;
#pragma unroll 4
    for (int row = 1; row < group.side; row++) {
      flips ^= sign * kept()[row].second > 0;
      if (flips) steps()[row].second *= -1;
    }
  }
};

} // namespace gs
