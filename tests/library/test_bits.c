/* A batch's bits depend on the batch alone, so that a job may be cut up and resumed at will. */
#include <inttypes.h>
#include <string.h>

#include "suite.h"

/* Runs `part`, which starts at batch `first` of the trial, and compares it with the whole. */
static void expect_same_bits(const trial *t, const outcome *whole, const gsyrk_problem *part,
                             int64_t first, call_mode how, const char *change) {
  how.apply =
      gs_element_at(how.apply, first * how.asks.apply_rows * gs_side(part), gs_real_type(part));
  outcome result = target_run(part, how);
  int64_t same = part->batches;
  for (int output = 0; output < OUTPUTS; output++) {
    int64_t bytes = output_bytes(part, how, output);
    for (int64_t batch = 0; bytes > 0 && batch < same; batch++)
      if (memcmp(result.outputs[output] + batch * bytes,
                 whole->outputs[output] + (first + batch) * bytes, bytes) != 0)
        same = batch;
  }
  expect(result.status == GSYRK_OK && same == part->batches, t,
         "batch %" PRId64 " has other bits %s (status %d)", first + same, change, result.status);
  outcome_free(&result);
}

static void expect_same_in_slices(const trial *t, const outcome *whole) {
  int64_t batches = t->problem.batches;
  const int64_t slices[][2] = {
      {0, batches}, {1, batches - 1}, {1, 1}, {batches / 2, 2}, {batches - 1, 1}};
  for (int64_t at = 0; at < COUNT(slices); at++) {
    gsyrk_problem part = trial_slice(t, slices[at][0], slices[at][1]);
    expect_same_bits(t, whole, &part, slices[at][0], t->how,
                     at ? "among other batches" : "when run again");
    if (!part.offsets || part.form == GSYRK_INNER) continue;
    part.length = 0;
    if (t->problem.length)
      expect_same_bits(t, whole, &part, slices[at][0], t->how, "with no length stated");
    for (int64_t batch = 0; batch < part.batches; batch++)
      part.length = gs_max(part.length, part.offsets[batch + 1] - part.offsets[batch]);
    expect_same_bits(t, whole, &part, slices[at][0], t->how, "with the longest length stated");
  }
}

void check_trial_bits(trial *t) {
  if (target_config()->kernel == GSYRK_KERNEL_CUBLAS) {
    trial_free(t);
    skip_test();
  }
  outcome whole = target_run(&t->problem, t->how);
  expect_same_in_slices(t, &whole);
  call_mode how = t->how;
  for (how.threads = 1; target_config()->device == GSYRK_CPU && how.threads < 12; how.threads *= 3)
    expect_same_bits(t, &whole, &t->problem, 0, how, "on another number of threads");
  /* With little memory there are many rounds, and no transformed copy of the source. */
  how = t->how;
  for (how.solve_scratch = 1; (how.solves || how.asks.values) &&
                              target_config()->device == GSYRK_CUDA && how.solve_scratch < 1 << 20;
       how.solve_scratch *= 100000)
    expect_same_bits(t, &whole, &t->problem, 0, how, "with less scratch memory");
  outcome_free(&whole);
  trial_free(t);
}

void check_bits(recipe wanted) {
  trial t = trial_make(wanted);
  check_trial_bits(&t);
}

static const int64_t SIDES[] = {3, 8, 16, 33, 64, 128};

static void bits_of_short_lists(void) {
  for (int64_t side = 0; side < COUNT(SIDES); side++)
    for (int variant = 0; variant < VARIANTS; variant++) {
      recipe r = variant_of(variant, SIDES[side], 32, 5 + 1000 / SIDES[side]);
      check_bits(r);
      check_bits(with_random_options(r));
    }
}

static void bits_of_long_and_short_lists(void) {
  static const int64_t lengths[] = {30000, 2, 0, 8192, 33, 300, 9000, 64, 20};
  for (int64_t side = 0; side < COUNT(SIDES) - 1; side++)
    for (int type = 0; type < FLOAT_TYPES; type++) {
      recipe r = variant_of(type, SIDES[side], 30000, COUNT(lengths));
      r.lists = RAGGED;
      r.lengths = lengths;
      check_bits((side + type) % 2 ? r : with_all_options(r));
    }
}

static void bits_of_few_large_batches(void) {
  for (int variant = 0; variant < VARIANTS; variant++) {
    recipe r = variant_of(variant, 20, 20000, 3);
    r.vectors = 30;
    check_bits(variant % 2 ? r : with_all_options(r));
    r = variant_of(variant, 520, 40, 3);
    check_bits(variant % 2 ? with_all_options(r) : r);
  }
}

const test bits_tests[] = {TEST(bits_of_short_lists),
                           TEST(bits_of_long_and_short_lists),
                           TEST(bits_of_few_large_batches),
                           {0}};
