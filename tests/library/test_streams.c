/* On a GPU, each way of computing can be captured in a graph, and can change streams under way. */
#include "check_solve.h"
#include "gemm_trial.h"
#include "suite.h"

enum { OUTER_F16 = F16, OUTER_F32 = F32, OUTER_F64 = F64, INNER_F32 = FLOAT_TYPES + F32 };

static void check_as(trial t, call_mode how) {
  t.how.captured = how.captured;
  t.how.other_streams = how.other_streams;
  t.how.repeats = how.repeats;
  if (t.how.solves)
    check_solve(&t);
  else
    check_trial(&t);
}

static void check_captured(recipe r) {
  check_as(trial_make(r), (call_mode){.captured = true, .repeats = 1});
}

static recipe ragged(recipe r) {
  r.lists = RAGGED_UNSTATED;
  return r;
}

/* Its parts are summed in scratch memory. */
static recipe long_lists(int variant) {
  static const int64_t lengths[] = {3, 20000, 0, 9000, 40};
  recipe r = ragged(variant_of(variant, 24, 20000, COUNT(lengths)));
  r.lengths = lengths;
  return r;
}

static void graphs_of_gram(void) {
  need_gpu();
  check_captured(with_all_options(variant_of(OUTER_F32, 100, 70, 9))); /* scratch, first of all */
  check_captured(variant_of(OUTER_F32, 3, 16, 100));
  check_captured(variant_of(OUTER_F16, 64, 32, 20));
  check_captured(variant_of(OUTER_F64, 256, 32, 3));
  check_captured(variant_of(INNER_F32, 32, 100, 20));
  check_captured(ragged(variant_of(OUTER_F32, 40, 200, 30)));
  check_captured(ragged(with_all_options(variant_of(INNER_F32, 50, 64, 30))));
  check_captured(long_lists(OUTER_F32));
  check_captured(with_all_options(long_lists(OUTER_F16)));
}

static void graphs_of_small_solves(void) {
  need_gpu();
  recipe smaller_system = solving(ragged(variant_of(OUTER_F32, 64, 50, 30)));
  smaller_system.base = true;
  check_captured(smaller_system);
  check_captured(solving(variant_of(OUTER_F32, 16, 40, 50)));
  check_captured(solving(variant_of(OUTER_F64, 100, 150, 4)));
  check_captured(solving(variant_of(INNER_F32, 12, 64, 50)));
  expect_coverage(0.5, 0);
}

static void graphs_of_large_solves(void) {
  need_gpu();
  check_captured(solving(variant_of(OUTER_F32, 160, 200, 3)));
  check_captured(solving(ragged(variant_of(OUTER_F64, 130, 200, 5))));
  /* More than one round, for which cuBLAS would like to see the offsets. */
  check_captured(solving(ragged(variant_of(OUTER_F32, 2, 4, 70000))));
  expect_coverage(0.5, 0);
}

static void check_captured_product(gemm_trial t) {
  t.how.captured = true;
  t.how.repeats = 1;
  gemm_check(&t);
}

static void graphs_of_products(void) {
  need_gpu();
  check_captured_product(gemm_make(gemm_of(F32, 200, 200, 200, 2))); /* cuBLAS, in place */
  check_captured_product(gemm_make(gemm_of(F64, 70, 40, 300, 2)));
  gemm_recipe narrow = gemm_of(F16, 200, 200, 200, 2);
  narrow.out_type = GSYRK_F16;
  narrow.misaligned = true; /* so that it is gathered first */
  check_captured_product(gemm_make(narrow));
  EACH_TYPE_AND_CLASS check_captured_product(gemm_make(gemm_of_class(type, size_class)));
}

static void graphs_report_bad_indices(void) {
  need_gpu();
  for (int solves = 0; solves < 2; solves++) {
    recipe r = variant_of(OUTER_F32, 20, 32, 10);
    trial t = trial_make(solves ? solving(r) : r);
    trial_set_index(&t, 77, INT32_MAX);
    check_as(t, (call_mode){.captured = true});
  }
  expect_coverage(0.5, 0.05);
  gemm_recipe r = gemm_of_class(F32, 1);
  r.b_pages = PAGE_INDEXED;
  gemm_trial t = gemm_make(r);
  gemm_set_index(&t, GS_OPERAND_B, 3, INT32_MAX);
  check_captured_product(t);
}

static void streams_keep_their_scratch_apart(void) {
  need_gpu();
  call_mode hopping = {.other_streams = true, .repeats = 5};
  check_as(trial_make(with_all_options(long_lists(OUTER_F32))), hopping);
  check_as(trial_make(solving(variant_of(OUTER_F32, 160, 200, 3))), hopping);
  expect_coverage(0.5, 0);
}

const test stream_tests[] = {TEST(graphs_of_gram),
                             TEST(graphs_of_small_solves),
                             TEST(graphs_of_large_solves),
                             TEST(graphs_of_products),
                             TEST(graphs_report_bad_indices),
                             TEST(streams_keep_their_scratch_apart),
                             {0}};
