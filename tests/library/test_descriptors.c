/* Wrong arguments are refused by name, before any array is touched; zero means the default. */
#include <string.h>

#include "suite.h"

/* Stands in for every array, also on a GPU: a refused call reads nothing. */
static double array[4];

static gsyrk_problem valid_problem(void) {
  return (gsyrk_problem){.size = sizeof(gsyrk_problem),
                         .source = array,
                         .vectors = 2,
                         .dim = 2,
                         .indices = array,
                         .batches = 1,
                         .length = 2};
}

void expect_refusal(gsyrk_status status, const char *cause) {
  expect(status == GSYRK_INVALID && strstr(gsyrk_last_error(), cause), NULL,
         "wanted a refusal that says \"%s\"; the status is %d, \"%s\"", cause, status,
         gsyrk_last_error());
}

#define REFUSED(cause, ...)                                                                        \
  do {                                                                                             \
    gsyrk_problem p = valid_problem();                                                             \
    __VA_ARGS__;                                                                                   \
    expect_refusal(gsyrk_gram(target_context(), &p, array, NULL), cause);                          \
  } while (0)

static void descriptors_with_a_bad_source(void) {
  REFUSED("source is null", p.source = NULL);
  REFUSED("source is not aligned", p.source = (char *)array + 2);
  REFUSED("source_type", p.source_type = GSYRK_I32);
  REFUSED("out_type", p.out_type = 99);
  REFUSED("vectors", p.vectors = -1);
  REFUSED("dim", p.dim = -1);
  REFUSED("source_stride", p.source_stride = 1);
  REFUSED("more than memory", p.vectors = p.source_stride = INT64_C(1) << 40);
}

static void descriptors_with_bad_lists(void) {
  REFUSED("indices is null", p.indices = NULL);
  REFUSED("index_type", p.index_type = GSYRK_F32);
  REFUSED("index_base", p.index_base = 2);
  REFUSED("batches", p.batches = -1);
  REFUSED("length", p.length = INT64_MAX);
  REFUSED("more than memory", p.batches = p.length = INT64_C(1) << 32);
  REFUSED("entries", p.offsets = (const int64_t *)array, p.entries = -1);
}

static void descriptors_with_bad_terms(void) {
  REFUSED("form", p.form = 2);
  REFUSED("divisor", p.divisor = 5);
  REFUSED("centering", p.centering = 3);
  REFUSED("centers is null", p.centering = GSYRK_CENTER_GIVEN);
  REFUSED("centers needs", p.centers = array);
  REFUSED("center_type", p.centering = GSYRK_CENTER_GIVEN, p.centers = array,
          p.center_type = GSYRK_F16);
  REFUSED("center_stride", p.centering = GSYRK_CENTER_GIVEN, p.centers = array,
          p.center_stride = 1);
  REFUSED("weights", p.form = GSYRK_INNER, p.weights = array);
  REFUSED("base", p.form = GSYRK_INNER, p.base = array);
  REFUSED("weights is not aligned", p.out_type = GSYRK_F64, p.weights = (char *)array + 4);
}

static void descriptors_with_bad_outputs(void) {
  REFUSED("limit is 8192", p.dim = GSYRK_MAX_GRAM_SIDE + 1);
  REFUSED("limit is 8192", p.form = GSYRK_INNER, p.length = GSYRK_MAX_GRAM_SIDE + 1);
  gsyrk_problem p = valid_problem();
  expect_refusal(gsyrk_gram(NULL, &p, array, NULL), "context is null");
  expect_refusal(gsyrk_gram(target_context(), NULL, array, NULL), "problem is null");
  expect_refusal(gsyrk_gram(target_context(), &p, NULL, NULL), "gram is null");
  expect_refusal(gsyrk_gram(target_context(), &p, (char *)array + 1, NULL), "not aligned");
  p.form = GSYRK_INNER;
  expect_refusal(gsyrk_gram(target_context(), &p, array, array), "outer form only");
}

#define REFUSED_BY(function, type, needed, cause, ...)                                             \
  do {                                                                                             \
    gsyrk_problem p = valid_problem();                                                             \
    type r = {.size = sizeof r, .needed = array, .info = (int32_t *)array};                        \
    __VA_ARGS__;                                                                                   \
    expect_refusal(function(target_context(), &p, &r), cause);                                     \
  } while (0)
#define SOLVE_REFUSED(...) REFUSED_BY(gsyrk_solve_into, gsyrk_solve_results, solution, __VA_ARGS__)
#define EIGH_REFUSED(...) REFUSED_BY(gsyrk_eigh, gsyrk_eigh_results, values, __VA_ARGS__)

static void response_refusals(void) {
  REFUSED("response does not go with gram", p.response = array);
  SOLVE_REFUSED("outer form only", p.response = array, p.form = GSYRK_INNER);
  SOLVE_REFUSED("responses needs a response", p.responses = 2);
  SOLVE_REFUSED("from 1 to 4096", p.response = array, p.responses = -1);
  SOLVE_REFUSED("from 1 to 4096", p.response = array, p.responses = GSYRK_MAX_RESPONSES + 1);
  SOLVE_REFUSED("place of rhs", p.response = array, p.rhs = array);
  SOLVE_REFUSED("place of rhs", p.response = array, p.rhs_value = 1);
  SOLVE_REFUSED("response is not aligned", p.response = (char *)array + 2);
}

static void further_refusals(void) {
  SOLVE_REFUSED("size", r.size = 0);
  SOLVE_REFUSED("solution is null", r.solution = NULL, r.logdet = array);
  SOLVE_REFUSED("info is null", r.info = NULL);
  SOLVE_REFUSED("logdet is not aligned", r.logdet = (char *)array + 2);
  SOLVE_REFUSED("inverse is not aligned", r.inverse = (char *)array + 2);
  gsyrk_problem p = valid_problem();
  expect_refusal(gsyrk_solve_into(target_context(), &p, NULL), "results is null");
}

static void eigh_refusals(void) {
  EIGH_REFUSED("size", r.size = 0);
  EIGH_REFUSED("limit is 1024", p.dim = GSYRK_MAX_EIGH_SIDE + 1);
  EIGH_REFUSED("limit is 1024", p.form = GSYRK_INNER, p.length = GSYRK_MAX_EIGH_SIDE + 1);
  EIGH_REFUSED("packed", p.packed = 1);
  EIGH_REFUSED("weights", p.form = GSYRK_INNER, p.weights = array);
  EIGH_REFUSED("values is null", r.values = NULL);
  EIGH_REFUSED("info is null", r.info = NULL);
  EIGH_REFUSED("vectors is not aligned", r.vectors = (char *)array + 2);
  EIGH_REFUSED("first_vector", r.first_vector = -1);
  EIGH_REFUSED("vector_count", r.vector_count = -1);
  EIGH_REFUSED("more than the side", r.first_vector = 1, r.vector_count = 2);
  EIGH_REFUSED("exponent", r.power = array, r.exponent = NAN);
  EIGH_REFUSED("apply needs", r.apply = array);
  EIGH_REFUSED("apply_rows", r.power = array, r.apply = array, r.apply_rows = -1);
  EIGH_REFUSED("solution is not aligned", r.solution = (char *)array + 2);
  gsyrk_problem p = valid_problem();
  expect_refusal(gsyrk_eigh(target_context(), &p, NULL), "results is null");
  expect_refusal(gsyrk_eigh(NULL, &p, NULL), "context is null");
}

static void mean_refusals(void) {
  gsyrk_problem p = valid_problem();
  expect_refusal(gsyrk_mean(target_context(), &p, (char *)array + 2, NULL), "mean is not aligned");
  p.form = GSYRK_INNER;
  p.weights = array;
  expect_refusal(gsyrk_mean(target_context(), &p, array, NULL), "outer form only");
}

static void descriptors_of_other_sizes(void) {
  REFUSED("size", p.size = 0);
  REFUSED("size", p.size = SIZE_MAX);
  expect_refusal(gsyrk_synchronize(target_context(), &(gsyrk_counts){0}), "size");
  struct {
    gsyrk_problem known;
    int64_t from_a_later_release;
  } newer = {.known = {.size = sizeof newer}};
  expect(gsyrk_gram(target_context(), &newer.known, NULL, NULL) == GSYRK_OK, NULL,
         "a newer descriptor with its new fields at zero was refused: %s", gsyrk_last_error());
  newer.from_a_later_release = 1;
  expect_refusal(gsyrk_gram(target_context(), &newer.known, NULL, NULL), "does not have");
}

static void expect_bad_config(gsyrk_config config, const char *cause) {
  gsyrk_context *context = target_context();
  config.size = sizeof config;
  expect_refusal(gsyrk_create(&config, &context), cause);
  expect(!context, NULL, "a refused gsyrk_create left its context set");
}

static void descriptors_of_bad_contexts(void) {
  expect_bad_config((gsyrk_config){.device = 2}, "device");
  expect_bad_config((gsyrk_config){.kernel = 2}, "kernel");
  expect_bad_config((gsyrk_config){.kernel = GSYRK_KERNEL_CUBLAS}, "cuda");
  expect_bad_config((gsyrk_config){.threads = -1}, "threads");
  expect_bad_config((gsyrk_config){.threads = INT32_MAX}, "threads");
  expect_bad_config((gsyrk_config){.solve_scratch = -1}, "solve_scratch");
  expect_bad_config((gsyrk_config){.ordinal = -1}, "ordinal");
  expect_refusal(gsyrk_create(NULL, NULL), "context is null");
}

/* Trials spell every field out; this leaves them all at zero, on the default context. */
static void descriptors_default_to_f32_on_the_cpu(void) {
  float source[] = {1, 2, 3, 4, 5, 6}, centers[] = {1, 2, 0, 0}, gram[8] = {0};
  int32_t indices[] = {2, -1, 0, 2};
  gsyrk_problem p = {.size = sizeof p,
                     .source = source,
                     .vectors = 3,
                     .dim = 2,
                     .indices = indices,
                     .batches = 2,
                     .length = 2,
                     .centering = GSYRK_CENTER_GIVEN,
                     .centers = centers};
  gsyrk_context *context;
  bool done =
      gsyrk_create(NULL, &context) == GSYRK_OK && gsyrk_gram(context, &p, gram, NULL) == GSYRK_OK;
  expect(done && gram[1] == 16 && gram[4] == 26 && gram[7] == 40, NULL, "got %g, %g and %g",
         gram[1], gram[4], gram[7]);
  gsyrk_destroy(context);
  gsyrk_destroy(NULL);
}

const test descriptor_tests[] = {TEST(descriptors_with_a_bad_source),
                                 TEST(descriptors_with_bad_lists),
                                 TEST(descriptors_with_bad_terms),
                                 TEST(descriptors_with_bad_outputs),
                                 TEST(response_refusals),
                                 TEST(further_refusals),
                                 TEST(eigh_refusals),
                                 TEST(mean_refusals),
                                 TEST(descriptors_of_other_sizes),
                                 TEST(descriptors_of_bad_contexts),
                                 TEST(descriptors_default_to_f32_on_the_cpu),
                                 {0}};
