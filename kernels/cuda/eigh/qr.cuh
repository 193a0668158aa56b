// The QR iteration on the tridiagonal matrix, with Wilkinson's shift, subtracted explicitly.
//
// Each rotation of a sweep usually waits for the square root of the one before. Here one thread
// runs only the linear recurrence of T's leading minors, as Sameh and Kuck (1977) do. The whole
// group then finds the rotations from those, and the new T from the rotations.
#pragma once

#include "tridiagonal.cuh"

namespace gs {

DEVICE float rough_inverse_root(float x) { return ptx::rsqrt_of_normal(x); }
DEVICE double rough_inverse_root(double x) { return rsqrt(x); }

template <class Group>
struct QrIteration {
  using Real = typename Group::Real;
  using Rotation = Pair<Real>; // its cosine and its sine
  static constexpr int CHUNK = Group::CHUNK, SWEEPS = GS_EIGH_SWEEPS;
  static constexpr int MOST_SWEEPS_PER_ROW = 30;
  static constexpr int STEPS_IN_RANGE =
      sizeof(Real) == 4 ? 2 : 8; // after which the minors must be rescaled

  const Group &group;
  Pair<Real> *t;
  int top, bottom; // the active rows; those after them hold eigenvalues

  DEVICE explicit QrIteration(const Group &group)
      : group(group), t(group.tridiagonal()), top(max(group.side - 1, 0)), bottom(top) {}

  // Leaves the eigenvalues on T's diagonal, and if it `rotates`, turns the group's matrix from Q
  // into the eigenvectors. Without that it changes only work(0). Returns whether it has converged.
  DEVICE bool run(bool rotates) {
    int arrays = rotates ? SWEEPS : 1;
    for (int n = group.rank; n < arrays * group.array_pairs() + SWEEPS; n += group.size)
      group.work(0)[n - SWEEPS] = {1, 0};
    group.sync();
    deflate();
    int used = bottom;
#pragma unroll 1
    for (int sweeps = 0; group.any_group(bottom > 0) && sweeps < MOST_SWEEPS_PER_ROW * group.side;
         sweeps += SWEEPS) {
      int first = group.side, last = bottom;
#pragma unroll 1
      for (int n = 0; n < SWEEPS; n++) {
        if (bottom > 0) first = min(first, top);
        sweep(group.work(rotates ? n : 0), used);
        deflate();
      }
      if (rotates && group.has_rows() && first < last)
        rotate_columns(first & -SWEEPS, last & -SWEEPS);
      used = last;
      group.sync();
    }
    return bottom == 0;
  }

private:
  // Drops the rows that have converged, and finds the next active ones if none is left.
  DEVICE void deflate() {
    bottom = last_coupled_row(t, bottom);
    if (top < bottom) return;
    top = bottom;
    while (top > 0 && !splits_above(t, top)) top--;
  }

  DEVICE Real wilkinson_shift() const {
    Real half = (t[bottom - 1].first - t[bottom].first) / 2,
         square = t[bottom].second * t[bottom].second;
    Real root = sqrt(half * half + square);
    return t[bottom].first - square / (half + copysign(root, half));
  }

  // One QR step on the active rows, if there are any. It leaves the rotations, and the identity for
  // the other rows. From row `used` on they are the identity already.
  DEVICE void sweep(Rotation *rotations, int used) {
    Real shift = bottom > 0 ? wilkinson_shift() : 0;
    if (group.rank == 0) find_minors(shift, rotations);
    group.sync();
#pragma unroll 1
    for (int row = group.rank; row < max(used, bottom + CHUNK); row += group.size)
      rotations[row] = row >= top && row < bottom ? rotation_of(rotations[row], t[row + 1].second)
                                                  : Rotation{1, 0};
    group.sync();
    Pair<Real> rows[Group::ROWS];
    auto each_active = [&](auto visit) {
      group.each([&](int n) {
        int row = top + group.rank + n * group.size;
        if (row <= bottom && bottom > 0) visit(rows[n], row);
      });
    };
    each_active([&](Pair<Real> &value, int row) { value = rotated_row(row, shift, rotations); });
    group.sync();
    each_active([&](Pair<Real> value, int row) { t[row] = value; });
    group.sync();
  }

  // With a the shifted diagonal, and b the elements beside it, the minors and their norms are
  //
  //     m[i+1] = a[i+1] m[i] - b[i]^2 m[i-1],    N[i] = m[i]^2 + b[i]^2 N[i-1].
  //
  // Row i's rotation has the cosine m[i] / sqrt(N[i]). It leaves m[i] and N[i] - m[i]^2 for each.
  DEVICE void find_minors(Real shift, Pair<Real> *found) const {
    Real minor = t[top].first - shift, before = 1, norm = 1;
#pragma unroll 1
    for (int first = top; first < bottom; first += CHUNK) {
      Pair<Real> next[CHUNK];
#pragma unroll
      for (int i = 0; i < CHUNK; i++) next[i] = t[first + i + 1];
#pragma unroll
      for (int i = 0; i < CHUNK; i++) {
        if (i % STEPS_IN_RANGE == 0) {
          Real scale = root_scale(norm);
          minor *= scale, before *= scale, norm *= scale * scale;
        }
        Real square = next[i].second * next[i].second;
        found[first + i] = {minor, square * norm};
        norm = fma(square, norm, minor * minor);
        Real after = fma(next[i].first - shift, minor, -square * before);
        before = minor, minor = after;
      }
    }
  }

  // The last step makes the rotation orthogonal to rounding, and removes the bias of the roots,
  // which would add up over the sweeps.
  static DEVICE Rotation rotation_of(Pair<Real> found, Real coupling) {
    Real inverse = rough_inverse_root(fma(found.first, found.first, found.second));
    Real c = found.first * inverse;
    Real s = copysign(found.second * rough_inverse_root(found.second) * inverse, coupling);
    Real error = fma(-s, s, fma(-c, c, Real(1))) / 2;
    return {fma(c, error, c), fma(s, error, s)};
  }

  // A row of T after the sweep. A rotation adds to one diagonal element what it subtracts from the
  // next, so a small rotation causes only a small rounding error.
  DEVICE Pair<Real> rotated_row(int row, Real shift, const Rotation *rotations) const {
    auto [c0, s0] = rotations[row - 1];
    auto [c1, s1] = rotations[row];
    Pair<Real> own = t[row], next = t[row + 1];
    Real diagonal = own.first - shift, left = rotations[row - 2].first * own.second;
    Real given = s0 * (s0 * diagonal + c0 * left);
    Real taken = s1 * (s1 * (next.first - shift) + c1 * c0 * next.second);
    Real coupling = s0 * (c1 * (c0 * diagonal - s0 * left) + s1 * next.second);
    return {own.first + (taken - given),
            row == top ? 0 : copysign(fmax(fabs(coupling), LEAST_COUPLING<Real>), coupling)};
  }

  // Applies the sweeps' rotations to the thread's rows of the columns from `first` up to `last` +
  // SWEEPS; both are multiples of that. Each sweep runs one column behind the one before, and takes
  // that column from it in registers.
  DEVICE void rotate_columns(int first, int last) const {
    typename Group::Rows held[SWEEPS] = {};
#pragma unroll 1
    for (int start = first; start <= last + SWEEPS; start += CHUNK) {
      typename Group::Rows columns[CHUNK];
#pragma unroll
      for (int i = 0; i < CHUNK; i++)
        columns[i] = group.own(min(start + i / SWEEPS * SWEEPS, last), i % SWEEPS);
#pragma unroll
      for (int i = 0; i < CHUNK; i++)
#pragma unroll
        for (int sweep = 0; sweep < SWEEPS; sweep++) {
          Rotation by = group.work(sweep)[start + i - 1 - sweep];
          group.each([&](int n) {
            Real left = held[sweep].at[n], right = columns[i].at[n];
            columns[i].at[n] = fma(by.first, left, by.second * right);
            held[sweep].at[n] = fma(by.first, right, -by.second * left);
          });
        }
#pragma unroll
      for (int i = 0; i < CHUNK; i++)
        if (int column = start + (i / SWEEPS - 1) * SWEEPS; column >= first && column <= last)
          group.own(column, i % SWEEPS) = columns[i];
    }
  }
};

} // namespace gs
