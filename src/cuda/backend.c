/* The plug-in's entry points. Each makes its context's GPU the current device, and restores the
   caller's before it returns. */
#include <stdlib.h>

#include "cuda/als/als.h"
#include "cuda/backward/backward.h"
#include "cuda/common/blas.h"
#include "cuda/common/card.h"
#include "cuda/common/device.h"
#include "cuda/eigh/eigh.h"
#include "cuda/gemm/gemm.h"
#include "cuda/solve/cusolver.h"
#include "cuda/solve/solve.h"

static void destroy(gs_engine *engine) {
  gs_thread_settings before = gs_enter_device(engine->config.ordinal);
  (void)cudaFree(engine->findings); /* waits for the kernels that may write them */
  gs_blas_close(engine);
  gs_solver_close(engine);
  if (engine->pool) (void)cudaMemPoolDestroy(engine->pool);
  gs_swap_settings(before);
  free(engine);
}

/* Uses a stream of its own. The default stream would wait for the caller's streams, and
   invalidate a capture on them. */
static gsyrk_status clear_findings(gs_engine *engine, gs_error *error) {
  void *stream;
  GS_TRY(gs_cuda_device.stream_create(&stream, error));
  cudaError_t result = cudaMemsetAsync(engine->findings, 0, 2 * sizeof(gs_findings), stream);
  if (result == cudaSuccess) result = cudaStreamSynchronize(stream);
  gs_cuda_device.stream_destroy(stream);
  return gs_cuda_check(result, "prepare the GPU", error);
}

static gsyrk_status open_engine(gs_engine *engine, gs_error *error) {
  const char *doing = "prepare the GPU";
  GS_TRY(gs_cuda_device.select(engine->config.ordinal, error));
  GS_TRY(gs_card_read_limits(engine, error));
  GS_TRY(
      gs_cuda_check(cudaMalloc((void **)&engine->findings, 2 * sizeof(gs_findings)), doing, error));
  engine->unread_findings = engine->findings + 1;
  GS_TRY(clear_findings(engine, error));

  struct cudaMemPoolProps pool = {.allocType = cudaMemAllocationTypePinned,
                                  .location = {cudaMemLocationTypeDevice, engine->config.ordinal}};
  uint64_t keep_all = UINT64_MAX; /* else every synchronisation empties the pool */
  GS_TRY(gs_cuda_check(cudaMemPoolCreate(&engine->pool, &pool), doing, error));
  GS_TRY(gs_cuda_check(
      cudaMemPoolSetAttribute(engine->pool, cudaMemPoolAttrReleaseThreshold, &keep_all), doing,
      error));
  return engine->config.kernel == GSYRK_KERNEL_CUBLAS ? gs_blas_open(engine, error) : GSYRK_OK;
}

static gsyrk_status create(const gsyrk_config *config, gs_engine **engine, gs_error *error) {
  int count;
  GS_TRY(gs_cuda_device.count(&count, error));
  *engine = calloc(1, sizeof **engine);
  if (!*engine) return GS_FAIL(error, GSYRK_NO_MEMORY, "no memory for a context");
  (*engine)->config = *config;
  gs_thread_settings before = gs_enter_device(config->ordinal);
  gsyrk_status status = open_engine(*engine, error);
  if (status != GSYRK_OK) destroy(*engine);
  gs_swap_settings(before);
  return status;
}

static gsyrk_status gram(gs_engine *engine, void *stream, const gsyrk_problem *problem,
                         void *matrices, void *rhs, gs_error *error) {
  gs_thread_settings before = gs_enter_device(engine->config.ordinal);
  gsyrk_status status =
      gs_cuda_gram(&(gs_queue){engine, stream, error, NULL}, problem, matrices, rhs);
  gs_swap_settings(before);
  return status;
}

static gsyrk_status solve(gs_engine *engine, void *stream, const gsyrk_problem *problem,
                          const gsyrk_solve_results *results, gs_error *error) {
  gs_thread_settings before = gs_enter_device(engine->config.ordinal);
  gsyrk_status status = gs_cuda_solve(&(gs_queue){engine, stream, error, NULL}, problem, *results);
  gs_swap_settings(before);
  return status;
}

static gsyrk_status eigh(gs_engine *engine, void *stream, const gsyrk_problem *problem,
                         const gsyrk_eigh_results *results, gs_error *error) {
  gs_thread_settings before = gs_enter_device(engine->config.ordinal);
  gsyrk_status status = gs_cuda_eigh(&(gs_queue){engine, stream, error, NULL}, problem, results);
  gs_swap_settings(before);
  return status;
}

static gsyrk_status mean(gs_engine *engine, void *stream, const gsyrk_problem *problem, void *means,
                         int64_t *counts, gs_error *error) {
  gs_thread_settings before = gs_enter_device(engine->config.ordinal);
  gsyrk_status status =
      gs_cuda_mean(&(gs_queue){engine, stream, error, NULL}, problem, means, counts);
  gs_swap_settings(before);
  return status;
}

static gsyrk_status backward(gs_engine *engine, void *stream, const gsyrk_problem *problem,
                             const gs_backward *gradients, gs_error *error) {
  gs_thread_settings before = gs_enter_device(engine->config.ordinal);
  gsyrk_status status =
      gs_cuda_backward(&(gs_queue){engine, stream, error, NULL}, problem, gradients);
  gs_swap_settings(before);
  return status;
}

static gsyrk_status gemm(gs_engine *engine, void *stream, const gsyrk_product *product, void *out,
                         gs_error *error) {
  gs_thread_settings before = gs_enter_device(engine->config.ordinal);
  gsyrk_status status = gs_cuda_gemm(&(gs_queue){engine, stream, error, NULL}, product, out);
  gs_swap_settings(before);
  return status;
}

/* Waits for the stream, and returns and clears what its kernels have reported. */
static gsyrk_status collect(gs_engine *engine, void *stream, gs_findings *findings,
                            gs_error *error) {
  gs_thread_settings before = gs_enter_device(engine->config.ordinal);
  if (gs_is_capturing(stream)) {
    gs_swap_settings(before);
    return GS_FAIL(error, GSYRK_INVALID,
                   "the stream is being captured, so it cannot be waited for");
  }
  cudaError_t result =
      cudaMemcpyAsync(findings, engine->findings, sizeof *findings, cudaMemcpyDeviceToHost, stream);
  if (result == cudaSuccess)
    result = cudaMemsetAsync(engine->findings, 0, sizeof *findings, stream);
  if (result == cudaSuccess) result = cudaStreamSynchronize(stream);
  gs_swap_settings(before);
  return gs_cuda_check(result, "finish its work", error);
}

GSYRK_API const gs_backend gsyrk_cuda_backend = {.version = GS_VERSION,
                                                 .create = create,
                                                 .destroy = destroy,
                                                 .gram = gram,
                                                 .solve = solve,
                                                 .eigh = eigh,
                                                 .mean = mean,
                                                 .backward = backward,
                                                 .gemm = gemm,
                                                 .collect = collect,
                                                 .device = &gs_cuda_device,
                                                 .als = &gs_cuda_als};
