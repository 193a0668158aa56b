/* Checks that a GPU can run the kernels, and reads the limits that planners keep to. */
#include "cuda/common/card.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/cuda/common/probe.h"

enum { OLDEST_MAJOR = 8, HOPPER_MAJOR = 9 };

static gsyrk_status read_attribute(int ordinal, enum cudaDeviceAttr attribute, int *value,
                                   gs_error *error) {
  return gs_cuda_check(cudaDeviceGetAttribute(value, attribute, ordinal), "describe the GPU",
                       error);
}

/* CUDA loads a kernel when it is first used, which would be after a job has created its output.
   So an empty kernel is loaded here. */
static gsyrk_status load_probe(int ordinal, int capability, gs_error *error) {
  struct cudaFuncAttributes attributes;
  cudaError_t result = cudaFuncGetAttributes(&attributes, gs_probe_kernel());
  gsyrk_status status = gs_cuda_check(result, "load a kernel", error);
  switch (result) {
  case cudaErrorUnsupportedPtxVersion:
    return GS_FAIL(error, GSYRK_NO_DEVICE,
                   "this build has only PTX for GPU %d, and the driver is too old for it; install "
                   "a driver for CUDA %d.%d, or rebuild with -DCMAKE_CUDA_ARCHITECTURES=%d",
                   ordinal, CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10, capability);
  case cudaErrorNoKernelImageForDevice:
  case cudaErrorInvalidDeviceFunction:
  case cudaErrorJitCompilerNotFound:
  case cudaErrorJitCompilationDisabled:
    return GS_FAIL(error, GSYRK_NO_DEVICE,
                   "this build has no code that GPU %d can run (%s); rebuild with "
                   "-DCMAKE_CUDA_ARCHITECTURES=%d",
                   ordinal, cudaGetErrorString(result), capability);
  default: return status;
  }
}

gsyrk_status gs_card_open(int ordinal, gs_error *error) {
  int major, minor;
  GS_TRY(read_attribute(ordinal, cudaDevAttrComputeCapabilityMajor, &major, error));
  GS_TRY(read_attribute(ordinal, cudaDevAttrComputeCapabilityMinor, &minor, error));
  if (major < OLDEST_MAJOR)
    return GS_FAIL(error, GSYRK_NO_DEVICE,
                   "GPU %d has compute capability %d.%d, and the kernels need %d.0 (Ampere); use a "
                   "newer card or the CPU",
                   ordinal, major, minor, OLDEST_MAJOR);
  GS_TRY(gs_cuda_check(cudaSetDevice(ordinal), "open the GPU", error));
  return load_probe(ordinal, 10 * major + minor, error);
}

/* Lowers the engine's limits to those of another card, so that one GPU can test the plans for all.
   Of a multiprocessor's shared memory, CUDA keeps 1 KiB for each thread block. */
static gsyrk_status plan_as(const char *name, gs_engine *engine, gs_error *error) {
  static const struct {
    const char *name;
    int shared_kib, multiprocessors;
  } cards[] = {{"a100", 163, 108}, {"a10", 99, 72}};
  for (size_t at = 0; at < sizeof cards / sizeof *cards; at++) {
    if (strcmp(name, cards[at].name) != 0) continue;
    engine->shared_bytes = (int)gs_min(engine->shared_bytes, cards[at].shared_kib << 10);
    engine->multiprocessors = (int)gs_min(engine->multiprocessors, cards[at].multiprocessors);
    engine->is_hopper = false;
    return GSYRK_OK;
  }
  return GS_FAIL(error, GSYRK_INVALID, "GSYRK_CUDA_PLAN_AS is '%s', and must be a100 or a10", name);
}

gsyrk_status gs_card_read_limits(gs_engine *engine, gs_error *error) {
  int ordinal = engine->config.ordinal, major;
  GS_TRY(read_attribute(ordinal, cudaDevAttrComputeCapabilityMajor, &major, error));
  GS_TRY(read_attribute(ordinal, cudaDevAttrMaxSharedMemoryPerBlockOptin, &engine->shared_bytes,
                        error));
  GS_TRY(read_attribute(ordinal, cudaDevAttrMultiProcessorCount, &engine->multiprocessors, error));
  engine->is_hopper = major == HOPPER_MAJOR;
  const char *other = getenv("GSYRK_CUDA_PLAN_AS");
  return other && *other ? plan_as(other, engine, error) : GSYRK_OK;
}
