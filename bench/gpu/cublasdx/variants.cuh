// The tilings on offer for each shape, and their launch.
#pragma once

#include <algorithm>
#include <vector>

#include "gram.cuh"

// Small batches are over sooner than a block starts, so each block takes many.
constexpr int MANY_BLOCKS = 1 << 17, FEW_BLOCKS = 1 << 14;

struct Variant {
  const void *kernel;
  int threads;
  size_t shared_bytes;
  int max_blocks;
};

template <class Operand, int Tile, int Threads>
Variant outer(int dim, int max_blocks = MANY_BLOCKS) {
  size_t tile = Tile * Tile * sizeof(Real<Operand>);
  size_t panels = cute::round_up(dim, Tile) * LENGTH * sizeof(Stored<Operand>);
  return {(const void *)outer_gram<Operand, Tile, Threads>, Threads, tile + panels, max_blocks};
}

template <class Operand, int Depth, int Threads>
Variant inner(int max_blocks = MANY_BLOCKS) {
  size_t row = std::max(Depth * sizeof(Stored<Operand>), LENGTH * sizeof(Real<Operand>));
  return {(const void *)inner_gram<Operand, Depth, Threads>, Threads, LENGTH * row, max_blocks};
}

template <class Op>
std::vector<Variant> tensor_core_variants(const Request &request) {
  int dim = request.dim;
  if (request.inner)
    return {inner<Op, 64, 64>(), inner<Op, 128, 128>(), inner<Op, 64, 64>(FEW_BLOCKS)};
  if (dim <= 16) return {outer<Op, 16, 32>(dim), outer<Op, 16, 32>(dim, FEW_BLOCKS)};
  if (dim <= 32)
    return {outer<Op, 32, 128>(dim), outer<Op, 16, 32>(dim), outer<Op, 32, 128>(dim, FEW_BLOCKS)};
  return {outer<Op, 64, 128>(dim), outer<Op, 32, 128>(dim), outer<Op, 64, 128>(dim, FEW_BLOCKS)};
}

inline int launch(const std::vector<Variant> &variants, Request r) {
  if (r.variant < 0 || r.variant >= int(variants.size())) return -1;
  auto [kernel, threads, shared_bytes, max_blocks] = variants[r.variant];
  void *arguments[] = {&r.source, &r.dim, &r.indices, &r.batches, &r.out};
  if (int error =
          cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes))
    return error;
  return cudaLaunchKernel(kernel, std::clamp<int64_t>(r.batches, 1, max_blocks), threads, arguments,
                          shared_bytes, static_cast<cudaStream_t>(r.stream));
}
