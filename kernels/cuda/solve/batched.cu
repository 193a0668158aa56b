// What goes before and after a library's batched Cholesky and substitution.
#include "solve.h"
#include "verdict.cuh"

namespace gs {
namespace {

template <class Real>
struct Batch {
  int64_t number;
  int side;
  Real *matrix, *vector, *diagonal;

  DEVICE explicit Batch(const gs_batched_args &args)
      : number(warp_in_launch()), side(gs_side(&args.call.p)),
        matrix(static_cast<Real *>(args.call.gram) + number * side * side),
        vector(static_cast<Real *>(args.vectors) + number * side),
        diagonal(static_cast<Real *>(args.diagonals) + number * side) {}
};

template <class Real>
__global__ void __launch_bounds__(GS_CTA_WARPS *GS_WARP, 8)
    before_cholesky(const __grid_constant__ gs_batched_args args) {
  const gs_gram_call &call = args.call;
  Batch<Real> batch(args);
  if (batch.number >= call.p.batches) return;
  List list = List::of(call, batch.number);
  for (int line = lane(); line < batch.side; line += GS_WARP) {
    Real &diagonal = batch.matrix[line * (batch.side + 1)];
    if (call.p.form == GSYRK_INNER) {
      bool present = list.entry(call, line) >= 0;
      batch.vector[line] = present ? list.rhs<Real>(call.p, line) : 0;
      if (!present) diagonal = 1; // so that padding solves to 0
    }
    batch.diagonal[line] = diagonal;
  }
  if (lane() == 0)
    args.matrix_list[batch.number] = batch.matrix, args.vector_list[batch.number] = batch.vector;
}

template <class Real>
__global__ void __launch_bounds__(GS_CTA_WARPS *GS_WARP, 8)
    after_cholesky(const __grid_constant__ gs_batched_args args) {
  const gs_gram_call &call = args.call;
  Batch<Real> batch(args);
  if (batch.number >= call.p.batches) return;
  Verdict verdict = verdict_of<Real>(call.p, batch.number,
                                     List::of(call, batch.number).own_tally(call).of_lanes(true));
  bool sound = batch.side == 0 || args.library_info[batch.number] == 0;
  for (int line = lane(); line < batch.side; line += GS_WARP) {
    Real root = batch.matrix[line * (batch.side + 1)];
    sound &= root * root > pivot_floor(batch.diagonal[line]) && isfinite(batch.vector[line]);
  }
  if (any_lane(!sound) && verdict == Verdict::OPEN) verdict = Verdict::FAILED;
  for (int line = lane(); line < batch.side; line += GS_WARP)
    write_solution(call, batch.number, line, verdict, batch.vector[line]);
  if (lane() == 0) write_info(call, batch.number, verdict);
}

} // namespace
} // namespace gs

const void *gs_before_cholesky_kernel(gsyrk_type real) {
  return GS_KERNEL_FOR_REAL(real, gs::before_cholesky);
}
const void *gs_after_cholesky_kernel(gsyrk_type real) {
  return GS_KERNEL_FOR_REAL(real, gs::after_cholesky);
}
