/* A call of the library, read from the attributes and buffers that XLA hands to the handler. */
#pragma once

#include "core/error.h"
#include "functions.h"
#include "xla_abi.h"

/* What a checked call writes for Python's warnings. */
typedef struct gs_xla_report {
  int64_t overflows, undefined_means, failed_solves, nonfinite_solves;
  int64_t last_offset;
} gs_xla_report;

/* An attribute has the name of one of these members, or else of one of the function's fields. For
   an array its value is the number of a buffer, where the results follow the operands. */
typedef struct gs_xla_call {
  const gs_function *function; /* by its name */
  gs_arguments arguments;
  int32_t threads, kernel, check;
  int32_t base_type;    /* in which the caller gave the base */
  void *report;         /* optional, a gs_xla_report on the device */
  gs_xla_array leading; /* int64_t: the axes by which an error names a batch */
  gs_xla_string advice; /* follows the error for a bad index in a list */
} gs_xla_call;

gsyrk_status gs_xla_read_call(const gs_xla_frame *frame, gs_xla_call *call, gs_error *error);
