// A plain solve of tiny systems.
#include "tiny_system.cuh"

namespace gs {
namespace {

template <class Real, int Side, int Lanes>
__global__ void __launch_bounds__(GS_BLOCK_WARPS *GS_WARP,
                                  resident_blocks(Side *(Side / Lanes + 1) * sizeof(Real) / 8))
    tiny_system(const __grid_constant__ gs_tiny_system_args args) {
  using System = TinySystem<Real, Side, Lanes>;
  constexpr int GROUPS = GS_BLOCK_WARPS * GS_WARP / Lanes;
  __shared__ __align__(16) Real shared[GROUPS][System::SHARED_VALUES];
  const gs_gram_call &call = args.call;
  const gsyrk_problem &p = call.p;
  int64_t batch = int64_t{blockIdx.x} * GROUPS + threadIdx.x / Lanes;
  // Groups past the end repeat the last batch, since the warp's shuffles need them.
  List list = List::of(call, gs_min(batch, p.batches - 1));
  System system{call, args.side, shared[threadIdx.x / Lanes]};

  SolveStatus status = p.form == GSYRK_OUTER
                           ? system.assemble_outer(list, args.most_terms, NoResponses{})
                           : system.assemble_inner(list, args.most_terms);
  Outcome found{system.is_finite(), system.factor(), system.substitute()};
  status = final_status<Real, Lanes>(call, list, status, found);
  if (batch >= p.batches) return;
#pragma unroll
  for (int n = 0; n < System::ROWS; n++)
    write_solution(call, args.output, batch, System::line(n), status, system.b[n]);
  if (System::own() == 0) write_info(call, args.output, batch, status);
}

template <class Real, int Side, int Lanes>
gs_tiny_system_kernel instance() {
  return {GS_INSTANCE(tiny_system<Real, Side, Lanes>), Lanes};
}

// Fewer lanes need fewer instructions for a system, and more registers.
template <class Real>
gs_tiny_system_kernel instance_for(int64_t side) {
  if (side <= 4) return instance<Real, 4, 4>();
  if (side <= 8) return instance<Real, 8, 4>();
  if (side <= 12) return instance<Real, 12, 4>();
  if (side <= 16) return instance<Real, 16, 4>();
  if constexpr (sizeof(Real) == 8) {
    return side <= 24 ? instance<Real, 24, 8>() : instance<Real, 32, 16>();
  } else {
    if (side <= 20) return instance<Real, 20, 4>();
    if (side <= 24) return instance<Real, 24, 8>();
    if (side <= 32) return instance<Real, 32, 8>();
    return side <= 40 ? instance<Real, 40, 8>() : instance<Real, 48, 16>();
  }
}

} // namespace
} // namespace gs

gs_tiny_system_kernel gs_tiny_system_kernel_for(gsyrk_type real, int64_t side) {
  return real == GSYRK_F64 ? gs::instance_for<double>(side) : gs::instance_for<float>(side);
}
