// The kernels of ALS that have a thread for each result.
#include "kernels.h"
#include "kernels/cuda/common/numbers.cuh"

namespace gs {
namespace {

constexpr int THREADS = GS_BLOCK_WARPS * GS_WARP;

template <class Visit>
DEVICE void each_index(int64_t count, Visit visit) {
  for (int64_t at = int64_t{blockIdx.x} * THREADS + threadIdx.x; at < count;
       at += int64_t{gridDim.x} * THREADS)
    visit(at);
}

__global__ void __launch_bounds__(THREADS) combination(const __grid_constant__ gs_combination c) {
  each_index(c.rows * c.columns, [&](int64_t at) {
    int64_t row = at / c.columns, column = at - row * c.columns;
    float a = c.a ? c.a[row * c.a_stride + column] : 0,
          b = c.b ? c.b[row * c.b_stride + column] : 0;
    c.out[row * c.out_stride + column] = gs_combined(&c, a, b);
  });
}

__global__ void __launch_bounds__(THREADS) counting(const __grid_constant__ gs_counting c) {
  each_index(c.size, [&](int64_t at) { c.indices[at] = at < c.count ? at : -1; });
}

__global__ void __launch_bounds__(THREADS) chunk_sum(const __grid_constant__ gs_chunk_sum c) {
  each_index(c.size, [&](int64_t at) {
    double sum = 0;
#pragma unroll 16
    for (int64_t chunk = 0; chunk < c.count; chunk++) sum += c.chunks[chunk * c.size + at];
    c.out[at] = sum;
  });
}

} // namespace
} // namespace gs

const void *gs_combination_kernel(void) { return GS_INSTANCE(gs::combination); }
const void *gs_counting_kernel(void) { return GS_INSTANCE(gs::counting); }
const void *gs_chunk_sum_kernel(void) { return GS_INSTANCE(gs::chunk_sum); }
