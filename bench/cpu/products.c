#include "products.h"

#include <cblas.h>
#include <libxsmm.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "workload.h"

enum { MOST_BYTES = 192 << 20, PAGE_ALIGNMENT = 64 };

static unsigned short seed[3] = {4, 5, 6};

static double value_at(gsyrk_type type, const void *values, int64_t at) {
  return type == GSYRK_F64 ? ((const double *)values)[at] : ((const float *)values)[at];
}

/* a and b are cut from the first two thirds, and the output from the last. */
static char *memory_of(gsyrk_type type) {
  static char *memory;
  static gsyrk_type held;
  if (!memory) memory = aligned_alloc(PAGE_ALIGNMENT, MOST_BYTES);
  require(memory, "no memory");
  for (int64_t at = 0; held != type && at < MOST_BYTES / gs_type_size(type); at++) {
    if (type == GSYRK_F64)
      ((double *)memory)[at] = (double)(at % 1009) / 1009 - 0.5;
    else
      ((float *)memory)[at] = (float)(at % 1009) / 1009 - 0.5F;
  }
  held = type;
  return memory;
}

products products_make(gsyrk_type type, const int shape[3], int64_t bytes, int threads) {
  int64_t m = shape[0], k = shape[1], n = shape[2], size = gs_type_size(type);
  char *memory = memory_of(type);
  /* Staggered, so that the three arrays do not share cache sets. */
  products work = {{sizeof work.p, type, .m = m, .n = n, .k = k,
                    .batches = gs_max(bytes / ((m * k + k * n + m * n) * size), 1), .a = memory,
                    .stride_a = m * k, .b = memory + MOST_BYTES / 3 + 21 * PAGE_ALIGNMENT,
                    .stride_b = k * n},
                   .out = memory + MOST_BYTES / 3 * 2 + 42 * PAGE_ALIGNMENT,
                   .repeats = 1};
  require(work.p.batches * gs_max(m * n, gs_max(m, n) * k) * size < MOST_BYTES / 3 - 4096,
          "the pages do not fit");
  gsyrk_config config = {.size = sizeof config, .threads = threads};
  require(gsyrk_create(&config, &work.context) == GSYRK_OK, gsyrk_last_error());
  return work;
}

void products_free(products *work) { gsyrk_destroy(work->context); }

static void run_openblas(const products *work) {
  const gsyrk_product *p = &work->p;
  int m = (int)p->m, n = (int)p->n, k = (int)p->k;
  for (int64_t l = 0; l < p->batches; l++) {
    if (p->type == GSYRK_F64)
      cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1,
                  (const double *)p->a + l * m * k, k, (const double *)p->b + l * k * n, n, 0,
                  (double *)work->out + l * m * n, n);
    else
      cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1,
                  (const float *)p->a + l * m * k, k, (const float *)p->b + l * k * n, n, 0,
                  (float *)work->out + l * m * n, n);
  }
}

/* Its kernel is made once and called directly. It is column-major, so b comes first. */
static void run_libxsmm(const products *work, int prefetch) {
  const gsyrk_product *p = &work->p;
  int m = (int)p->m, n = (int)p->n, k = (int)p->k, flags = LIBXSMM_GEMM_FLAG_NONE;
  libxsmm_xmmfunction kernel;
  if (p->type == GSYRK_F64)
    kernel.dmm =
        libxsmm_dmmdispatch(n, m, k, &n, &k, &n, &(double){1}, &(double){0}, &flags, &prefetch);
  else
    kernel.smm =
        libxsmm_smmdispatch(n, m, k, &n, &k, &n, &(float){1}, &(float){0}, &flags, &prefetch);
  require(kernel.xmm, "LIBXSMM has no kernel for this processor");
  int64_t size = gs_type_size(p->type), a_step = m * k * size, b_step = k * n * size;
  const char *a = p->a, *b = p->b;
  int64_t step = m * n * size;
  for (char *out = work->out, *end = out + p->batches * step; out < end; out += step) {
    if (prefetch)
      kernel.xmm(b, a, out, b + b_step, a + a_step, out + step);
    else
      kernel.xmm(b, a, out);
    a += a_step;
    b += b_step;
  }
}

static void run(multiplier way, const products *work) {
  if (way == GSYRK)
    require(gsyrk_gemm(work->context, &work->p, work->out) == GSYRK_OK, gsyrk_last_error());
  else if (way == OPENBLAS)
    run_openblas(work);
  else
    run_libxsmm(work,
                way == LIBXSMM ? LIBXSMM_GEMM_PREFETCH_NONE : LIBXSMM_GEMM_PREFETCH_AL2BL2_VIA_C);
}

static bool is_right(const products *work, int64_t at) {
  const gsyrk_product *p = &work->p;
  int64_t batch = at / (p->m * p->n), row = at / p->n % p->m, column = at % p->n;
  double sum = 0, size = 0;
  for (int64_t term = 0; term < p->k; term++) {
    double product = value_at(p->type, p->a, batch * p->stride_a + row * p->k + term) *
                     value_at(p->type, p->b, batch * p->stride_b + term * p->n + column);
    sum += product;
    size += fabs(product);
  }
  return fabs(value_at(p->type, work->out, at) - sum) <=
         (p->type == GSYRK_F64 ? 1e-13 : 1e-5) * size;
}

double timed_products(multiplier way, const products *work, int clock) {
  enum { SAMPLES = 50 };
  const gsyrk_product *p = &work->p;
  int64_t values = p->batches * p->m * p->n, size = gs_type_size(p->type), samples[SAMPLES];
  for (int at = 0; at < SAMPLES; at++) {
    samples[at] = at == 0 ? values - 1 : nrand48(seed) % values;
    memset(work->out + samples[at] * size, 0xff, size); /* NaN, in place of the last way's result */
  }
  double start = seconds_by(clock);
  for (int turn = 0; turn < work->repeats; turn++) run(way, work);
  double seconds = seconds_by(clock) - start;
  for (int at = 0; at < SAMPLES; at++) require(is_right(work, samples[at]), "a product is wrong");
  return seconds / (double)(p->batches * work->repeats);
}
