/* Device memory that has addresses but no contents, and the count of scratch memory. */
#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/problem.h"
#include "stand_in.h"

/* The signatures are CUDA's. NOLINTBEGIN(misc-unused-parameters) */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* An allocation's address is above any that the host can use, and says how large it is. */
#define DEVICE_BASE ((uintptr_t)1 << 62)
enum { ALIGNMENT = 256 };

cudaError_t cudaMalloc(void **devPtr, size_t size) {
  *devPtr = (void *)(DEVICE_BASE + size * ALIGNMENT); /* NOLINT(performance-no-int-to-ptr) */
  return size < DEVICE_BASE / ALIGNMENT ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaFree(void *devPtr) { return cudaSuccess; }

cudaError_t cudaMallocFromPoolAsync(void **ptr, size_t size, cudaMemPool_t memPool,
                                    cudaStream_t stream) {
  stand_in_seen.scratch_bytes += (int64_t)size;
  stand_in_seen.most_scratch_bytes =
      gs_max(stand_in_seen.most_scratch_bytes, stand_in_seen.scratch_bytes);
  return cudaMalloc(ptr, size);
}

cudaError_t cudaFreeAsync(void *devPtr, cudaStream_t hStream) {
  stand_in_seen.scratch_bytes -= (int64_t)(((uintptr_t)devPtr - DEVICE_BASE) / ALIGNMENT);
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void **ptr, size_t size) {
  *ptr = malloc(size);
  return *ptr ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaFreeHost(void *ptr) { return free(ptr), cudaSuccess; }

/* Device memory reads as zeros. */
cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
  if (kind == cudaMemcpyDeviceToHost) memset(dst, 0, count);
  return cudaSuccess;
}

cudaError_t cudaMemcpy2DAsync(void *dst, size_t dpitch, const void *src, size_t spitch,
                              size_t width, size_t height, enum cudaMemcpyKind kind,
                              cudaStream_t stream) {
  for (size_t row = 0; row < height; row++)
    (void)cudaMemcpyAsync((char *)dst + row * dpitch, src, width, kind, stream);
  return cudaSuccess;
}
/* NOLINTEND(misc-unused-parameters) */
