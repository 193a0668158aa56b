// A thread's place in its warp, and exchanges within it. Every lane must take part in these.
#pragma once

#include "kernels.h"
#include "ptx.cuh"

namespace gs {

constexpr unsigned ALL_LANES = ~0u;

DEVICE int lane() { return threadIdx.x % GS_WARP; }

// Through a shuffle, from which the compiler learns that all lanes agree.
DEVICE int warp() { return __shfl_sync(ALL_LANES, threadIdx.x / GS_WARP, 0); }

// Where thread blocks have GS_CTA_WARPS warps.
DEVICE uint32_t warp_in_launch() { return blockIdx.x * GS_CTA_WARPS + warp(); }

// `from` counts within the caller's own group of Width lanes, and wraps round.
template <int Width = GS_WARP, class T>
DEVICE T from_lane(T value, int from) {
  return __shfl_sync(ALL_LANES, value, from, Width);
}

template <int Width = GS_WARP, class T>
DEVICE T sum_of_lanes(T value) {
#pragma unroll
  for (int apart = Width / 2; apart > 0; apart /= 2)
    value += __shfl_xor_sync(ALL_LANES, value, apart);
  return value;
}

template <class T>
DEVICE T max_of_lanes(T value) {
#pragma unroll
  for (int apart = GS_WARP / 2; apart > 0; apart /= 2)
    value = max(value, __shfl_xor_sync(ALL_LANES, value, apart));
  return value;
}

DEVICE uint32_t lanes_where(bool condition) { return __ballot_sync(ALL_LANES, condition); }
DEVICE bool any_lane(bool condition) { return __any_sync(ALL_LANES, condition); }
DEVICE bool has_bit(uint32_t mask, int bit) { return mask & (1u << bit); }

} // namespace gs
