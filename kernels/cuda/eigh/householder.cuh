// G = Q T Q', with T tridiagonal and Q a product of Householder reflections I - v v'. Both
// triangles of G are kept, so that a thread needs only its own rows for a product with a vector.
#pragma once

#include "group.cuh"

namespace gs {

// One pass over the thread's rows, from column `first` or a little before: update(element, n, the
// column's pair in work(0)) changes each element, and the result is the changed rows' product with
// the vector in work(1). Earlier columns in the same chunk are visited too, so the vector must be 0
// there, and the update must not change any that is still needed.
template <class Group, class Update>
DEVICE typename Group::Rows update_and_multiply(const Group &group, int first, Update update) {
  using Real = typename Group::Real;
  typename Group::Rows product = {};
  if (!group.has_rows() || group.row(Group::ROWS - 1) < first) return product;
#pragma unroll 1
  for (int start = first & -Group::CHUNK; start < group.padded; start += Group::CHUNK) {
    typename Group::Rows columns[Group::CHUNK];
#pragma unroll
    for (int i = 0; i < Group::CHUNK; i++)
      columns[i] = group.own(start + i / Group::RUN * Group::RUN, i % Group::RUN);
#pragma unroll
    for (int i = 0; i < Group::CHUNK; i++) {
      Pair<Real> pair = group.work(0)[start + i];
      Real factor = group.work(1)[start + i].first;
      group.each([&](int n) {
        update(columns[i].at[n], n, pair);
        product.at[n] += columns[i].at[n] * factor;
      });
    }
#pragma unroll
    for (int i = 0; i < Group::CHUNK; i++)
      group.own(start + i / Group::RUN * Group::RUN, i % Group::RUN) = columns[i];
  }
  return product;
}

// Gives the whole group two vectors, of which each thread has its own rows.
template <class Group, class Rows>
DEVICE void share(const Group &group, int array, Rows first, Rows second) {
  if (group.has_rows())
    group.each([&](int n) { group.work(array)[group.row(n)] = {first.at[n], second.at[n]}; });
}

// Turns column k into the v that clears it below row k + 1, and stores what is left in T.
template <class Group, class Rows>
DEVICE Rows reflection_of(const Group &group, int k, Rows column) {
  using Real = typename Group::Real;
  constexpr Real NEGLIGIBLE_SQUARE = sizeof(Real) == 4 ? 0x1p-80 : 0x1p-200;
  Pair<Real> *t = group.tridiagonal();
  Real square = 0;
  group.each([&](int n) {
    if (group.row(n) == k) t[k].first = column.at[n];
    if (group.row(n) == k + 1) t[k + 1].second = column.at[n];
    if (group.row(n) > k + 1) square += column.at[n] * column.at[n];
  });
  square = group.sum(square);
  Real top = t[k + 1].second, left = -copysign(sqrt(top * top + square), top);
  bool reflects = square > NEGLIGIBLE_SQUARE;
  Real scale = reflects ? 1 / sqrt(left * (left - top)) : 0;
  group.each([&](int n) {
    Real value = group.row(n) > k + 1 ? column.at[n] : group.row(n) == k + 1 ? top - left : 0;
    column.at[n] = reflects ? value * scale : 0;
  });
  share(group, 1, column, column);
  group.sync();
  if (reflects && group.rank == 0) t[k + 1].second = left;
  return column;
}

// Fills tridiagonal(), and leaves each v in the column that it has cleared. A step's update,
// G -= v w' + w v', is put off to the pass that multiplies by the next v.
template <class Group>
DEVICE void tridiagonalize(const Group &group) {
  using Real = typename Group::Real;
  typename Group::Rows v = {}, w = {};
  auto update = [&](Real &value, int n, Pair<Real> pair) {
    value = fma(-v.at[n], pair.second, fma(-w.at[n], pair.first, value));
  };
  for (int n = group.rank; n < group.array_pairs(); n += group.size) group.tridiagonal()[n] = {};
#pragma unroll 1
  for (int k = 0; k < group.side; k++) {
    share(group, 0, v, w);
    group.sync();
    auto column = group.own_or_zeros(k);
    group.each([&](int n) { update(column.at[n], n, group.work(0)[k]); });
    auto next = reflection_of(group, k, column);
    auto product = update_and_multiply(group, k + 1, update);
    if (group.has_rows()) group.own(k) = next;
    Real square = 0;
    group.each([&](int n) { square += next.at[n] * product.at[n]; });
    Real half = group.sum(square) / 2;
    v = next;
    group.each([&](int n) { w.at[n] = group.row(n) > k ? product.at[n] - half * v.at[n] : 0; });
  }
  group.sync();
}

// Replaces the reflections by Q. In place they can be multiplied only from the last one back, and
// by rows that gives Q', which is then transposed.
template <class Group>
DEVICE void form_q(const Group &group) {
  using Real = typename Group::Real;
  typename Group::Rows v = {}, product = {};
#pragma unroll 1
  for (int k = group.side - 1; k >= 0; k--) {
    typename Group::Rows next = {}, unit;
    group.each([&](int n) { unit.at[n] = group.row(n) == k; });
    if (k > 0) next = group.own_or_zeros(k - 1);
    if (group.has_rows()) group.own(k) = unit;
    share(group, 0, v, v);
    share(group, 1, next, next);
    group.sync();
    product = update_and_multiply(group, k, [&](Real &value, int n, Pair<Real> pair) {
      value -= product.at[n] * pair.first;
    });
    v = next;
    group.sync();
  }
  for (int column = 1; column < group.side; column++)
#pragma unroll 1
    for (int row = group.rank; row < column; row += group.size) {
      Real above = group.at(row, column);
      group.at(row, column) = group.at(column, row);
      group.at(column, row) = above;
    }
  group.sync();
}

// Q x, from the reflections.
template <class Group, class Rows>
DEVICE Rows multiply_by_q(const Group &group, Rows x) {
#pragma unroll 1
  for (int k = group.side - 3; k >= 0; k--) {
    Rows v = group.own_or_zeros(k);
    typename Group::Real product = 0;
    group.each([&](int n) { product += v.at[n] * x.at[n]; });
    product = group.sum(product);
    group.each([&](int n) { x.at[n] -= product * v.at[n]; });
  }
  return x;
}

} // namespace gs
