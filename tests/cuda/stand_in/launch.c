/* Checks each launch against the limits of the card and of the kernel, and records it. */
#include <cuda_runtime_api.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "card.h"
#include "kernels.h"
#include "kernels/problem.h"
#include "stand_in.h"

/* The same on every card since Ampere. A multiprocessor has four partitions, each with a quarter of
   the registers, which it gives to a thread eight at a time. */
enum { WARP = 32, PARTITIONS = 4, REGISTERS = 1 << 16, REGISTER_STEP = 8, MOST_IN_Y_OR_Z = 65535 };

stand_in_record stand_in_seen;

static char reason[1024] = "the stand-in refuses";

const char *cudaGetErrorString(cudaError_t error) { return error ? reason : "no error"; }

__attribute__((format(printf, 2, 3))) static cudaError_t refuse(const kernel *k, const char *format,
                                                                ...) {
  char why[256];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(why, sizeof why, format, arguments);
  va_end(arguments);
  snprintf(reason, sizeof reason, "%s, for %s", why, k->name);
  return cudaErrorInvalidValue;
}

static cudaError_t load(const void *function, kernel **k) {
  *k = find_kernel(function);
  if (!*k) return cudaErrorInvalidDeviceFunction;
  (*k)->used = true;
  /* The name of a kernel in an unnamed namespace includes its file's. */
  if (strstr((*k)->name, "sm90_") && card.capability != 90) return refuse(*k, "no wgmma");
  return (cudaError_t)card.load_result;
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func) {
  kernel *k;
  cudaError_t result = load(func, &k);
  if (result != cudaSuccess) return result;
  *attr = (struct cudaFuncAttributes){.sharedSizeBytes = (size_t)k->static_bytes,
                                      .maxThreadsPerBlock = k->most_threads};
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void *func, enum cudaFuncAttribute attr, int value) {
  kernel *k;
  cudaError_t result = load(func, &k);
  if (result != cudaSuccess || attr != cudaFuncAttributeMaxDynamicSharedMemorySize) return result;
  if (k->static_bytes + value > card.shared_bytes)
    return refuse(k, "%d static and %d dynamic bytes of shared memory", k->static_bytes, value);
  k->most_dynamic_bytes = value;
  return cudaSuccess;
}

static void add_to_digest(uint64_t word) {
  stand_in_seen.digest = (stand_in_seen.digest ^ word) * UINT64_C(0x100000001b3);
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream) {
  (void)args, (void)stream;
  kernel *k;
  cudaError_t result = load(func, &k);
  if (result != cudaSuccess) return result;
  int64_t threads = (int64_t)blockDim.x * blockDim.y * blockDim.z;
  if (!gridDim.x || !gridDim.y || !gridDim.z || gridDim.x > INT32_MAX ||
      gridDim.y > MOST_IN_Y_OR_Z || gridDim.z > MOST_IN_Y_OR_Z)
    return refuse(k, "a grid of %u by %u by %u", gridDim.x, gridDim.y, gridDim.z);
  if (threads < 1 || threads > k->most_threads)
    return refuse(k, "%ld threads, where %d are allowed", threads, k->most_threads);
  if (gs_round_up(threads, (int64_t)PARTITIONS * WARP) * gs_round_up(k->registers, REGISTER_STEP) >
      REGISTERS)
    return refuse(k, "%ld threads of %d registers", threads, k->registers);
  if (sharedMem > (size_t)k->most_dynamic_bytes)
    return refuse(k, "%zu bytes of shared memory, where %d are allowed", sharedMem,
                  k->most_dynamic_bytes);

  stand_in_seen.launches++;
  stand_in_seen.most_shared_bytes =
      gs_max(stand_in_seen.most_shared_bytes, k->static_bytes + (int64_t)sharedMem);
  add_to_digest((uintptr_t)func - (uintptr_t)cudaLaunchKernel); /* wherever the library is loaded */
  add_to_digest(gridDim.x);
  add_to_digest((uint64_t)threads);
  add_to_digest(sharedMem);
  return cudaSuccess;
}

/* One thread block for each multiprocessor is all that a planner can count on. */
cudaError_t cudaLaunchCooperativeKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                                        size_t sharedMem, cudaStream_t stream) {
  int multiprocessors;
  (void)cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0);
  if (gridDim.x > (unsigned)multiprocessors) return cudaErrorCooperativeLaunchTooLarge;
  return cudaLaunchKernel(func, gridDim, blockDim, args, sharedMem, stream);
}
