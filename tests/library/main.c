/* The conformance suite: the same tests for every back end. */
#include <fnmatch.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "suite.h"

enum { USAGE_EXIT = 2, SKIPPED_EXIT = 77, MOST_TESTS = 400 };

static const char USAGE[] =
    "usage: gsyrk-conformance cpu|cuda|cublas [--small | PATTERN]\n"
    "  PATTERN  run the tests whose names match it, as in 'lengths_*' or '!(bits_*)'\n"
    "  --small  run a few dozen small problems of every kind, for compute-sanitizer\n"
    "GSYRK_CPU_ISA forces the CPU's instruction set. The exit status is 77 if the back end cannot "
    "run here.\n";

recipe variant_of(int variant, int64_t side, int64_t terms, int64_t batches) {
  bool inner = variant >= FLOAT_TYPES;
  return (recipe){.seed = ((side * 1000003 + terms) * 1009 + batches) * VARIANTS + variant,
                  .form = inner ? GSYRK_INNER : GSYRK_OUTER,
                  .source_type = float_types[variant % FLOAT_TYPES],
                  .dim = inner ? terms : side,
                  .length = inner ? side : terms,
                  .batches = batches};
}

void skip_test(void) { skip(); }

void need_gpu(void) {
  if (target_config()->device != GSYRK_CUDA) skip_test();
}

trial captured_trial(recipe wanted) {
  trial t = trial_make(wanted);
  t.how.captured = true;
  t.how.repeats = 1;
  return t;
}

static void run_and_judge(void **state) {
  ((const test *)*state)->run();
  tally counted = take_tally();
  assert_true(counted.checks > 0);
  if (counted.failures) fail_msg("%" PRId64 " checks failed", counted.failures);
}

static size_t select_tests(const char *pattern, struct CMUnitTest *selected) {
  /* Graphs come first, so that kernels and libraries are loaded during a capture. */
  const test *files[] = {stream_tests,       thread_tests,
                         known_tests,        small_tests,
                         shape_tests,        length_tests,
                         special_tests,      scale_tests,
                         tile_tests,         point_tests,
                         bits_tests,         descriptor_tests,
                         fault_tests,        solve_tests,
                         solve_flag_tests,   solve_short_tests,
                         solve_method_tests, solve_tiny_ridge_tests,
                         response_tests,     further_tests,
                         eigh_tests,         eigh_hard_tests,
                         eigh_power_tests,   mean_tests,
                         divide_sum_tests,   gemm_shape_tests,
                         gemm_special_tests, gemm_descriptor_tests,
                         prior_tests,        als_tests,
                         top_tests,          NULL};
  size_t count = 0;
  for (const test **file = files; *file; file++)
    for (const test *t = *file; t->name; t++)
      if (fnmatch(pattern, t->name, FNM_EXTMATCH) == 0 && count < MOST_TESTS)
        selected[count++] = (struct CMUnitTest){
            .name = t->name, .test_func = run_and_judge, .initial_state = (void *)t};
  return count;
}

int main(int argc, char **argv) {
  const char *backend = argc > 1 ? argv[1] : "", *pattern = argc > 2 ? argv[2] : "*";
  bool cpu = strcmp(backend, "cpu") == 0, cublas = strcmp(backend, "cublas") == 0;
  struct CMUnitTest selected[MOST_TESTS];
  size_t count = select_tests(strcmp(pattern, "--small") == 0 ? "small_*" : pattern, selected);
  if (argc > 3 || count == 0 || count == MOST_TESTS ||
      !(cpu || cublas || strcmp(backend, "cuda") == 0)) {
    fputs(USAGE, stderr);
    return USAGE_EXIT;
  }
  gs_error error;
  gsyrk_status status = target_open(cpu ? GSYRK_CPU : GSYRK_CUDA,
                                    cublas ? GSYRK_KERNEL_CUBLAS : GSYRK_KERNEL_AUTO, &error);
  if (status != GSYRK_OK) {
    fprintf(stderr, "%s: %s\n", status == GSYRK_NO_DEVICE ? "skipped" : "failed", error.text);
    return status == GSYRK_NO_DEVICE ? SKIPPED_EXIT : 1;
  }
  setvbuf(stdout, NULL, _IOLBF, 0);
  int failed = _cmocka_run_group_tests(backend, selected, count, NULL, NULL);
  target_close();
  return failed != 0;
}
