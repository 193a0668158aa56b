/* Errors, launches and scratch memory of the CUDA runtime, and loading libraries on first use. */
#include "cuda/common/runtime.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "kernels/cuda/common/launch.h"

gsyrk_status gs_cuda_check(cudaError_t result, const char *doing, gs_error *error) {
  if (result == cudaSuccess) return GSYRK_OK;
  (void)cudaGetLastError(); /* clears it, so that no later call reports it again */
  return GS_FAIL(error, result == cudaErrorMemoryAllocation ? GSYRK_NO_MEMORY : GSYRK_FAILED,
                 "CUDA could not %s: %s", doing, cudaGetErrorString(result));
}

/* A failure here is not checked, because the next CUDA call then fails too. */
gs_thread_settings gs_swap_settings(gs_thread_settings wanted) {
  gs_thread_settings old = wanted;
  (void)cudaGetDevice(&old.ordinal);
  if (old.ordinal != wanted.ordinal) (void)cudaSetDevice(wanted.ordinal);
  (void)cudaThreadExchangeStreamCaptureMode(&old.capture);
  return old;
}

gs_thread_settings gs_enter_device(int ordinal) {
  return gs_swap_settings((gs_thread_settings){ordinal, cudaStreamCaptureModeRelaxed});
}

bool gs_is_capturing(cudaStream_t stream) {
  enum cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  (void)cudaStreamIsCapturing(stream, &status);
  return status != cudaStreamCaptureStatusNone;
}

/* `start` is cudaLaunchKernel or cudaLaunchCooperativeKernel. */
static gsyrk_status enqueue_by(__typeof__(cudaLaunchKernel) *start, const gs_queue *queue,
                               gs_launch launch, void *argument) {
  if (launch.blocks == 0) return GSYRK_OK;
  if (launch.blocks > INT_MAX)
    return GS_FAIL(queue->error, GSYRK_INVALID, "one batch is too large for a CUDA launch");
  if (launch.shared_bytes > queue->engine->shared_bytes)
    return GS_FAIL(queue->error, GSYRK_FAILED,
                   "a launch was planned with %d bytes of shared memory, and the GPU allows %d",
                   launch.shared_bytes, queue->engine->shared_bytes);
  if (launch.shared_bytes > 48 * 1024)
    GS_TRY(gs_cuda_check(cudaFuncSetAttribute(launch.kernel,
                                              cudaFuncAttributeMaxDynamicSharedMemorySize,
                                              queue->engine->shared_bytes),
                         "prepare a kernel", queue->error));
  dim3 grid = {(unsigned)launch.blocks, 1, 1}, block = {(unsigned)launch.warps * GS_WARP, 1, 1};
  return gs_cuda_check(
      start(launch.kernel, grid, block, &argument, (size_t)launch.shared_bytes, queue->stream),
      "launch a kernel", queue->error);
}

gsyrk_status gs_enqueue(const gs_queue *queue, gs_launch launch, void *argument) {
  return enqueue_by(cudaLaunchKernel, queue, launch, argument);
}

gsyrk_status gs_enqueue_cooperative(const gs_queue *queue, gs_launch launch, void *argument) {
  return enqueue_by(cudaLaunchCooperativeKernel, queue, launch, argument);
}

gsyrk_status gs_enqueue_fill(const gs_queue *queue, void *memory, int byte, size_t bytes) {
  return gs_cuda_check(cudaMemsetAsync(memory, byte, bytes, queue->stream), "clear scratch memory",
                       queue->error);
}

int64_t gs_blocks_that_fit(const gs_engine *engine, int64_t shared_bytes) {
  return (engine->shared_bytes + GS_RESERVED_BYTES) / (shared_bytes + GS_RESERVED_BYTES);
}

gsyrk_status gs_enqueue_warps(const gs_queue *queue, const void *kernel, int64_t warps,
                              void *argument) {
  return gs_enqueue(
      queue, (gs_launch){kernel, gs_ceil_div(warps, GS_BLOCK_WARPS), GS_BLOCK_WARPS, 0}, argument);
}

gsyrk_status gs_scratch_allocate(const gs_queue *queue, int64_t bytes, void **memory) {
  *memory = NULL;
  if (bytes == 0) return GSYRK_OK;
  return gs_cuda_check(
      cudaMallocFromPoolAsync(memory, (size_t)bytes, queue->engine->pool, queue->stream),
      "allocate scratch memory", queue->error);
}

void gs_scratch_free(const gs_queue *queue, void *memory) {
  if (memory) (void)cudaFreeAsync(memory, queue->stream);
}

gsyrk_status gs_load_library(const char *file, const char *folder, const gs_symbol *symbols,
                             gs_error *error) {
  char path[PATH_MAX];
  (void)snprintf(path, sizeof path, "%s/%s", folder, file);
  void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  if (!library) library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return GS_FAIL(error, GSYRK_NO_DEVICE,
                   "cannot load %s; install it, or add its folder to LD_LIBRARY_PATH (%s)", file,
                   dlerror());
  for (; symbols->name; symbols++) {
    void *address = dlsym(library, symbols->name);
    if (!address) return GS_FAIL(error, GSYRK_NO_DEVICE, "%s is too old: %s", file, dlerror());
    memcpy(symbols->slot, &address, sizeof address);
  }
  return GSYRK_OK;
}
