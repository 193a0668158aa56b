/* What a rank keeps from the start of a launch to its end, however many passes it makes: its
 * device, its NCCL communicator, and a library context and a stream for each worker. */
#pragma once

#include "run/ranks/gpu_broadcast.h"

/* A GPU has up to two workers, so that one's copies overlap the other's kernels. */
enum { GS_MAX_WORKERS = 2 };

/* What a pass's budget allows a context: the fields of gsyrk_config with these names. */
typedef struct gs_context_limits {
  int threads;
  int64_t solve_scratch;
} gs_context_limits;

typedef struct gs_worker_context {
  gsyrk_context *library;
  void *stream; /* null on the CPU */
  gs_context_limits limits;
} gs_worker_context;

typedef struct gs_resources {
  gs_placement placement;
  gs_gpu_comm gpu_comm; /* opened by the first broadcast to the GPUs */
  gs_worker_context contexts[GS_MAX_WORKERS];
} gs_resources;

/* Begins to look for a device, and sets the threads that read. Call gs_placement_decide before
 * using a device. Collective. */
void gs_resources_open(const gs_device_request *request, gs_resources *resources);

/* Frees the contexts and the communicators, unless an abandoned worker may still use them. */
void gs_resources_close(gs_resources *resources);

/* Gives the context of a worker that keeps to these limits. It is created on first use. Not
 * collective. */
gsyrk_status gs_resources_context(gs_resources *resources, int worker, gs_context_limits limits,
                                  gs_worker_context *context, gs_error *error);

/* A library call cannot be interrupted, so a rank that has to stop during a long one abandons the
 * worker, which then runs until the process ends. From then on nothing that a worker may use is
 * freed, and the process must end with _exit. */
void gs_abandon_workers(void);

/* Whether gs_abandon_workers has been called. */
bool gs_workers_were_abandoned(void);

/* Returns a library call's status, and after a failure puts the library's message in `error`. */
gsyrk_status gs_library_status(gsyrk_status status, gs_error *error);
