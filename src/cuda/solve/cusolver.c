/* Loads cuSOLVER on first use, and calls its batched Cholesky factorisation. */
#include "cuda/solve/cusolver.h"

#include <cusolverDn.h>
#include <pthread.h>

static struct {
  __typeof__(cusolverDnCreate) *create;
  __typeof__(cusolverDnDestroy) *destroy;
  __typeof__(cusolverDnSetStream) *set_stream;
  __typeof__(cusolverDnSpotrfBatched) *factor_f32;
  __typeof__(cusolverDnDpotrfBatched) *factor_f64;
} cusolver;

static const cublasFillMode_t LOWER = CUBLAS_FILL_MODE_LOWER; /* of a column-major matrix */

static gsyrk_status load_status;
static gs_error load_error;

static void load(void) {
  const gs_symbol symbols[] = {{"cusolverDnCreate", &cusolver.create},
                               {"cusolverDnDestroy", &cusolver.destroy},
                               {"cusolverDnSetStream", &cusolver.set_stream},
                               {"cusolverDnSpotrfBatched", &cusolver.factor_f32},
                               {"cusolverDnDpotrfBatched", &cusolver.factor_f64},
                               {0}};
  load_status = gs_load_library("libcusolver.so." GS_TEXT(CUSOLVER_VER_MAJOR), GS_TOOLKIT_LIBRARIES,
                                symbols, &load_error);
}

static gsyrk_status check(cusolverStatus_t result, const char *doing, gs_error *error) {
  if (result == CUSOLVER_STATUS_SUCCESS) return GSYRK_OK;
  return GS_FAIL(error, GSYRK_FAILED, "cuSOLVER could not %s: status %d", doing, (int)result);
}

static gsyrk_status open_solver(gs_engine *engine, gs_error *error) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (engine->solver) return GSYRK_OK;
  pthread_once(&once, load);
  if (load_status != GSYRK_OK) return GS_FAIL(error, load_status, "%s", load_error.text);
  return check(cusolver.create(&engine->solver), "start", error);
}

void gs_solver_close(gs_engine *engine) {
  if (engine->solver) (void)cusolver.destroy(engine->solver);
}

gsyrk_status gs_solver_factor(const gs_queue *queue, gsyrk_type real, int side, int count,
                              void **matrices, int32_t *info) {
  GS_TRY(open_solver(queue->engine, queue->error));
  cusolverDnHandle_t handle = queue->engine->solver;
  GS_TRY(check(cusolver.set_stream(handle, queue->stream), "take the stream", queue->error));
  return check(
      real == GSYRK_F64
          ? cusolver.factor_f64(handle, LOWER, side, (double **)matrices, side, info, count)
          : cusolver.factor_f32(handle, LOWER, side, (float **)matrices, side, info, count),
      "factor", queue->error);
}
