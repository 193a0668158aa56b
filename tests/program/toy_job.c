/* A job unlike gram, for what gram leaves unused in the runner: a streamed input, no shared
 * operand, and an integer dataset.
 *
 *     gsyrk_toy_job OUTPUT ODD_BATCH
 *
 * Batch l reads the number l, or -l if it is the odd one. It writes twice that to /twice, and to
 * /info whether it is a multiple of 7.
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "io/h5.h"
#include "run/runner.h"
#include "run/watch.h"

static int64_t odd_batch;

static void lay_out(const gs_job *job, gs_block *block) {
  (void)job;
  block->bytes = block->size[0] = block->batches * (int64_t)sizeof(double);
}

static gsyrk_status read_block(gs_job *job, const gs_block *block, gs_reading reading, void *inputs,
                               gs_error *error) {
  (void)job, (void)error;
  for (int64_t l = block->first; reading == GS_READ_ALL && l < block->first + block->batches; l++)
    ((double *)inputs)[l - block->first] = (double)(l == odd_batch ? -l : l);
  return GSYRK_OK;
}

static void describe(const gs_job *job) { (void)job; }

static gsyrk_status check_output(const gs_job *job, const char *path, gs_error *error) {
  (void)job, (void)path, (void)error;
  return GSYRK_OK;
}

static gsyrk_status compute(const gs_job *job, gsyrk_context *context, const gs_call *call) {
  (void)job, (void)context;
  const double *numbers = (const double *)call->inputs + call->first;
  for (int64_t l = 0; l < call->batches; l++) {
    ((double *)call->results[0])[l] = 2 * numbers[l];
    ((int32_t *)call->results[1])[l] = fmod(numbers[l], 7) == 0;
  }
  return GSYRK_OK;
}

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  odd_batch = strtoll(argv[2], NULL, 10);
  static const gs_operations operations = {.lay_out = lay_out,
                                           .read_block = read_block,
                                           .describe = describe,
                                           .check_output = check_output,
                                           .compute = compute};
  static const gs_array_identity numbers = {
      .file = "none", .dataset = "numbers", .type = "f64", .rank = 1, .shape = {70000}};
  gs_job job = {.operations = &operations,
                .batches = numbers.shape[0],
                .offsets = GS_NO_PART,
                .parts = {{"numbers", &numbers, GSYRK_F64, .streamed = true}},
                .datasets = {{"twice", GSYRK_F64, 1, {0}}, {"info", GSYRK_I32, 1, {0}}},
                .dataset_count = 2};
  gs_orders orders = {.output = argv[1],
                      .record = {GS_VERSION, "toy", "{}", "{}", NULL, "/", argv, argc},
                      .batches = GS_ALL_BATCHES,
                      .wishes = {.device = GS_CPU_ONLY},
                      .time_limit = INFINITY};
  gs_watch_start();
  gs_h5_start();
  gs_world_start(60);
  gs_report report;
  gs_error error = {""};
  gsyrk_status status = gs_run(&job, &orders, &report, &error);
  if (gs_world.rank == 0)
    printf("%" PRId64 " computed, %s\n", report.computed, status == GSYRK_OK ? "done" : error.text);
  gs_world_finish();
  return 0;
}
