/* The arguments that the functions on lists of vectors share, as a gsyrk_problem. */
#pragma once

#include "arguments.h"
#include "kernels/problem.h"

enum { GS_MEX_OWN_OPTIONS = 4 };

/* What tells one such function from another. */
typedef struct gs_mex_function {
  const char *operation; /* its name without "gsyrk_" */
  const char *outputs;   /* for the usage line */
  int max_side;
  const char *options[GS_MEX_OWN_OPTIONS]; /* those that it adds */
} gs_mex_function;

typedef struct gs_mex_problem {
  gsyrk_problem p;
  bool has_rhs; /* from Rhs or Response */
  /* The values of the options that do not go into p, or null. */
  const mxArray *also, *threads, *options[GS_MEX_OWN_OPTIONS];
} gs_mex_problem;

/* Reads and checks all of a call's arguments, apart from the values of the function's own options.
 */
gs_mex_problem gs_mex_read_problem(const gs_mex_function *function, int count,
                                   const mxArray *arguments[]);

/* Adds the option Response, unless it is null. */
void gs_mex_read_response(gs_mex_problem *problem, const mxArray *response);
