/* The usual way: copy a batch's vectors side by side, then hand them to a matrix library. */
#include <cblas.h>
#include <libxsmm.h>
#include <string.h>

#include "workload.h"

enum { MOST_GATHERED = 32 * 256 };

/* Returns where the batch's matrix goes. */
static float *gather(const workload *work, int64_t batch, float *gathered) {
  const int32_t *list = work->indices + batch * work->length;
  for (int64_t place = 0; place < work->length; place++)
    memcpy(gathered + place * work->dim, work->source + list[place] * work->dim,
           work->dim * sizeof(float));
  return work->out + batch * work->dim * work->dim;
}

static void run_syrk(const workload *work) {
  _Alignas(64) float a[MOST_GATHERED];
  int m = (int)work->dim, n = (int)work->length;
  for (int64_t batch = 0; batch < work->batches; batch++) {
    float *gram = gather(work, batch, a);
    cblas_ssyrk(CblasColMajor, CblasLower, CblasNoTrans, m, n, 1, a, m, 0, gram, m);
    for (int column = 1; column < m; column++)
      for (int row = 0; row < column; row++) gram[column * m + row] = gram[row * m + column];
  }
}

static void run_gemm(const workload *work) {
  _Alignas(64) float a[MOST_GATHERED];
  int m = (int)work->dim, n = (int)work->length;
  for (int64_t batch = 0; batch < work->batches; batch++) {
    float *gram = gather(work, batch, a);
    cblas_sgemm(CblasColMajor, CblasNoTrans, CblasTrans, m, m, n, 1, a, m, a, m, 0, gram, m);
  }
}

static void run_libxsmm(const workload *work) {
  _Alignas(64) float a[MOST_GATHERED];
  int m = (int)work->dim, flags = LIBXSMM_GEMM_FLAG_TRANS_B;
  const float alpha = 1, beta = 0;
  libxsmm_smmfunction kernel =
      libxsmm_smmdispatch(m, m, (int)work->length, &m, &m, &m, &alpha, &beta, &flags, NULL);
  /* With no kernel for this processor, the check of the results says so. */
  for (int64_t batch = 0; kernel && batch < work->batches; batch++) {
    float *gram = gather(work, batch, a);
    kernel(a, a, gram);
  }
}

const method peers[PEERS] = {
    {"openblas_syrk", run_syrk}, {"openblas_gemm", run_gemm}, {"libxsmm", run_libxsmm}};

const char *peers_start(void) {
  openblas_set_num_threads(1);
  return openblas_get_corename();
}

const char *libxsmm_target(void) {
  libxsmm_init();
  return libxsmm_get_target_arch();
}
