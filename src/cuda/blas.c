#include "cuda/blas.h"

#include <cublas_v2.h>
#include <pthread.h>

static struct {
  __typeof__(cublasCreate_v2) *create;
  __typeof__(cublasDestroy_v2) *destroy;
  __typeof__(cublasSetStream_v2) *set_stream;
  __typeof__(cublasGemmStridedBatchedEx) *multiply;
  __typeof__(cublasGetStatusString) *describe;
} cublas;

static gsyrk_status load_status;
static gs_error load_error;

static void load(void) {
  const gs_symbol symbols[] = {
      {"cublasCreate_v2", &cublas.create},         {"cublasDestroy_v2", &cublas.destroy},
      {"cublasSetStream_v2", &cublas.set_stream},  {"cublasGemmStridedBatchedEx", &cublas.multiply},
      {"cublasGetStatusString", &cublas.describe}, {0}};
  load_status = gs_load_library("libcublas.so." GS_TEXT(CUBLAS_VER_MAJOR), GS_TOOLKIT_LIBRARIES,
                                symbols, &load_error);
}

static gsyrk_status check(cublasStatus_t result, const char *doing, gs_error *error) {
  if (result == CUBLAS_STATUS_SUCCESS) return GSYRK_OK;
  return GS_FAIL(error, GSYRK_FAILED, "cuBLAS could not %s: %s", doing, cublas.describe(result));
}

gsyrk_status gs_blas_open(gs_engine *engine, gs_error *error) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (engine->blas) return GSYRK_OK;
  pthread_once(&once, load);
  if (load_status != GSYRK_OK) return GS_FAIL(error, load_status, "%s", load_error.text);
  return check(cublas.create(&engine->blas), "start", error);
}

void gs_blas_close(gs_engine *engine) {
  if (engine->blas) (void)cublas.destroy(engine->blas);
}

cudaDataType gs_blas_type(gsyrk_type type) {
  static const cudaDataType types[] = {[GSYRK_F16] = CUDA_R_16F,
                                       [GSYRK_BF16] = CUDA_R_16BF,
                                       [GSYRK_F32] = CUDA_R_32F,
                                       [GSYRK_F64] = CUDA_R_64F};
  return types[type];
}

gsyrk_status gs_blas_multiply(const gs_queue *queue, const gs_blas_product *p) {
  static const float one = 1;
  static const double wide_one = 1, zero = 0; /* all bits clear, so a zero of either width */
  bool wide = p->operand_type == GSYRK_F64;
  cudaDataType type = gs_blas_type(p->operand_type);
  cublasHandle_t handle = queue->engine->blas;
  GS_TRY(check(cublas.set_stream(handle, queue->stream), "take the stream", queue->error));
  return check(cublas.multiply(handle, p->a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
                               p->b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N, (int)p->m, (int)p->n,
                               (int)p->k, wide ? (const void *)&wide_one : &one, p->a.data, type,
                               (int)p->a.leading, p->a.stride, p->b.data, type, (int)p->b.leading,
                               p->b.stride, &zero, p->c, wide ? CUDA_R_64F : CUDA_R_32F, (int)p->m,
                               p->m * p->n, (int)p->count,
                               wide ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
               "multiply", queue->error);
}
