/* The benchmark's f32 problems, the ways to compute them, and the check of their results. */
#pragma once

#include "kernels/problem.h"

/* Ends the program unless `holds`. */
void require(bool holds, const char *complaint);
double seconds_by(int clock);

typedef struct workload {
  const float *source;
  int64_t vectors, dim, batches, length;
  int32_t *indices;
  float *out;
  gsyrk_context *context; /* for with_gsyrk */
} workload;

/* Floats in the shared source and output: 256 MiB each, far past a core's share of the caches. */
enum { ARRAY_VALUES = 1 << 26 };

/* Random lists into the first `source_values` of the source. Ends the program on failure. */
workload workload_make(int64_t dim, int64_t batches, int64_t length, int64_t source_values,
                       int threads);
void workload_free(workload *work);

/* Vectors, indices and output. */
double workload_bytes(const workload *work);

typedef struct method {
  const char *name;
  void (*run)(const workload *work);
} method;

/* Seconds of one run by `clock`. Ends the program if a sample of the results is wrong. */
double timed_run(const method *way, const workload *work, int clock);

/* Bytes a second, read plus written, that one thread copies between the two large arrays. */
double copy_bandwidth(void);

extern const method with_gsyrk;

enum { PEERS = 3 };
extern const method peers[PEERS];

/* Keeps the peers on one thread. Returns the name of the kernels that OpenBLAS chose. */
const char *peers_start(void);
const char *libxsmm_target(void);
