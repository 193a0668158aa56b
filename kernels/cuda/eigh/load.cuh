// Brings a batch's G into its group's memory, scaled so that no later step overflows or underflows.
#pragma once

#include "group.cuh"

namespace gs {

// Fills lines(), and returns how many of them are not the inner form's padding. With those last, no
// reflection or rotation touches them, so each keeps the eigenvalue 0 and a unit vector.
template <class Group>
DEVICE int order_lines(const Group &group, const gs_gram_call &call, const List &list) {
  bool inner = call.p.form == GSYRK_INNER;
  int16_t *is_present = group.order();
  int present = 0;
  for (int line = group.rank; line < group.side; line += group.size) {
    present += is_present[line] = !inner || list.entry(call, line) >= 0;
    group.lines()[line] = line;
  }
  present = group.sum(present);
  for (int line = group.rank; present < group.side && line < group.side; line += group.size) {
    int before = 0;
    for (int n = 0; n < line; n++) before += is_present[n];
    group.lines()[is_present[line] ? before : present + line - before] = line;
  }
  group.sync();
  return present;
}

// Divides G by a power of two, so that no element exceeds 4, and returns that. If G is not finite,
// it returns NaN and leaves zeros.
template <class Group, class Real>
DEVICE Real load_scaled(const Group &group, const Real *gram) {
  using Rows = typename Group::Rows;
  constexpr int IN_FLIGHT = 4, MOST_EXPONENT = sizeof(Real) == 4 ? 126 : 1022;
  int side = group.side, end = group.has_rows() ? group.padded : 0, lines[Group::ROWS];
  group.each([&](int n) { lines[n] = group.row(n) < side ? group.lines()[group.row(n)] : -1; });
  Real largest = 0, zero = 0; // 0 times Inf or NaN is NaN
#pragma unroll 1
  for (int first = 0; first < end; first += IN_FLIGHT) {
    Rows loaded[IN_FLIGHT] = {};
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++)
      group.each([&](int n) {
        if (first + i < side && lines[n] >= 0)
          loaded[i].at[n] = gram[group.lines()[first + i] * side + lines[n]];
      });
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++) {
      group.own(first + i) = loaded[i];
      for (Real value : loaded[i].at)
        largest = fmax(largest, fabs(value)), zero = fma(value, Real(0), zero);
    }
  }
  largest = group.largest(zero == 0 ? largest : Real(INFINITY));
  int exponent = largest > 0 ? min(max(ilogb(largest), -MOST_EXPONENT), MOST_EXPONENT) : 0;
  Real scale = ldexp(Real(1), -exponent);
#pragma unroll 4
  for (int column = 0; column < end; column++) {
    Rows own = group.own(column);
    for (Real &value : own.at) value = isfinite(largest) ? value * scale : 0;
    group.own(column) = own;
  }
  return isfinite(largest) ? ldexp(Real(1), exponent) : Real(NAN);
}

} // namespace gs
