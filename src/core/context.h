/* A gsyrk_context, for the files that define public functions. */
#pragma once

#include "core/backend.h"

struct gsyrk_context {
  const gs_backend *backend;
  gs_engine *engine;
  void *stream;
  gsyrk_counts counts;
};

/* The calling thread's text for gsyrk_last_error. */
gs_error *gs_last_error(void);

/* Refuses a null context. */
gsyrk_status gs_context_check(const void *context);

/* Ends a call that computes. Where calls are synchronous, it reports what the kernels found. */
gsyrk_status gs_context_finish(gsyrk_context *context);
