/* Creates and destroys what a rank keeps between passes: its device, and its workers' contexts. */
#include "run/ranks/resources.h"

#include "io/array/threads.h"

static bool workers_were_abandoned;

void gs_abandon_workers(void) { workers_were_abandoned = true; }

bool gs_workers_were_abandoned(void) { return workers_were_abandoned; }

gsyrk_status gs_library_status(gsyrk_status status, gs_error *error) {
  return status == GSYRK_OK ? status : GS_FAIL(error, status, "%s", gsyrk_last_error());
}

void gs_resources_open(const gs_device_request *request, gs_resources *resources) {
  *resources = (gs_resources){0};
  gs_placement_begin(request, &resources->placement);
  /* Some cores are left for the GPU's driver, whose start usually takes longer than the check. */
  int threads = resources->placement.config.threads;
  gs_set_read_threads(threads - threads / 4);
}

static void destroy_context(const gs_device_ops *device, gs_worker_context *context) {
  gsyrk_destroy(context->library);
  if (context->stream) device->stream_destroy(context->stream);
  *context = (gs_worker_context){0};
}

void gs_resources_close(gs_resources *resources) {
  gs_placement_wait_for_driver(&resources->placement);
  if (workers_were_abandoned) return;
  for (int w = 0; w < GS_MAX_WORKERS; w++)
    destroy_context(resources->placement.device, &resources->contexts[w]);
  gs_gpu_comm_close(&resources->gpu_comm);
}

static gsyrk_status create_context(const gs_placement *placement, gs_context_limits limits,
                                   gs_worker_context *context, gs_error *error) {
  gsyrk_config config = placement->config;
  config.threads = limits.threads;
  config.solve_scratch = limits.solve_scratch;
  GS_TRY(gs_library_status(gsyrk_create(&config, &context->library), error));
  if (placement->device) {
    GS_TRY(placement->device->stream_create(&context->stream, error));
    gsyrk_set_stream(context->library, context->stream);
  }
  context->limits = limits;
  return GSYRK_OK;
}

gsyrk_status gs_resources_context(gs_resources *resources, int worker, gs_context_limits limits,
                                  gs_worker_context *context, gs_error *error) {
  gs_worker_context *kept = &resources->contexts[worker];
  if (kept->limits.threads != limits.threads ||
      kept->limits.solve_scratch != limits.solve_scratch) {
    destroy_context(resources->placement.device, kept);
    GS_TRY(create_context(&resources->placement, limits, kept, error));
  }
  *context = *kept;
  return GSYRK_OK;
}
