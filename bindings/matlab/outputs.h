/* The outputs of the functions on lists of vectors, whose number depends on the options. */
#pragma once

#include "problem.h"

typedef struct gs_mex_outputs {
  const gs_mex_problem *problem;
  mxArray **arrays; /* MATLAB's plhs */
  int taken;        /* MATLAB's nlhs */
  int count;        /* added so far */
  /* The values of what Also names, or null. */
  void *mean, *counts, *logdet, *inverse;
} gs_mex_outputs;

/* Whether the caller takes the output that is added next. */
bool gs_mex_takes_next(const gs_mex_outputs *outputs);

/* Adds an output with a column of `rows` values for each list, and returns its values. */
void *gs_mex_add_columns(gs_mex_outputs *outputs, int64_t rows, gsyrk_type type);

/* The same with a page for each list, of the problem's out_type. */
void *gs_mex_add_pages(gs_mex_outputs *outputs, int64_t rows, int64_t columns);

/* Columns if `columns` is 1, and else pages: the results of Rhs, Response and Apply. */
void *gs_mex_add_sets(gs_mex_outputs *outputs, int64_t columns);

/* Adds what Also names, in its order; logdet and inverse only if `solving`. This ends the outputs,
 * so it refuses a caller that takes more. `further` names the options that would give more. */
void gs_mex_add_also(gs_mex_outputs *outputs, bool solving, const char *further);

/* Ends a call that gave `status`, and computes the mean and the count. It warns of flagged lists
 * if `info_is_dropped`. */
void gs_mex_finish_outputs(const gs_mex_outputs *outputs, gsyrk_status status,
                           bool info_is_dropped);
