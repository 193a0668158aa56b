// A thread's position in its warp, and shuffles and votes. All 32 lanes must call these together.
#pragma once

#include "launch.h"
#include "ptx.cuh"

namespace gs {

constexpr unsigned ALL_LANES = ~0u;

DEVICE int lane() { return threadIdx.x % GS_WARP; }

// The warp's number in its thread block. The shuffle tells the compiler that it is warp-uniform.
DEVICE int warp() { return __shfl_sync(ALL_LANES, threadIdx.x / GS_WARP, 0); }

// The warp's number in a grid whose thread blocks have GS_BLOCK_WARPS warps.
DEVICE uint32_t warp_in_launch() { return blockIdx.x * GS_BLOCK_WARPS + warp(); }

// The value of lane `from`, counted modulo Width within the caller's group of Width lanes.
template <int Width = GS_WARP, class T>
DEVICE T from_lane(T value, int from) {
  return __shfl_sync(ALL_LANES, value, from, Width);
}

// Reductions over each group of Width lanes. All its lanes get the same bits.
template <int Width = GS_WARP, class T>
DEVICE T sum_of_lanes(T value) {
#pragma unroll
  for (int apart = Width / 2; apart > 0; apart /= 2)
    value += __shfl_xor_sync(ALL_LANES, value, apart);
  return value;
}

template <int Width = GS_WARP, class T>
DEVICE T max_of_lanes(T value) {
#pragma unroll
  for (int apart = Width / 2; apart > 0; apart /= 2)
    value = max(value, __shfl_xor_sync(ALL_LANES, value, apart));
  return value;
}

DEVICE uint32_t lanes_where(bool condition) { return __ballot_sync(ALL_LANES, condition); }
DEVICE bool any_lane(bool condition) { return __any_sync(ALL_LANES, condition); }

// lanes_where for the caller's group of Width lanes, with a bit for each lane of the group.
template <int Width>
DEVICE uint32_t group_where(bool condition) {
  return lanes_where(condition) >> (lane() / Width * Width) & ALL_LANES >> (GS_WARP - Width);
}

DEVICE bool has_bit(uint32_t mask, int bit) { return mask & (1u << bit); }

// The last batch whose start(batch), which never falls, is at most `target`; or 0. The warp probes
// 32 batches at a time.
template <class Start>
DEVICE int64_t last_batch_up_to(int64_t batches, int64_t target, Start start) {
  int64_t low = 0;
  for (int64_t span = batches; span > 1;) {
    span = gs_ceil_div(span, GS_WARP);
    int64_t probe = low + lane() * span;
    low += span * (31 - __clz(lanes_where(probe < batches && start(probe) <= target) | 1));
  }
  return low;
}

} // namespace gs
