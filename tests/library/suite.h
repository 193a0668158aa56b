/* The tests, by file. Each list ends with an empty entry. */
#pragma once

#include "check.h"

typedef struct test {
  const char *name;
  void (*run)(void);
} test;

#define TEST(function)                                                                             \
  { #function, function }

extern const test known_tests[], shape_tests[], length_tests[], special_tests[], fault_tests[],
    bits_tests[], descriptor_tests[], small_tests[], solve_tests[], solve_flag_tests[],
    solve_short_tests[], solve_method_tests[], solve_tiny_ridge_tests[], gemm_shape_tests[],
    gemm_special_tests[], gemm_descriptor_tests[], stream_tests[], thread_tests[], scale_tests[],
    tile_tests[], point_tests[], eigh_tests[], eigh_hard_tests[], eigh_power_tests[],
    response_tests[], further_tests[], mean_tests[], divide_sum_tests[], prior_tests[], als_tests[],
    top_tests[];

/* A variant is a form and a source type. variant_of gives its recipe for matrices of `side` by
 * `side`, whose elements are sums of `terms` terms. */
enum { VARIANTS = 2 * FLOAT_TYPES };
recipe variant_of(int variant, int64_t side, int64_t terms, int64_t batches);

/* Expects the same bits from a batch, whatever is computed beside it and by how many threads.
 * check_trial_bits frees the trial. */
void check_bits(recipe wanted);
void check_trial_bits(trial *t);

/* Expects GSYRK_INVALID, and a message that holds the cause. */
void expect_refusal(gsyrk_status status, const char *cause);

/* Ends the test as skipped, unless the back end is a GPU's. */
void need_gpu(void);

/* The recipe's trial, to be captured in a graph that is launched twice. */
trial captured_trial(recipe wanted);

/* Ends the test as skipped. */
void skip_test(void);
