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

template <class Real>
struct Columns {
  const gs_gram_call &call;
  const gsyrk_solve_results &output;
  int64_t batch;
  int side;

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
  DEVICE bool write(ColumnGroup group, int thread, int threads, X x) const {
    bool finite = true;
    void *array = group.of_inverse ? output.inverse : output.solution;
    with_output<Real>(array, call.p.out_type, [&](auto *to) {
      to += batch * (group.of_inverse ? side : responses()) * side;
#pragma unroll 1
      for (int n = 0; n < group.count; n++) {
        int column = group.first + n;
#pragma unroll 1
        for (int line = (group.of_inverse ? column : 0) + thread; line < side; line += threads) {
          Real value = x(n, line);
          finite &= isfinite(value);
          write_value(call, to + column * side + line, value);
          if (group.of_inverse && line > column)
            write_value(call, to + line * side + column, value);
        }
      }
    });
    return finite;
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
