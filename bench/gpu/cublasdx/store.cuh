// From a finished tile in shared memory to the output, with neighbouring lanes side by side.
#pragma once

#include <cuda_fp16.h>

#include "request.cuh"
#include "thread.cuh"

template <class T, int Count>
struct alignas(sizeof(T) * Count) Run {
  T values[Count];
};

// Stores runs of Count values. `matrix` is this batch's, and the tile's corner is at (top, left).
template <int Threads, int Count, bool Packed, class Out, class Tile>
__device__ void store_runs(const Tile &tile, Out *matrix, int side, int top, int left) {
  using Real = typename Tile::value_type;
  constexpr int width = decltype(cute::size<1>(tile))::value, runs = width / Count;
  static_assert(Threads % runs == 0, "each thread keeps to one column");
  unsigned thread = thread_index();
  int at = thread % runs * Count, column = left + at, rows = min(width, side - top);
  if (column >= side) return;
#pragma unroll 4
  for (int r = thread / runs; r < rows; r += Threads / runs) {
    int row = top + r;
    if (Packed && column > row) continue;
    auto sums = *reinterpret_cast<const Run<Real, Count> *>(&tile(r, at));
    Run<Out, Count> rounded;
    for (int i = 0; i < Count; i++) rounded.values[i] = Out(sums.values[i]);
    int start = Packed ? row * (row + 1) / 2 : row * side;
    *reinterpret_cast<Run<Out, Count> *>(matrix + start + column) = rounded;
  }
}

template <int Threads, class Out, class Tile>
__device__ void store_as(const Tile &tile, Output out, int64_t batch, int top, int left) {
  constexpr int wide = 16 / sizeof(typename Tile::value_type);
  int side = out.side, values = out.packed ? side * (side + 1) / 2 : side * side;
  Out *matrix = static_cast<Out *>(out.values) + batch * values;
  if (out.packed)
    store_runs<Threads, 1, true>(tile, matrix, side, top, left);
  else if (side % wide == 0)
    store_runs<Threads, wide, false>(tile, matrix, side, top, left);
  else
    store_runs<Threads, 1, false>(tile, matrix, side, top, left);
}

template <int Threads, class Tile>
__device__ void store(const Tile &tile, Output out, int64_t batch, int top, int left) {
  if (out.half)
    store_as<Threads, __half>(tile, out, batch, top, left);
  else
    store_as<Threads, typename Tile::value_type>(tile, out, batch, top, left);
}
