// What is written for a batch's system.
#pragma once

#include "kernels/cuda/finish.cuh"

namespace gs {

template <class Real>
DEVICE Real pivot_floor(Real diagonal) {
  return diagonal * static_cast<Real>(gs_pivot_floor(sizeof(Real) == 8 ? GSYRK_F64 : GSYRK_F32));
}

// What a batch's list settles before any pivot is seen.
enum class Verdict { OPEN, ZERO, FAILED };

template <class Real>
DEVICE Verdict verdict_of(const gsyrk_problem &p, int64_t batch, Tally tally) {
  if (tally.bad) return Verdict::FAILED;
  if (tally.count == 0) return Verdict::ZERO;
  return gs_singular_by_count(&p, tally.count, ridge_of<Real>(p, batch, 1)) ? Verdict::FAILED
                                                                            : Verdict::OPEN;
}

template <class Real>
DEVICE void write_solution(const gs_gram_call &call, int64_t batch, int line, Verdict verdict,
                           Real x) {
  write_rhs(call, batch, line,
            verdict == Verdict::OPEN   ? x
            : verdict == Verdict::ZERO ? 0
                                       : Real(NAN));
}

// By one thread.
DEVICE void write_info(const gs_gram_call &call, int64_t batch, Verdict verdict) {
  call.info[batch] = verdict == Verdict::FAILED;
  if (verdict == Verdict::FAILED) count_up(&call.findings->failed_solves, 1);
}

} // namespace gs
