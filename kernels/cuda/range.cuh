// A range of the output, written from its image in shared memory.
#pragma once

#include "ptx.cuh"

namespace gs {

// Where the image starts, within 16 bytes of `memory`: bulk copies move aligned words of that size.
template <class T>
DEVICE T *aligned_like(const T *global, void *memory) {
  return static_cast<T *>(memory) + reinterpret_cast<uintptr_t>(global) % 16 / sizeof(T);
}

// By all `threads`, after ptx::publish_shared and a barrier.
template <class T>
DEVICE void write_range(T *global, const T *image, int values, int thread, int threads) {
  constexpr int PER_WORD = 16 / sizeof(T);
  int head = min(values, static_cast<int>(-reinterpret_cast<uintptr_t>(global) % 16 / sizeof(T)));
  int body = (values - head) / PER_WORD * PER_WORD;
  int end = thread < head ? thread : thread + body;
  if (end < values) global[end] = image[end];
  ptx::store_range(global + head, image + head, body * sizeof(T), thread, threads);
}

} // namespace gs
