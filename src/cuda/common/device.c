/* Finding GPUs, and their memory and streams. */
#include "cuda/common/device.h"

#include <stdio.h>
#include <string.h>

#include "cuda/common/card.h"
#include "cuda/common/nccl.h"
#include "cuda/common/runtime.h"

static gsyrk_status count_devices(int *count, gs_error *error) {
  int driver = 0;
  (void)cudaDriverGetVersion(&driver);
  if (driver == 0) return GS_FAIL(error, GSYRK_NO_DEVICE, "no NVIDIA driver is loaded");
  cudaError_t result = cudaGetDeviceCount(count);
  if (result == cudaErrorInsufficientDriver)
    return GS_FAIL(error, GSYRK_NO_DEVICE,
                   "the NVIDIA driver is for CUDA %d.%d, and this build needs %d", driver / 1000,
                   driver % 1000 / 10, CUDART_VERSION / 1000);
  return gs_cuda_check(result, "find a GPU", error) == GSYRK_OK ? GSYRK_OK : GSYRK_NO_DEVICE;
}

static gsyrk_status describe(int ordinal, gs_device_info *info, gs_error *error) {
  struct cudaDeviceProp card;
  GS_TRY(gs_cuda_check(cudaGetDeviceProperties(&card, ordinal), "describe the GPU", error));
  *info = (gs_device_info){.capability = 10 * card.major + card.minor,
                           .memory = (int64_t)card.totalGlobalMem};
  (void)snprintf(info->name, sizeof info->name, "%s", card.name);
  memcpy(info->uuid, &card.uuid, sizeof info->uuid);
  return GSYRK_OK;
}

static gsyrk_status select_device(int ordinal, gs_error *error) {
  int count;
  GS_TRY(count_devices(&count, error));
  if (ordinal >= count)
    return GS_FAIL(error, GSYRK_NO_DEVICE, "there is no GPU %d: %d are visible", ordinal, count);
  return gs_card_open(ordinal, error);
}

static gsyrk_status free_memory(int64_t *bytes, gs_error *error) {
  size_t available, total;
  GS_TRY(gs_cuda_check(cudaMemGetInfo(&available, &total), "measure the GPU's memory", error));
  *bytes = (int64_t)available;
  return GSYRK_OK;
}

static gsyrk_status allocate(gs_memory kind, int64_t bytes, void **memory, gs_error *error) {
  size_t size = (size_t)gs_max(bytes, 1);
  if (kind == GS_PINNED_MEMORY)
    return gs_cuda_check(cudaMallocHost(memory, size), "allocate pinned memory", error);
  return gs_cuda_check(cudaMalloc(memory, size), "allocate GPU memory", error);
}

static void release(gs_memory kind, void *memory) {
  (void)(kind == GS_PINNED_MEMORY ? cudaFreeHost(memory) : cudaFree(memory));
}

static gsyrk_status stream_create(void **stream, gs_error *error) {
  return gs_cuda_check(cudaStreamCreateWithFlags((cudaStream_t *)stream, cudaStreamNonBlocking),
                       "create a stream", error);
}

static void stream_destroy(void *stream) {
  if (stream) (void)cudaStreamDestroy(stream);
}

static gsyrk_status stream_wait(void *stream, gs_error *error) {
  return gs_cuda_check(cudaStreamSynchronize(stream), "finish its work", error);
}

/* An event that is destroyed lasts until the work that waits for it has begun. */
static gsyrk_status stream_follow(void *stream, void *earlier, gs_error *error) {
  cudaEvent_t event = NULL;
  cudaError_t result = cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  if (result == cudaSuccess) result = cudaEventRecord(event, earlier);
  if (result == cudaSuccess) result = cudaStreamWaitEvent(stream, event, 0);
  if (event) (void)cudaEventDestroy(event);
  return gs_cuda_check(result, "order two streams", error);
}

static gsyrk_status copy(void *to, const void *from, int64_t bytes, void *stream, gs_error *error) {
  return gs_cuda_check(cudaMemcpyAsync(to, from, (size_t)bytes, cudaMemcpyDefault, stream),
                       "copy memory", error);
}

#ifndef GS_NCCL_LIBRARIES
gsyrk_status gs_nccl_load(gs_error *error) {
  return GS_FAIL(error, GSYRK_NO_DEVICE, "this build has no NCCL; configure it with NCCL_ROOT");
}
#endif

const gs_device_ops gs_cuda_device = {
    .count = count_devices,
    .describe = describe,
    .select = select_device,
    .free_memory = free_memory,
    .allocate = allocate,
    .release = release,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_wait = stream_wait,
    .stream_follow = stream_follow,
    .copy = copy,
    .group_load = gs_nccl_load,
#ifdef GS_NCCL_LIBRARIES
    .group_id = gs_nccl_id,
    .group_join = gs_nccl_join,
    .group_broadcast = gs_nccl_broadcast,
    .group_gather = gs_nccl_gather,
    .group_wait = gs_nccl_wait,
    .group_leave = gs_nccl_leave,
#endif
};
