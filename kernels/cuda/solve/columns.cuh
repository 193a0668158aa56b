// The results of a solve that is not plain. A column is a further right-hand side: first those of
// the responses, and then those of the identity, whose solutions make up the inverse.
#pragma once

#include "status.cuh"

namespace gs {

// Up to `width` columns of one kind.
struct ColumnGroup {
  bool of_inverse;
  int first, count;

  // The inverse is symmetric, so the lines before this are left to other groups.
  DEVICE int first_line() const { return of_inverse ? first : 0; }
};

// The logarithm of a product. Exponents are added exactly, since the logarithms of large and small
// factors would each be rounded by more than their sum may be.
struct LogOfProduct {
  double of_fractions = 0;
  int exponent = 0;

  template <class Real>
  DEVICE void multiply(Real factor) {
    int own;
    of_fractions += log(frexp(factor, &own));
    exponent += own;
  }

  template <int Width>
  DEVICE double of_lanes() const {
    return sum_of_lanes<Width>(of_fractions) + sum_of_lanes<Width>(exponent) * M_LN2;
  }
};

template <class Real>
struct Columns {
  const gs_gram_call &call;
  const gsyrk_solve_results &output;
  int64_t batch;
  int side;
  int overflowed = 0; // of the thread's written values; they count only if the batch is solved

  DEVICE int responses() const { return call.p.response ? call.p.responses : 0; }

  template <class Visit>
  DEVICE void each_group(int width, Visit visit) const {
    int of_responses = gs_round_up(responses(), width);
#pragma unroll 1
    for (int at = 0; at < of_responses + (output.inverse ? side : 0); at += width) {
      bool of_inverse = at >= of_responses;
      int first = of_inverse ? at - of_responses : at;
      visit(ColumnGroup{of_inverse, first, min(width, (of_inverse ? side : responses()) - first)});
    }
  }

  // An element of a group's right-hand sides. The responses' are at `place` in call.rhs.
  DEVICE Real rhs(ColumnGroup group, int column, int line, int64_t place) const {
    if (column >= group.count || line >= side) return 0;
    column += group.first;
    if (!group.of_inverse)
      return static_cast<const Real *>(call.rhs)[(place * responses() + column) * side + line];
    if (line != column) return 0;
    return call.p.form == GSYRK_OUTER || List::of(call, batch).entry(call, line) >= 0;
  }

  // Writes a group's solutions, x(column, line), by `threads` threads. Returns whether the thread's
  // own are finite.
  template <class X>
  DEVICE bool write(ColumnGroup group, int thread, int threads, X x) {
    bool finite = true;
    void *array = group.of_inverse ? output.inverse : output.solution;
    with_output<Real>(array, call.p.out_type, [&]<class Out>(Out *to) {
      to += batch * (group.of_inverse ? side : responses()) * side;
#pragma unroll 1
      for (int n = 0; n < group.count; n++) {
        int column = group.first + n;
#pragma unroll 1
        for (int line = (group.of_inverse ? column : 0) + thread; line < side; line += threads) {
          Real value = x(n, line);
          finite &= isfinite(value);
          bool mirrors = group.of_inverse && line > column;
          Out rounded = Rounded<Out>::of(value, value, call.p.out_type).at(0);
          to[column * side + line] = rounded;
          if (mirrors) to[line * side + column] = rounded;
          if (sizeof(Out) < sizeof(Real) && overflows(value, call.p.out_type))
            overflowed += 1 + mirrors;
        }
      }
    });
    return finite;
  }

  DEVICE void count_overflows() const {
    if (overflowed) add_to_counter(&call.findings->overflows, overflowed);
  }

  // One thread calls it.
  DEVICE void write_logdet(Real logdet) const {
    if (output.logdet)
      with_output<Real>(output.logdet, call.p.out_type,
                        [&](auto *to) { write_value(call, to + batch, logdet); });
  }

  // Makes every result but info 0 for an empty list, and NaN after a failure. A barrier must part
  // it from `write`.
  DEVICE void write_unsolved(SolveStatus status, int thread, int threads) const {
    Real value = status == SolveStatus::EMPTY ? 0 : Real(NAN);
    fill_batch(call, output.solution, batch, call.p.responses * side, value, thread, threads);
    fill_batch(call, output.inverse, batch, side * side, value, thread, threads);
    if (thread == 0) write_logdet(value);
  }
};

} // namespace gs
