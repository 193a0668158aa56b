// What a library's GEMM cannot do for itself: pick pages by index, convert and align operands, keep
// long sums accurate, and count overflows. A round is small enough for 32-bit arithmetic.
#include "results.cuh"

namespace gs {
namespace {

DEVICE uint32_t thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <class Factor>
__global__ void gemm_gather(const __grid_constant__ gs_gemm_pieces_args args) {
  const gs_gemm_call &call = args.call;
  const gsyrk_product &p = call.p;
  uint32_t m = p.m, n = p.n, depth = args.depth, pieces = args.pieces;
  uint32_t slot = thread_number() / ((m + n) * depth), at = thread_number() % ((m + n) * depth);
  int64_t batch = call.first_batch + slot / pieces;
  if (batch >= call.end_batch) return;

  bool of_b = at >= m * depth, term_rows = of_b ? !p.trans_b : p.trans_a;
  uint32_t lines = of_b ? n : m;
  if (of_b) at -= m * depth;
  uint32_t line = term_rows ? at % lines : at / depth;
  int64_t term = (args.first_piece + slot % pieces) * depth + (term_rows ? at / lines : at % depth);
  Pages pages = Pages::of(p, batch);
  int64_t offset = of_b ? pages.b * p.stride_b + gs_offset_in_b(&p, term, line)
                        : pages.a * p.stride_a + gs_offset_in_a(&p, line, term);
  Factor value = {};
  if (term < p.k && !pages.bad())
    with_values<Factor>(of_b ? p.b : p.a, p.type,
                        [&](auto *stored) { value = convert<Factor>(stored[offset]); });
  static_cast<Factor *>(args.gathered[of_b])[slot * lines * depth + at] = value;
}

template <class Sum>
__global__ void gemm_finish(const __grid_constant__ gs_gemm_pieces_args args) {
  const gs_gemm_call &call = args.call;
  uint32_t n = call.p.n, values = call.p.m * n, pieces = args.pieces;
  uint32_t own = thread_number() / values, at = thread_number() % values;
  Spot spot{call.first_batch + own, static_cast<int>(at / n), static_cast<int>(at % n)};
  if (spot.batch >= call.end_batch) return;

  double total = args.first_piece ? args.carry[at] : -0.0, part = -0.0; // adding keeps any sign
  for (uint32_t piece = 0; piece < pieces; piece++) {
    part += static_cast<const Sum *>(args.products)[(own * pieces + piece) * values + at];
    fold(total, part);
  }
  if ((args.first_piece + pieces) * args.depth < call.p.k) {
    args.carry[at] = total;
    return;
  }
  Sum scale = scale_of<Sum>(call.p, Pages::checked(call, spot.batch).bad());
  write_results(call, spot, Pack<Sum, 1>{scale * static_cast<Sum>(total)});
}

} // namespace
} // namespace gs

const void *gs_gemm_gather_kernel(gsyrk_type factor) {
  return GS_KERNEL_FOR(factor, gs::gemm_gather);
}

const void *gs_gemm_finish_kernel(gsyrk_type sum) {
  return GS_KERNEL_FOR_REAL(sum, gs::gemm_finish);
}
