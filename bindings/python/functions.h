/* The library's functions, as both Python and XLA's handler run them. Nothing here needs the GIL.
 */
#pragma once

#include "fields.h"

typedef struct gs_function {
  const char *name;
  const gs_field *fields;
  gsyrk_status (*call)(gsyrk_context *, const gs_arguments *);
} gs_function;

enum { GS_CALL_GRAM, GS_CALL_SOLVE, GS_CALL_EIGH, GS_CALL_BACKWARD, GS_CALL_GEMM, GS_FUNCTIONS };
extern const gs_function gs_functions[GS_FUNCTIONS];

/* Runs a function on the context's stream. With `counts` the call is checked: it waits, and fails
   on a bad index. After a failure, gsyrk_last_error has the cause. */
gsyrk_status gs_function_run(const gs_function *function, gsyrk_context *context,
                             const gs_arguments *arguments, gsyrk_counts *counts);
