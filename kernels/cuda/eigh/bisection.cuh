// The eigenvalues of T alone, by bisection. It takes more arithmetic than the QR iteration, but
// every thread has eigenvalues of its own.
#pragma once

#include "tridiagonal.cuh"

namespace gs {

// Counts the eigenvalues below x, from T's rows: the diagonal element, and the square of the one to
// its left. `rescale` must be called before every 8 rows.
template <class Real>
struct SturmSequence;

// The pivots of T - x I. One that is 0 makes the next infinite, which still counts rightly.
template <>
struct SturmSequence<float> {
  float x, pivot = 1;
  uint32_t below = 0;

  DEVICE void rescale() {}
  DEVICE void add(Pair<float> row) {
    pivot = fmaf(-row.second, ptx::approximate_inverse(pivot), row.first - x);
    below += __float_as_uint(pivot) >> 31;
  }
};

// Its leading minors, which need no division. Only f64 has the range for them.
template <>
struct SturmSequence<double> {
  double x, minor = 1, before = 0;
  uint32_t below = 0;

  DEVICE void rescale() {
    double root = root_scale(fabs(minor) + fabs(before)), scale = root * root;
    minor *= scale, before *= scale;
  }
  DEVICE void add(Pair<double> row) {
    double next = fma(row.first - x, minor, -row.second * before);
    below += static_cast<uint32_t>(__double2hiint(next) ^ __double2hiint(minor)) >> 31;
    before = minor, minor = next;
  }
};

// Leaves the eigenvalues on T's diagonal. It changes only work(0) besides.
template <class Group>
DEVICE void bisect(const Group &group) {
  using Real = typename Group::Real;
  constexpr int HALVINGS = sizeof(Real) == 4 ? 24 : 52, STEP = Group::CHUNK < 8 ? Group::CHUNK : 8;
  constexpr Real LEAST_SQUARE = LEAST_COUPLING<Real> * LEAST_COUPLING<Real>;
  Pair<Real> *t = group.tridiagonal(), *rows = group.work(0);
  int last = last_coupled_row(t, group.side - 1), count = last > 0 ? last + 1 : 0;
  Real norm = 0; // Gershgorin's bound
  for (int row = group.rank; row < count; row += group.size)
    norm = fmax(norm, fabs(t[row].first) + fabs(t[row].second) + fabs(t[row + 1].second));
  norm = group.largest(norm);
  for (int row = group.rank; row < group.padded; row += group.size) {
    Real square = row > 0 ? fmax(t[row].second * t[row].second, LEAST_SQUARE) : 0;
    rows[row] = row < count ? Pair<Real>{t[row].first, square} : Pair<Real>{norm + 1, 0};
  }
  group.sync();
  typename Group::Rows values = {};
  Real distance = norm;
#pragma unroll 1
  for (int halving = 0; halving < HALVINGS && group.row(0) < count; halving++) {
    SturmSequence<Real> sequences[Group::ROWS];
    group.each([&](int n) { sequences[n].x = values.at[n]; });
#pragma unroll 2
    for (int first = 0; first < count; first += STEP) {
      group.each([&](int n) { sequences[n].rescale(); });
#pragma unroll
      for (int i = 0; i < STEP; i++) group.each([&](int n) { sequences[n].add(rows[first + i]); });
    }
    distance /= 2;
    group.each(
        [&](int n) { values.at[n] += sequences[n].below > group.row(n) ? -distance : distance; });
  }
  group.each([&](int n) {
    if (group.row(n) < count) t[group.row(n)].first = values.at[n];
  });
  group.sync();
}

} // namespace gs
