#include "workload.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static float *source, *out;
static unsigned short seed[3] = {1, 2, 3};

void require(bool holds, const char *complaint) {
  if (holds) return;
  fprintf(stderr, "gsyrk-bench-cpu: %s\n", complaint);
  exit(1);
}

static void make_arrays(void) {
  if (source) return;
  source = malloc(ARRAY_VALUES * sizeof *source);
  out = malloc(ARRAY_VALUES * sizeof *out);
  require(source && out, "no memory");
  for (int64_t at = 0; at < ARRAY_VALUES; at++)
    source[at] = out[at] = (float)(at % 1009) / 1009 - 0.5F;
}

workload workload_make(int64_t dim, int64_t batches, int64_t length, int64_t source_values,
                       int threads) {
  make_arrays();
  workload work = {source, source_values / dim,
                   dim,    batches,
                   length, malloc(batches * length * sizeof(int32_t)),
                   out,    NULL};
  require(work.indices, "no memory");
  for (int64_t at = 0; at < batches * length; at++)
    work.indices[at] = (int32_t)(nrand48(seed) % work.vectors);
  gsyrk_config config = {.size = sizeof config, .threads = threads};
  require(gsyrk_create(&config, &work.context) == GSYRK_OK, gsyrk_last_error());
  return work;
}

void workload_free(workload *work) {
  gsyrk_destroy(work->context);
  free(work->indices);
}

double workload_bytes(const workload *work) {
  return 4.0 * (double)(work->batches * (work->length * (work->dim + 1) + work->dim * work->dim));
}

static void run_gsyrk(const workload *work) {
  gsyrk_problem problem = {.size = sizeof problem,
                           .source = work->source,
                           .vectors = work->vectors,
                           .dim = work->dim,
                           .indices = work->indices,
                           .batches = work->batches,
                           .length = work->length};
  require(gsyrk_gram(work->context, &problem, work->out, NULL) == GSYRK_OK, gsyrk_last_error());
}

const method with_gsyrk = {"gsyrk", run_gsyrk};

static bool is_right(const workload *work, int64_t at) {
  int64_t dim = work->dim, batch = at / (dim * dim), row = at / dim % dim, column = at % dim;
  double sum = 0, row_square = 0, column_square = 0;
  for (int64_t place = 0; place < work->length; place++) {
    const float *vector = work->source + work->indices[batch * work->length + place] * dim;
    double x = vector[row], y = vector[column];
    sum += x * y;
    row_square += x * x;
    column_square += y * y;
  }
  return fabs(work->out[at] - sum) <=
         (work->length <= 64 ? 4e-6 : 1e-5) * sqrt(row_square * column_square);
}

double seconds_by(int clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double timed_run(const method *way, const workload *work, int clock) {
  enum { MOST_SAMPLES = 1000 };
  int64_t values = work->batches * work->dim * work->dim, samples[MOST_SAMPLES];
  int64_t count = gs_min(MOST_SAMPLES, 1 + 1000000 / work->length);
  /* Spoilt first, so that one method cannot pass on what another has left there. */
  for (int64_t at = 0; at < count; at++) {
    samples[at] = at == 0 ? values - 1 : nrand48(seed) % values;
    work->out[samples[at]] = NAN;
  }
  double start = seconds_by(clock);
  way->run(work);
  double seconds = seconds_by(clock) - start;
  for (int64_t at = 0; at < count; at++) {
    if (is_right(work, samples[at])) continue;
    fprintf(stderr, "gsyrk-bench-cpu: %s is wrong at M = %" PRId64 ", value %" PRId64 "\n",
            way->name, work->dim, samples[at]);
    exit(1);
  }
  return seconds;
}

double copy_bandwidth(void) {
  make_arrays();
  double best = INFINITY;
  for (int round = 0; round < 3; round++) {
    double start = seconds_by(CLOCK_THREAD_CPUTIME_ID);
    memcpy(out, source, ARRAY_VALUES * sizeof *out);
    best = fmin(best, seconds_by(CLOCK_THREAD_CPUTIME_ID) - start);
  }
  return 2.0 * ARRAY_VALUES * sizeof *out / best;
}
