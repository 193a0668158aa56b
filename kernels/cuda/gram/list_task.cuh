// A task of a kernel that sums along lists, as gs_list_kernels describes it. Its Warps warps take
// the list's chunks of 32 entries in turn.
#pragma once

#include "lists.cuh"

namespace gs {

template <int Warps>
struct ListTask {
  uint32_t number; // among the launch's
  uint32_t place;  // of its list among the launch's
  int64_t first_dim;

  DEVICE explicit ListTask(int64_t dim)
      : number(Warps == 1 ? blockIdx.x * GS_LIST_WARPS + warp() : blockIdx.x) {
    uint32_t shares = gs_ceil_div(dim, GS_WARP_TILE);
    place = number / shares;
    first_dim = int64_t{number % shares} * GS_WARP_TILE;
  }

  static DEVICE bool takes(const List &list) {
    return (list.length <= GS_WARP_LIST_LENGTH) == (Warps == 1);
  }

  static DEVICE int thread() { return threadIdx.x % (Warps * GS_WARP); }
  static DEVICE int first_chunk() { return Warps == 1 ? 0 : warp() * GS_WARP; }

  // The sum over the warps, in each lane. All threads of the task call these.
  template <class T>
  static DEVICE T sum_of_warps(T mine) {
    if constexpr (Warps > 1) {
      __shared__ T shares[Warps][GS_WARP];
      __syncthreads();
      shares[warp()][lane()] = mine;
      __syncthreads();
      mine = 0;
      for (auto &share : shares) mine += share[lane()];
    }
    return mine;
  }

  static DEVICE bool any(bool condition) {
    return Warps == 1 ? any_lane(condition) : __syncthreads_or(condition);
  }
};

} // namespace gs

#define GS_LIST_KERNELS(Real, kernel)                                                              \
  (gs_list_kernels{GS_INSTANCE(kernel<Real, 1>), GS_INSTANCE(kernel<Real, GS_LIST_WARPS>)})
