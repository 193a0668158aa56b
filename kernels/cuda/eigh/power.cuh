// A power of G from its eigenvalues and eigenvectors, or its product with the rows of X.
#pragma once

#include "group.cuh"

namespace gs {

template <class Group>
struct Power {
  using Real = typename Group::Real;
  const Group &group;
  const gs_gram_call &call;
  const gsyrk_eigh_results &results;
  int64_t batch;
  int present; // the rows that are not padding; none for an empty list

  // Raises the eigenvalues, which are in `unit`s and have at most the magnitude `norm`. Returns
  // whether G has the power.
  DEVICE bool raise_values(Real unit, Real norm) const {
    double floor = gs_power_floor(&call.p, results.exponent, norm);
    bool fails = false;
    for (int k = group.rank; k < present; k += group.size) {
      double value = group.tridiagonal()[k].first;
      fails |= !(value > floor);
      if (isfinite(floor)) value = fmax(value, 0.0);
      fails |= !isfinite(terms()[k].second = pow(value * unit, results.exponent));
    }
    return !group.any(fails);
  }

  // Each element is a sum of (v_row v_column) f, which makes the power exactly symmetric.
  DEVICE void write(bool is_wanted) const {
    int side = group.side, rows = gs_power_rows(&call.p, &results);
#pragma unroll 1
    for (int row = 0; row < rows; row++) {
      for (int k = group.rank; k < present; k += group.size)
        terms()[k].first = results.apply ? projection(row, k) : group.at(row, k);
      group.sync();
      typename Group::Rows sums = {};
#pragma unroll 8
      for (int k = 0; group.has_rows() && k < present; k++) {
        auto vector = group.own(k);
        Pair<Real> term = terms()[k];
        group.each(
            [&](int n) { sums.at[n] = fma(vector.at[n] * term.first, term.second, sums.at[n]); });
      }
      with_output<Real>(results.power, call.p.out_type, [&](auto *power) {
        power += (batch * rows + (results.apply ? row : group.lines()[row])) * side;
        group.each([&](int n) {
          if (is_wanted && group.row(n) < side)
            write_value(call, power + group.lines()[group.row(n)],
                        group.row(n) < present ? sums.at[n] : 0);
        });
      });
      group.sync();
    }
  }

private:
  // For each eigenvector: its factor in the current row, and its eigenvalue's power.
  DEVICE Pair<Real> *terms() const { return group.work(0); }

  // The product of a row of X with eigenvector k.
  DEVICE Real projection(int row, int k) const {
    const Real *x =
        static_cast<const Real *>(results.apply) + (batch * results.apply_rows + row) * group.side;
    Real sum = 0;
#pragma unroll 4
    for (int n = 0; n < present; n++) sum += x[group.lines()[n]] * group.at(n, k);
    return sum;
  }
};

} // namespace gs
