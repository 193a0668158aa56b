// Decides whether a batch's system was solved, and writes its solution and its info. A group of
// Width lanes looks after one batch, and all lanes of the warp call these functions together.
#pragma once

#include "kernels.h"
#include "kernels/cuda/gram/finish.cuh"
#include "kernels/cuda/gram/no_matrix.cuh"

namespace gs {

// OK means that no failure is known yet. NOT_FINITE is a failure whose cause is NaN or Inf.
enum class SolveStatus { OK, EMPTY, FAILED, NOT_FINITE };

// A pivot that is no larger than this may be mere rounding error. `diagonal` is G's element there.
DEVICE double pivot_floor(double diagonal) { return fabs(diagonal) * gs_pivot_floor(GSYRK_F64); }
DEVICE float pivot_floor(float diagonal) {
  constexpr float LARGEST_SUBNORMAL = 0x1.fffffcp-127f;
  return fmaxf(fabsf(diagonal) * float(gs_pivot_floor(GSYRK_F32)), LARGEST_SUBNORMAL);
}

// 1 / sqrt(pivot), for a pivot that is above its floor.
DEVICE double inverse_root(double pivot) { return rsqrt(pivot); }
DEVICE float inverse_root(float pivot) { return ptx::rsqrt_of_normal(pivot); }

// The ridge of a batch whose side is more than GS_WARP_TILE.
template <class Real>
DEVICE Real ridge_with_trace(const gs_gram_call &call, int64_t batch) {
  return ridge_of<Real>(call.p, batch, gs_needs_trace(&call.p) ? stored_trace(call, batch) : 0);
}

// What is added to an element of b.
template <class Real>
DEVICE Real prior_at(const gsyrk_problem &p, int64_t batch, int line) {
  return p.prior && line < p.dim ? static_cast<const Real *>(p.prior)[batch * p.dim + line] : 0;
}

// The status that follows from the count of a batch's entries, before any factorisation.
template <class Real>
DEVICE SolveStatus status_from_count(const gsyrk_problem &p, int64_t batch, EntryCount entries) {
  if (entries.bad) return SolveStatus::FAILED;
  if (entries.count == 0) return SolveStatus::EMPTY;
  return gs_singular_by_count(&p, entries.count, ridge_of<Real>(p, batch, 1)) ? SolveStatus::FAILED
                                                                              : SolveStatus::OK;
}

// Whether a batch that is not empty can be singular by its count.
template <class Real>
DEVICE bool depends_on_count(const gsyrk_problem &p, int64_t batch) {
  return !p.base && !gs_needs_trace(&p) && ridge_of<Real>(p, batch, 1) == 0;
}

// status_from_count, reading no more of the list than it needs. A later bad index shows as NaN in
// G.
template <class Real, int Width = GS_WARP>
DEVICE SolveStatus status_from_list(const gs_gram_call &call, const List &list) {
  const gsyrk_problem &p = call.p;
  int64_t enough = gs_side(&p) == 0                        ? list.length
                   : depends_on_count<Real>(p, list.batch) ? p.dim + 2
                                                           : 1;
  return status_from_count<Real>(p, list.batch, count_up_to<Width>(call, list, enough));
}

// What all threads of a batch have found while they solved it.
struct Outcome {
  bool finite_system, good_pivots, finite_x;

  DEVICE bool is_solved() const { return finite_system && good_pivots && finite_x; }
};

// A bad pivot makes x NaN too, so NaN in x counts as the cause only if the pivots were good.
template <class Real, int Width = GS_WARP>
DEVICE SolveStatus final_status(const gs_gram_call &call, List list, SolveStatus by_count,
                                Outcome found) {
  if (by_count != SolveStatus::OK || found.finite_system) list.length = 0;
  bool no_matrix = any_lane(list.length > 0) && has_no_matrix<Real, Width>(call, list);
  if (by_count != SolveStatus::OK) return by_count;
  if (!found.finite_system) return no_matrix ? SolveStatus::FAILED : SolveStatus::NOT_FINITE;
  if (!found.good_pivots) return SolveStatus::FAILED;
  return found.finite_x ? SolveStatus::OK : SolveStatus::NOT_FINITE;
}

// Writes one element of a batch's solution, unless `row` is past the last: x if the status is OK,
// 0 for an empty list, and NaN after a failure.
template <class Real>
DEVICE void write_solution(const gs_gram_call &call, const gsyrk_solve_results &output,
                           int64_t batch, int64_t row, SolveStatus status, Real x) {
  Real value = status == SolveStatus::OK ? x : status == SolveStatus::EMPTY ? 0 : Real(NAN);
  int64_t side = gs_side(&call.p);
  if (row >= side) return;
  with_output<Real>(output.solution, call.p.out_type, [&](auto *solution) {
    write_value(call, solution + batch * side + row, value);
  });
}

// Writes a batch's info, and counts a failure. One thread calls it.
DEVICE void write_info(const gs_gram_call &call, const gsyrk_solve_results &output, int64_t batch,
                       SolveStatus status) {
  bool failed = status == SolveStatus::FAILED || status == SolveStatus::NOT_FINITE;
  output.info[batch] = failed;
  if (failed) add_to_counter(&call.findings->failed_solves, 1);
  if (status == SolveStatus::NOT_FINITE) add_to_counter(&call.findings->nonfinite_solves, 1);
}

} // namespace gs
