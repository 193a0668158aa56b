// Adds rows to a table in a fixed order, without sorting them. A hash gives each row of the table
// to one warp. Every thread block reads all the targets, and marks its warps' in a bitmap for each.
#include "kernels.h"
#include "kernels/cuda/common/numbers.cuh"
#include "kernels/cuda/common/warp.cuh"

namespace gs {
namespace {

constexpr int WORDS = 1024, SEGMENT = WORDS * GS_WARP, THREADS = int{GS_BACKWARD_WARPS} * GS_WARP;

DEVICE uint32_t owner_of(int64_t row) {
  return __umulhi(static_cast<uint32_t>(row) * 0x9e3779b1u, gridDim.x * GS_BACKWARD_WARPS);
}

template <class Real>
DEVICE void add_row(const gs_ordered_add &add, int64_t place) {
  constexpr int IN_FLIGHT = 8;
  const Real *from = static_cast<const Real *>(add.from.values) + place * add.from.row_stride;
  Real *to = static_cast<Real *>(add.to.values) + add.rows[place] * add.to.row_stride;
  for (int first = lane(); first < add.to.columns; first += IN_FLIGHT * GS_WARP) {
    Real values[IN_FLIGHT];
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++)
      if (first + i * GS_WARP < add.to.columns) values[i] = from[first + i * GS_WARP];
        // One thread's additions to an address keep their order, and it need not wait for them.
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++)
      if (first + i * GS_WARP < add.to.columns) atomicAdd(to + first + i * GS_WARP, values[i]);
  }
}

template <class Real>
__global__ void __launch_bounds__(THREADS) ordered_add(const __grid_constant__ gs_ordered_add add) {
  __shared__ uint32_t marks[GS_BACKWARD_WARPS][WORDS];
  uint32_t *own = marks[warp()];
  for (int64_t first = 0; first < add.count; first += SEGMENT) {
    int count = gs_min(add.count - first, SEGMENT), words = gs_round_up(count, 1024) / GS_WARP;
    for (int word = lane(); word < words; word += GS_WARP) own[word] = 0;
    __syncthreads();
#pragma unroll 8
    for (int at = threadIdx.x; at < count; at += THREADS) {
      int64_t row = __ldg(add.rows + first + at);
      uint32_t owner = owner_of(row) - blockIdx.x * GS_BACKWARD_WARPS;
      if (row >= 0 && owner < GS_BACKWARD_WARPS) atomicOr(&marks[owner][at / 32], 1u << at % 32);
    }
    __syncthreads();
    for (int word = 0; word < words; word += GS_WARP) {
      uint32_t mine = own[word + lane()];
      for (uint32_t lanes = lanes_where(mine); lanes; lanes &= lanes - 1) {
        int next = __ffs(lanes) - 1;
        for (uint32_t bits = from_lane(mine, next); bits; bits &= bits - 1)
          add_row<Real>(add, first + (word + next) * 32 + __ffs(bits) - 1);
      }
    }
  }
}

} // namespace
} // namespace gs

const void *gs_ordered_add_kernel(gsyrk_type real) {
  return GS_KERNEL_FOR_REAL(real, gs::ordered_add);
}
