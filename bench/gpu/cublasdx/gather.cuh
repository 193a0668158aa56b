// A gather in cuBLASDx. Its tensors are strided, so the indices cannot go into a layout of global
// memory. But its GEMM reads shared memory, and a shared tensor gives the address of any element:
// copy each vector to where the suggested layout wants it.
#pragma once

#include <cublasdx.hpp>
#include <cuda_pipeline_primitives.h>

#include "request.cuh"
#include "thread.cuh"

// Starts copying values [first, first + Width) of the batch's vectors to place(slot, 0...Width).
template <int Width, int Threads, int Bytes, class T, class Place>
__device__ void gather_pieces(const T *source, int dim, int lane_index, int first, Place place) {
  constexpr int piece = Bytes / sizeof(T), pieces = Width / piece;
  unsigned thread = thread_index() % Threads;
#pragma unroll 8
  for (unsigned step = 0; step < LENGTH * pieces; step += Threads) {
    unsigned slot = (step + thread) / pieces, at = (step + thread) % pieces * piece;
    if (slot >= LENGTH) break; // whole warps leave together
    const T *vector = source + int64_t{__shfl_sync(~0u, lane_index, slot)} * dim;
    if (first + int(at) < dim) __pipeline_memcpy_async(place(slot, at), vector + first + at, Bytes);
  }
}

// The same, in the widest pieces that the vectors' alignment allows.
template <int Width, int Threads, class T, class Place>
__device__ void gather(const T *source, int dim, int lane_index, int first, Place place) {
  if (dim * sizeof(T) % 16 == 0)
    gather_pieces<Width, Threads, 16>(source, dim, lane_index, first, place);
  else if (dim * sizeof(T) % 8 == 0)
    gather_pieces<Width, Threads, 8>(source, dim, lane_index, first, place);
  else
    for (int at = thread_index() / 32; at < min(Width, dim - first); at += Threads / 32)
      *place(thread_index() % 32, at) = source[int64_t{lane_index} * dim + first + at];
}

__device__ inline void await_gather() {
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
}

// Calls work(batch, this lane's index) for the block's batches, fetching indices one batch ahead.
template <class Work>
__device__ void for_each_batch(const int32_t *indices, int64_t batches, Work work) {
  auto fetch = [&](int64_t batch) {
    return batch < batches ? indices[batch * LENGTH + threadIdx.x % 32] : 0;
  };
  int next = fetch(blockIdx.x);
  for (int64_t batch = blockIdx.x; batch < batches; batch += gridDim.x) {
    int lane_index = next;
    next = fetch(batch + gridDim.x);
    work(batch, lane_index);
  }
}
