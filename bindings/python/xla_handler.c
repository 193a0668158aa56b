#include "xla_handler.h"

#include <fenv.h>

#include "xla_checks.h"
#include "xla_contexts.h"

static gs_xla_error *refusal(const gs_xla_api *api, gsyrk_status status, gs_error *error) {
  gs_error_set(error, "gsyrk.jax: %s", error->text);
  gs_xla_error_request request = {sizeof request, .message = error->text,
                                  .errc = status == GSYRK_INVALID     ? GS_XLA_INVALID_ARGUMENT
                                          : status == GSYRK_BAD_INDEX ? GS_XLA_OUT_OF_RANGE
                                          : status == GSYRK_NO_MEMORY ? GS_XLA_RESOURCE_EXHAUSTED
                                                                      : GS_XLA_INTERNAL};
  return api->XLA_FFI_Error_Create(&request);
}

/* XLA asks for the version when a handler is registered, and refuses one that is newer than its
   own, or much older. No trait is claimed: a call may wait, so XLA must not capture it. */
static bool answers_metadata(const gs_xla_frame *frame) {
  const gs_xla_extension *extension = frame->extension_start;
  if (!extension || extension->extension_base.type != GS_XLA_METADATA) return false;
  const gs_xla_version *theirs = &frame->api->api_version;
  bool is_older = theirs->major_version == GS_XLA_MAJOR && theirs->minor_version < GS_XLA_MINOR;
  extension->metadata->api_version = (gs_xla_version){
      sizeof *theirs, NULL, GS_XLA_MAJOR, is_older ? theirs->minor_version : GS_XLA_MINOR};
  extension->metadata->traits = 0;
  return true;
}

static gsyrk_status run_unchecked(gsyrk_context *context, const gs_xla_call *call,
                                  gs_error *error) {
  gsyrk_status status = gs_function_run(call->function, context, &call->arguments, NULL);
  return status == GSYRK_OK ? status : GS_FAIL(error, status, "%s", gsyrk_last_error());
}

static gsyrk_status run(const gs_xla_frame *frame, gsyrk_config config, void *stream,
                        gs_error *error) {
  gs_xla_call call;
  GS_TRY(gs_xla_read_call(frame, &call, error));
  config.size = sizeof config;
  config.threads = config.device == GSYRK_CPU ? call.threads : 0;
  config.kernel = call.kernel;
  gs_pooled_context *pooled;
  GS_TRY(gs_context_borrow(&config, call.check, &pooled, error));
  gsyrk_set_stream(pooled->context, stream);
  gsyrk_status status =
      (call.check ? gs_xla_run_checked : run_unchecked)(pooled->context, &call, error);
  gs_context_give_back(pooled);
  return status;
}

/* XLA has its threads flush subnormal numbers to zero. That would change the results, and the
   OpenMP threads that such a thread starts would inherit it. */
static gs_xla_error *handle(const gs_xla_frame *frame, gsyrk_config config, void *stream) {
  gs_error error;
  fenv_t theirs;
  (void)fegetenv(&theirs);
  (void)fesetenv(FE_DFL_ENV);
  gsyrk_status status = run(frame, config, stream, &error);
  (void)fesetenv(&theirs);
  return status == GSYRK_OK ? NULL : refusal(frame->api, status, &error);
}

static gs_xla_error *on_cpu(const gs_xla_frame *frame) {
  if (answers_metadata(frame)) return NULL;
  return handle(frame, (gsyrk_config){.device = GSYRK_CPU}, NULL);
}

static gs_xla_error *on_cuda(const gs_xla_frame *frame) {
  if (answers_metadata(frame)) return NULL;
  gs_xla_stream_request stream = {sizeof stream, .ctx = frame->ctx};
  gs_xla_device_request device = {sizeof device, .ctx = frame->ctx};
  gs_xla_error *failure = frame->api->XLA_FFI_Stream_Get(&stream);
  if (!failure) failure = frame->api->XLA_FFI_DeviceOrdinal_Get(&device);
  if (failure) return failure;
  gsyrk_config config = {.device = GSYRK_CUDA, .ordinal = device.device_ordinal};
  return handle(frame, config, stream.stream);
}

static PyObject *capsule_of(gs_xla_error *(*handler)(const gs_xla_frame *)) {
  void *address;
  memcpy(&address, &handler, sizeof address); /* ISO C has no cast for this */
  return PyCapsule_New(address, NULL, NULL);
}

PyObject *gs_xla_handlers(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
  return Py_BuildValue("{sNsN}", "cpu", capsule_of(on_cpu), "CUDA", capsule_of(on_cuda));
}
