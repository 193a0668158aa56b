// What the methods for the tridiagonal matrix T share.
#pragma once

#include "group.cuh"

namespace gs {

// An element beside the diagonal is raised to at least this. That is far less than rounding
// changes, and it keeps T's leading minors in range for a few rows.
template <class Real>
constexpr Real LEAST_COUPLING = sizeof(Real) == 4 ? 0x1p-30 : 0x1p-60;

// The power of two by whose square x is brought near 1.
DEVICE float root_scale(float x) {
  return __uint_as_float(0x5f000000 - (__float_as_uint(x) >> 1 & 0x3f800000));
}
DEVICE double root_scale(double x) {
  return __hiloint2double(0x5fe00000 - (__double2hiint(x) >> 1 & 0x3ff00000), 0);
}

// Whether the element to the left of a row's diagonal is negligible.
template <class Real>
DEVICE bool splits_above(const Pair<Real> *t, int row) {
  constexpr Real EPSILON = sizeof(Real) == 4 ? 0x1p-23 : 0x1p-52;
  Real scale = fabs(t[row - 1].first) + fabs(t[row].first);
  return fabs(t[row].second) <= fmax(EPSILON * scale, LEAST_COUPLING<Real>);
}

// The last row up to `row` that does not hold an eigenvalue yet, or 0.
template <class Real>
DEVICE int last_coupled_row(const Pair<Real> *t, int row) {
  while (row > 0 && splits_above(t, row)) row--;
  return row;
}

} // namespace gs
