/* Uses every function, field and constant of release 0.1, in C that is also C++.
   Neither this file nor the header beside it may change. */
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include <gsyrk.h>

static_assert(GSYRK_OK == 0 && GSYRK_INVALID == 1 && GSYRK_BAD_INDEX == 2 && GSYRK_NO_DEVICE == 3 &&
                  GSYRK_NO_MEMORY == 4 && GSYRK_FAILED == 5,
              "statuses");
static_assert(GSYRK_DEFAULT_TYPE == 0 && GSYRK_F16 == 1 && GSYRK_BF16 == 2 && GSYRK_F32 == 3 &&
                  GSYRK_F64 == 4 && GSYRK_I32 == 5 && GSYRK_I64 == 6,
              "types");
static_assert(GSYRK_CPU == 0 && GSYRK_CUDA == 1 && GSYRK_KERNEL_AUTO == 0 &&
                  GSYRK_KERNEL_CUBLAS == 1,
              "devices and kernels");
static_assert(GSYRK_OUTER == 0 && GSYRK_INNER == 1 && GSYRK_CENTER_NONE == 0 &&
                  GSYRK_CENTER_MEAN == 1 && GSYRK_CENTER_GIVEN == 2 && GSYRK_DIVIDE_NONE == 0 &&
                  GSYRK_DIVIDE_N == 1 && GSYRK_DIVIDE_N_MINUS_1 == 2 && GSYRK_ROW_MAJOR == 0 &&
                  GSYRK_COLUMN_MAJOR == 1,
              "options");
static_assert(GSYRK_MAX_GRAM_SIDE >= 8192 && GSYRK_MAX_SOLVE_SIDE >= 1024 &&
                  GSYRK_MAX_PAGE_BYTES >= 1 << 30,
              "limits");

static int failures;

static void expect(int holds, const char *claim) {
  if (holds) return;
  fprintf(stderr, "not so: %s (the last error is \"%s\")\n", claim, gsyrk_last_error());
  failures++;
}

#define EXPECT(claim) expect(claim, #claim)
#define BLANK(type, name)                                                                          \
  type name;                                                                                       \
  memset(&(name), 0, sizeof(name));                                                                \
  (name).size = sizeof(name)

static void refuses_configs(void) {
  gsyrk_context *context;
  BLANK(gsyrk_config, config);
  config.kernel = GSYRK_KERNEL_CUBLAS;
  EXPECT(gsyrk_create(&config, &context) == GSYRK_INVALID && !context);
  config.device = GSYRK_CUDA;
  config.ordinal = 1000;
  EXPECT(gsyrk_create(&config, &context) == GSYRK_NO_DEVICE && *gsyrk_last_error());
}

/* About the centre (1, 1), the list holds (2, 3) with weight 1 and (0, 1) with weight 3. */
static void sums_an_outer_form(gsyrk_context *context) {
  const float source[] = {1, 2, NAN, 3, 4, NAN}, centers[] = {9, 9, NAN, NAN, 1, 1, NAN, NAN};
  const int64_t indices[] = {99, 2, 7, 1}, offsets[] = {1, 1, 4};
  const double weights[] = {NAN, 1, NAN, 3}, r[] = {NAN, 2, NAN, 5};
  const double base[] = {2, NAN, 1, 4}, ridges[] = {0, 10};
  double gram[6] = {0}, b[4] = {0};
  BLANK(gsyrk_problem, p);
  p.source = source, p.source_type = GSYRK_F32, p.out_type = GSYRK_F64;
  p.vectors = 2, p.dim = 2, p.source_stride = 3;
  p.indices = indices, p.index_type = GSYRK_I64, p.index_base = 1;
  p.batches = 2, p.length = 3, p.offsets = offsets, p.entries = 4, p.pad = 7, p.custom_pad = 1;
  p.centering = GSYRK_CENTER_GIVEN, p.center_type = GSYRK_F32;
  p.centers = centers, p.center_stride = 4;
  p.weights = weights, p.divisor = GSYRK_DIVIDE_N, p.packed = 1;
  p.base = base, p.ridges = ridges, p.ridge_trace = 0.5, p.rhs = r;
  EXPECT(gsyrk_gram(context, &p, gram, b) == GSYRK_OK);
  EXPECT(gram[0] == 5 && gram[1] == 1 && gram[2] == 7 && b[0] == 0 && b[1] == 0);
  EXPECT(gram[3] == 21 && gram[4] == 4 && gram[5] == 27 && b[2] == 4 && b[3] == 11);
}

static void solves_an_inner_form(gsyrk_context *context) {
  const double source[] = {1, 1, 1, 0, 0, 0, NAN, 0, 0};
  int32_t indices[] = {0, 1, 2, 0}, info[2] = {-1, -1};
  double x[4] = {0};
  BLANK(gsyrk_problem, p);
  p.source = source, p.source_type = GSYRK_F64, p.vectors = 3, p.dim = 3;
  p.indices = indices, p.batches = 2, p.length = 2;
  p.form = GSYRK_INNER, p.ridge = 1, p.rhs_value = 8;
  EXPECT(gsyrk_solve(context, &p, x, info) == GSYRK_OK);
  EXPECT(x[0] == 2 && x[1] == 8 && info[0] == 0 && isnan(x[2]) && info[1] != 0);
  BLANK(gsyrk_counts, counts);
  EXPECT(gsyrk_synchronize(context, &counts) == GSYRK_OK);
  EXPECT(counts.failed_solves == 1 && counts.overflows == 0 && counts.undefined_means == 0);
  indices[1] = 3;
  EXPECT(gsyrk_solve(context, &p, x, info) == GSYRK_BAD_INDEX);
}

/* Both batches multiply a 2 by 2 page by a column, and only the last value is too large for f32. */
static void multiplies(gsyrk_context *context) {
  const double a[] = {1, 2, NAN, 3, 4, NAN, NAN, 5, 6, NAN, 7, 1e300};
  const double b[] = {1, NAN, 10, NAN, NAN, 2, NAN, 1}, c[] = {1, 2, NAN, 3, 4};
  const int64_t a_pages[] = {1, 2}, b_pages[] = {2, 1};
  float out[6] = {0};
  BLANK(gsyrk_product, p);
  p.type = GSYRK_F64, p.out_type = GSYRK_F32, p.order = GSYRK_COLUMN_MAJOR;
  p.trans_a = 1, p.trans_b = 1, p.scaled = 1, p.alpha = 2, p.beta = 100;
  p.m = 2, p.n = 1, p.k = 2, p.batches = 2;
  p.a = a, p.lda = 3, p.stride_a = 7;
  p.b = b, p.ldb = 2, p.stride_b = 5;
  p.c = c, p.ldc = 2, p.stride_c = 3, p.c_type = GSYRK_F64;
  p.ld_out = 3, p.stride_out = 4;
  p.index_type = GSYRK_I64, p.a_indices = a_pages, p.b_indices = b_pages;
  p.a_pages = 2, p.b_pages = 2, p.index_base = 1, p.count_overflows = 1;
  EXPECT(gsyrk_gemm(context, &p, out) == GSYRK_OK);
  EXPECT(out[0] == 108 && out[1] == 220 && out[2] == 0 && out[4] == 430 && isinf(out[5]));
  BLANK(gsyrk_counts, counts);
  EXPECT(gsyrk_synchronize(context, &counts) == GSYRK_OK && counts.overflows == 1);
}

int main(void) {
  char version[40];
  snprintf(version, sizeof version, "%d.%d.%d", GSYRK_VERSION_MAJOR, GSYRK_VERSION_MINOR,
           GSYRK_VERSION_PATCH);
  EXPECT(strverscmp(gsyrk_version(), version) >= 0);
  refuses_configs();

  gsyrk_context *context;
  BLANK(gsyrk_config, config);
  config.threads = 2;
  EXPECT(gsyrk_create(&config, &context) == GSYRK_OK);
  gsyrk_set_stream(context, NULL);
  sums_an_outer_form(context);
  solves_an_inner_form(context);
  multiplies(context);
  gsyrk_destroy(context);
  return failures != 0;
}
