#include "cuda/gemm_lt.h"

#include <cublasLt.h>
#include <limits.h>
#include <pthread.h>

#include "cuda/blas.h"
#include "cuda/gemm.h"

enum {
  MOST_BATCHES = 65535, /* of one call: a grid is no deeper */
  WORKSPACE_BYTES = 1 << 20
};

#define NOMINAL_BYTES (INT64_C(4) << 30) /* of the call that the algorithm is chosen for */

/* cuBLAS is column-major, so it computes out' = op(b)' op(a)'. In the order of its arguments: */
enum { B, A, C, OUT, ARRAYS };

static struct {
  __typeof__(cublasLtCreate) *create;
  __typeof__(cublasLtDestroy) *destroy;
  __typeof__(cublasLtMatmulDescInit_internal) *init_operation;
  __typeof__(cublasLtMatmulDescSetAttribute) *set_operation;
  __typeof__(cublasLtMatrixLayoutInit_internal) *init_layout;
  __typeof__(cublasLtMatrixLayoutSetAttribute) *set_layout;
  __typeof__(cublasLtMatmulPreferenceInit_internal) *init_wishes;
  __typeof__(cublasLtMatmulPreferenceSetAttribute) *set_wish;
  __typeof__(cublasLtMatmulAlgoGetHeuristic) *choose;
  __typeof__(cublasLtMatmul) *multiply;
  __typeof__(cublasLtGetStatusString) *describe;
} lt;

static gsyrk_status load_status;
static gs_error load_error;

static void load(void) {
  const gs_symbol symbols[] = {{"cublasLtCreate", &lt.create},
                               {"cublasLtDestroy", &lt.destroy},
                               {"cublasLtMatmulDescInit_internal", &lt.init_operation},
                               {"cublasLtMatmulDescSetAttribute", &lt.set_operation},
                               {"cublasLtMatrixLayoutInit_internal", &lt.init_layout},
                               {"cublasLtMatrixLayoutSetAttribute", &lt.set_layout},
                               {"cublasLtMatmulPreferenceInit_internal", &lt.init_wishes},
                               {"cublasLtMatmulPreferenceSetAttribute", &lt.set_wish},
                               {"cublasLtMatmulAlgoGetHeuristic", &lt.choose},
                               {"cublasLtMatmul", &lt.multiply},
                               {"cublasLtGetStatusString", &lt.describe},
                               {0}};
  load_status = gs_load_library("libcublasLt.so." GS_TEXT(CUBLAS_VER_MAJOR), GS_TOOLKIT_LIBRARIES,
                                symbols, &load_error);
}

static gsyrk_status check(cublasStatus_t result, const char *doing, gs_error *error) {
  if (result == CUBLAS_STATUS_SUCCESS) return GSYRK_OK;
  return GS_FAIL(error, GSYRK_FAILED, "cuBLASLt could not %s: %s", doing, lt.describe(result));
}

static gsyrk_status open_lt(gs_engine *engine, gs_error *error) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (engine->lt) return GSYRK_OK;
  pthread_once(&once, load);
  if (load_status != GSYRK_OK) return GS_FAIL(error, load_status, "%s", load_error.text);
  return check(lt.create(&engine->lt), "start", error);
}

void gs_lt_close(gs_engine *engine) {
  if (engine->lt) (void)lt.destroy(engine->lt);
}

/* Row-major pages, as they are stored. */
typedef struct array {
  const char *data;
  gsyrk_type type;
  int64_t rows, columns, ld, stride;
} array;

static array array_of(const gsyrk_product *p, const void *out, int which) {
  if (which == A)
    return (array){p->a,   p->type,    p->trans_a ? p->k : p->m, p->trans_a ? p->m : p->k,
                   p->lda, p->stride_a};
  if (which == B)
    return (array){p->b,   p->type,    p->trans_b ? p->n : p->k, p->trans_b ? p->k : p->n,
                   p->ldb, p->stride_b};
  if (which == C && p->c) return (array){p->c, p->out_type, p->m, p->n, p->ldc, p->stride_c};
  return (array){out, p->out_type, p->m, p->n, p->ld_out, p->stride_out};
}

/* In values: what the rows' length alone provides, up to 16 bytes. */
static int64_t natural_alignment(array x) {
  return gs_min(x.columns & -x.columns, 16 / gs_type_size(x.type));
}

static bool has_column_result(const gsyrk_product *p) { return p->n == 1 && p->m > 1; }

/* cuBLAS has its best kernels for a matrix times a vector when the vectors are rows here. */
static gsyrk_product with_row_result(gsyrk_product p) {
  if (!has_column_result(&p)) return p;
  gsyrk_product turned = p;
  turned.m = 1;
  turned.n = turned.ldc = turned.ld_out = p.m;
  turned.a = p.b, turned.trans_a = false, turned.lda = p.k, turned.stride_a = p.stride_b;
  turned.b = p.a, turned.trans_b = !p.trans_a, turned.ldb = p.lda, turned.stride_b = p.stride_a;
  return turned;
}

bool gs_lt_takes_layout(const gsyrk_product *p, const void *out) {
  if (has_column_result(p) &&
      (p->ld_out > 1 || (p->c && p->ldc > 1) || (!p->trans_b && p->ldb > 1)))
    return false;
  gsyrk_product turned = with_row_result(*p);
  for (int which = 0; which < ARRAYS; which++) {
    array x = array_of(&turned, out, which);
    if (x.ld > INT_MAX / x.rows) return false;
    if (!gs_rows_aligned(x.data, x.type, x.ld, x.stride, natural_alignment(x))) return false;
  }
  return true;
}

/* Setting a known attribute of an initialised descriptor cannot fail. */
#define SET(setter, descriptor, attribute, type, value)                                            \
  (void)lt.setter(descriptor, attribute, &(type){(type)(value)}, sizeof(type))

static void describe_operation(cublasLtMatmulDesc_t operation, const gsyrk_product *p) {
  (void)lt.init_operation(operation, sizeof *operation,
                          p->type == GSYRK_F64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
                          gs_blas_type(gs_sum_type(p)));
  SET(set_operation, operation, CUBLASLT_MATMUL_DESC_TRANSA, int32_t,
      p->trans_b ? CUBLAS_OP_T : CUBLAS_OP_N);
  SET(set_operation, operation, CUBLASLT_MATMUL_DESC_TRANSB, int32_t,
      p->trans_a ? CUBLAS_OP_T : CUBLAS_OP_N);
}

static void describe_array(cublasLtMatrixLayout_t layout, array x, int64_t batches) {
  (void)lt.init_layout(layout, sizeof *layout, gs_blas_type(x.type), (uint64_t)x.columns,
                       (uint64_t)x.rows, x.ld);
  SET(set_layout, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, int32_t, batches);
  SET(set_layout, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, int64_t, x.stride);
}

/* Asks about a nominal count of pages without gaps, in place of the caller's. */
static gsyrk_status choose(const gs_queue *queue, const gsyrk_product *p,
                           cublasLtMatmulDesc_t operation, cublasLtMatmulHeuristicResult_t *best) {
  static const cublasLtMatmulPreferenceAttributes_t alignments[ARRAYS] = {
      CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
      CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES};
  cublasLtMatmulPreferenceOpaque_t wishes;
  (void)lt.init_wishes(&wishes, sizeof wishes);
  SET(set_wish, &wishes, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t, WORKSPACE_BYTES);
  SET(set_wish, &wishes, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, uint32_t,
      CUBLASLT_REDUCTION_SCHEME_NONE);
  int64_t batch_bytes =
      (p->m + p->n) * p->k * gs_type_size(p->type) + p->m * p->n * gs_type_size(p->out_type);
  cublasLtMatrixLayoutOpaque_t layouts[ARRAYS];
  for (int which = 0; which < ARRAYS; which++) {
    array x = array_of(p, NULL, which);
    x.ld = x.columns;
    x.stride = x.rows * x.columns;
    describe_array(&layouts[which], x,
                   gs_min(gs_ceil_div(NOMINAL_BYTES, batch_bytes), MOST_BATCHES));
    SET(set_wish, &wishes, alignments[which], uint32_t,
        natural_alignment(x) * gs_type_size(x.type));
  }
  int found = 0;
  cublasStatus_t result = lt.choose(queue->engine->lt, operation, &layouts[B], &layouts[A],
                                    &layouts[C], &layouts[OUT], &wishes, 1, best, &found);
  return check(result || found ? result : CUBLAS_STATUS_NOT_SUPPORTED, "choose an algorithm",
               queue->error);
}

static cublasStatus_t multiply_from(const gs_queue *queue, const gsyrk_product *p, void *out,
                                    int64_t first, cublasLtMatmulDesc_t operation,
                                    const cublasLtMatmulAlgo_t *algorithm, void *workspace) {
  cublasLtMatrixLayoutOpaque_t layouts[ARRAYS];
  const void *data[ARRAYS];
  for (int which = 0; which < ARRAYS; which++) {
    array x = array_of(p, out, which);
    describe_array(&layouts[which], x, gs_min(p->batches - first, MOST_BATCHES));
    data[which] = x.data + first * x.stride * gs_type_size(x.type);
  }
  bool wide = p->type == GSYRK_F64;
  const float alpha = (float)p->alpha, beta = (float)p->beta;
  return lt.multiply(queue->engine->lt, operation, wide ? (const void *)&p->alpha : &alpha, data[B],
                     &layouts[B], data[A], &layouts[A], wide ? (const void *)&p->beta : &beta,
                     data[C], &layouts[C], (void *)data[OUT], &layouts[OUT], algorithm, workspace,
                     WORKSPACE_BYTES, queue->stream);
}

gsyrk_status gs_lt_multiply(const gs_queue *queue, const gsyrk_product *product, void *out) {
  const gsyrk_product turned = with_row_result(*product), *p = &turned;
  GS_TRY(open_lt(queue->engine, queue->error));
  cublasLtMatmulDescOpaque_t operation;
  describe_operation(&operation, p);
  cublasLtMatmulHeuristicResult_t best;
  GS_TRY(choose(queue, p, &operation, &best));
  void *workspace;
  GS_TRY(gs_scratch_take(queue, WORKSPACE_BYTES, &workspace));
  cublasStatus_t result = CUBLAS_STATUS_SUCCESS;
  for (int64_t first = 0; first < p->batches && !result; first += MOST_BATCHES)
    result = multiply_from(queue, p, out, first, &operation, &best.algo, workspace);
  gs_scratch_return(queue, workspace);
  return check(result, "multiply", queue->error);
}
