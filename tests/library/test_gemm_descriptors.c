/* Wrong products are refused under the caller's own names, before any array is touched. */
#include <math.h>

#include "suite.h"

/* These stand in for every array, also on a GPU: a refused call reads nothing. */
static double input[1], output[1];

static gsyrk_product valid_product(void) {
  return (gsyrk_product){sizeof(gsyrk_product), .m = 2,     .n = 3,    .k = 4,
                         .batches = 5,          .a = input, .b = input};
}

#define REFUSED(cause, ...)                                                                        \
  do {                                                                                             \
    gsyrk_product p = valid_product();                                                             \
    __VA_ARGS__;                                                                                   \
    expect_refusal(gsyrk_gemm(target_context(), &p, output), cause);                               \
  } while (0)

static void gemm_descriptors_with_bad_types_and_numbers(void) {
  REFUSED("size", p.size = 8);
  REFUSED("type must be", p.type = GSYRK_I64);
  REFUSED("out_type", p.out_type = GSYRK_I64);
  REFUSED("out_type", p.type = GSYRK_I32, p.out_type = GSYRK_F64);
  REFUSED("c_type", p.c_type = GSYRK_F64);
  REFUSED("index_type", p.index_type = GSYRK_F32);
  REFUSED("index_base", p.index_base = 2);
  REFUSED("order", p.order = 2);
  REFUSED("alpha needs scaled", p.alpha = 2);
  REFUSED("beta needs scaled", p.beta = 1);
  REFUSED("finite", p.scaled = 1, p.alpha = NAN);
  REFUSED("finite in f32", p.scaled = 1, p.alpha = 1e39);
  REFUSED("whole", p.type = GSYRK_I32, p.scaled = 1, p.alpha = 0.5);
  REFUSED("whole", p.type = GSYRK_I32, p.scaled = 1, p.beta = 0x1p63);
  REFUSED("m is -1", p.m = -1, p.order = GSYRK_COLUMN_MAJOR);
  REFUSED("k is", p.k = INT64_MAX);
  REFUSED("batches", p.batches = -1);
  REFUSED("b_pages", p.b_pages = -1);
}

static void gemm_descriptors_with_bad_operands(void) {
  REFUSED("a is null", p.a = NULL);
  REFUSED("a is null", p.a = NULL, p.order = GSYRK_COLUMN_MAJOR);
  REFUSED("b is not aligned", p.b = (char *)input + 2);
  REFUSED("b_indices is not aligned", p.b_indices = (char *)input + 2);
  REFUSED("c is null", p.scaled = 1, p.beta = 1);
  REFUSED("lda is 3", p.lda = 3);
  REFUSED("lda is 3", p.lda = 3, p.trans_a = 1, p.order = GSYRK_COLUMN_MAJOR);
  REFUSED("ldb is 3", p.ldb = 3, p.order = GSYRK_COLUMN_MAJOR);
  REFUSED("ldc is 2", p.scaled = 1, p.beta = 1, p.c = input, p.ldc = 2);
  REFUSED("stride_b", p.stride_b = -12);
  REFUSED("more than memory", p.lda = INT64_C(1) << 60);
  REFUSED("more than memory", p.batches = p.stride_a = INT64_C(1) << 40);
  REFUSED("more than memory", p.a_indices = input, p.a_pages = p.stride_a = INT64_C(1) << 40);
  REFUSED("a: a page", p.k = (1 << 27) + 1);
  REFUSED("limit is 1 GiB", p.m = p.k = INT64_C(1) << 40);
  REFUSED("b is the output", p.b = output);
}

static void gemm_descriptors_with_bad_outputs(void) {
  REFUSED("out: a page", p.m = 16384, p.n = 16385);
  REFUSED("ld_out is 2", p.ld_out = 2);
  REFUSED("overlap", p.stride_out = 5);
  REFUSED("overlap", p.ld_out = 14, p.stride_out = 3);
  REFUSED("overlap", p.ld_out = 15, p.stride_out = 2);
  REFUSED("more than memory", p.batches = INT64_C(1) << 59);
  REFUSED("c is the output", p.scaled = 1, p.beta = 1, p.c = output, p.ldc = 4);
  REFUSED("c is the output", p.scaled = 1, p.beta = 1, p.c = output, p.out_type = GSYRK_F16,
          p.c_type = GSYRK_F32);
  gsyrk_product p = valid_product();
  expect_refusal(gsyrk_gemm(NULL, &p, output), "context is null");
  expect_refusal(gsyrk_gemm(target_context(), NULL, output), "product is null");
  expect_refusal(gsyrk_gemm(target_context(), &p, NULL), "out is null");
}

static void gemm_descriptors_default_to_f32_by_rows(void) {
  float a[] = {1, 2, 3, 4}, b[] = {10, 100}, out[] = {1, 2};
  gsyrk_product p = {sizeof p, .m = 1, .n = 1, .k = 2, .batches = 2, .a = a, .stride_a = 2, .b = b};
  gsyrk_context *context;
  bool done = gsyrk_create(NULL, &context) == GSYRK_OK && gsyrk_gemm(context, &p, out) == GSYRK_OK;
  expect(done && out[0] == 210 && out[1] == 430, NULL, "got %g and %g", out[0], out[1]);
  p.scaled = 1, p.alpha = p.beta = 1, p.c = out; /* in place, so not one page for all */
  done = gsyrk_gemm(context, &p, out) == GSYRK_OK;
  expect(done && out[0] == 420 && out[1] == 860, NULL, "got %g and %g", out[0], out[1]);
  gsyrk_destroy(context);
}

const test gemm_descriptor_tests[] = {TEST(gemm_descriptors_with_bad_types_and_numbers),
                                      TEST(gemm_descriptors_with_bad_operands),
                                      TEST(gemm_descriptors_with_bad_outputs),
                                      TEST(gemm_descriptors_default_to_f32_by_rows),
                                      {0}};
