/* Reads the stand-in's card from the environment, and answers the runtime's questions about it. */
#include "card.h"

#include <cuda_runtime_api.h>
#include <stdlib.h>

#define MEMORY_BYTES ((size_t)80 << 30)

stand_in_card card;

__attribute__((constructor)) static void read_card(void) {
  char *text = getenv("STAND_IN_CARD"), *load = getenv("STAND_IN_LOAD");
  if (!text) text = "90 227 132";
  card.capability = (int)strtol(text, &text, 10);
  card.shared_bytes = (int)strtol(text, &text, 10) << 10;
  card.multiprocessors = (int)strtol(text, &text, 10);
  card.load_result = load ? (int)strtol(load, NULL, 10) : cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *driverVersion) {
  return *driverVersion = CUDART_VERSION, cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) { return *count = 1, cudaSuccess; }

cudaError_t cudaGetDevice(int *device) { return *device = 0, cudaSuccess; }

cudaError_t cudaSetDevice(int device) { return device ? cudaErrorInvalidDevice : cudaSuccess; }

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
  return *free = *total = MEMORY_BYTES, cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device) {
  *prop = (struct cudaDeviceProp){.name = "Stand-in GPU",
                                  .major = card.capability / 10,
                                  .minor = card.capability % 10,
                                  .totalGlobalMem = MEMORY_BYTES};
  return cudaSetDevice(device);
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device) {
  switch (attr) {
  case cudaDevAttrComputeCapabilityMajor: *value = card.capability / 10; break;
  case cudaDevAttrComputeCapabilityMinor: *value = card.capability % 10; break;
  case cudaDevAttrMaxSharedMemoryPerBlockOptin: *value = card.shared_bytes; break;
  case cudaDevAttrMultiProcessorCount: *value = card.multiprocessors; break;
  default: return cudaErrorNotSupported;
  }
  return cudaSetDevice(device);
}
