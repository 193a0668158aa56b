// Multiplies many vectors by one matrix of the basis. A warp takes 32 vectors and 32 columns.
#include "transform.cuh"

namespace gs {
namespace {

template <class Real>
__global__ void __launch_bounds__(GS_BLOCK_WARPS *GS_WARP)
    transform(const __grid_constant__ gs_transform_args args) {
  if (args.state && any_lane(*args.state != GS_BASIS_NEW)) return;
  Vectors<Real> from{args.from, args.from_type, args.dim, args.from_stride};
  int width = gs_padded_side(args.dim), across = (width + GS_WARP - 1) / GS_WARP;
#pragma unroll 1
  for (uint32_t n = warp_in_launch();; n += gridDim.x * GS_BLOCK_WARPS) {
    int top = n / across * GS_WARP, row = top + lane();
    int rows = __popc(lanes_where(row < args.rows && (!args.order || args.order[row] >= 0)));
    if (rows == 0) return;
    VectorBlock block(top, top + rows, [&](int row) { return row * from.stride; });
    transform_block(from, block, args.matrix, n % across * GS_WARP,
                    static_cast<Real *>(args.to) + int64_t{top} * width, width);
  }
}

} // namespace
} // namespace gs

const void *gs_transform_kernel(gsyrk_type real) { return GS_KERNEL_FOR_REAL(real, gs::transform); }
