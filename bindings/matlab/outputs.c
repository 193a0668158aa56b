/* Creates the outputs of gsyrk_gram, gsyrk_solve and gsyrk_eigh, and those that Also adds. */
#include "outputs.h"

#include <string.h>

enum { MEAN, COUNT, LOGDET, INVERSE };

bool gs_mex_takes_next(const gs_mex_outputs *outputs) {
  return outputs->count < gs_max(outputs->taken, 1);
}

/* MATLAB frees an array that is not handed over. */
static void *add(gs_mex_outputs *outputs, mxArray *array) {
  if (gs_mex_takes_next(outputs)) outputs->arrays[outputs->count] = array;
  outputs->count++;
  return mxGetData(array);
}

void *gs_mex_add_columns(gs_mex_outputs *outputs, int64_t rows, gsyrk_type type) {
  return add(outputs, gs_mex_create(2, (mwSize[]){rows, outputs->problem->p.batches}, type));
}

void *gs_mex_add_pages(gs_mex_outputs *outputs, int64_t rows, int64_t columns) {
  const gsyrk_problem *p = &outputs->problem->p;
  return add(outputs, gs_mex_create(3, (mwSize[]){rows, columns, p->batches}, p->out_type));
}

void *gs_mex_add_sets(gs_mex_outputs *outputs, int64_t columns) {
  const gsyrk_problem *p = &outputs->problem->p;
  return columns == 1 ? gs_mex_add_columns(outputs, gs_side(p), p->out_type)
                      : gs_mex_add_pages(outputs, gs_side(p), columns);
}

static void add_named(gs_mex_outputs *outputs, const mxArray *name, bool solving) {
  const gsyrk_problem *p = &outputs->problem->p;
  const char *names[] = {"mean", "count", solving ? "logdet" : NULL, "inverse", NULL};
  GS_MEX_REQUIRE(name, "Also has a cell that was never set");
  int chosen = gs_mex_choice(name, "Also", names);
  void **values[] = {&outputs->mean, &outputs->counts, &outputs->logdet, &outputs->inverse};
  GS_MEX_REQUIRE(!*values[chosen], "Also names '%s' twice", names[chosen]);
  if (chosen == INVERSE)
    outputs->inverse = gs_mex_add_pages(outputs, gs_side(p), gs_side(p));
  else
    *values[chosen] = gs_mex_add_columns(outputs, chosen == MEAN ? p->dim : 1,
                                         chosen == COUNT ? GSYRK_F64 : p->out_type);
}

void gs_mex_add_also(gs_mex_outputs *outputs, bool solving, const char *further) {
  const mxArray *also = outputs->problem->also;
  if (also && !mxIsCell(also)) also = gs_mex_text_as_cells(also, "Also");
  for (size_t at = 0; also && at < mxGetNumberOfElements(also); at++)
    add_named(outputs, mxGetCell(also, (mwIndex)at), solving);
  GS_MEX_REQUIRE(outputs->taken <= outputs->count, "output %d needs %s", outputs->count + 1,
                 further);
}

/* In MATLAB, arithmetic with an integer class rounds its result, so the counts become doubles. */
static void convert_counts(char *counts, int64_t batches) {
  for (int64_t batch = 0; counts && batch < batches; batch++, counts += sizeof(double)) {
    int64_t count;
    memcpy(&count, counts, sizeof count);
    memcpy(counts, &(double){(double)count}, sizeof(double));
  }
}

void gs_mex_finish_outputs(const gs_mex_outputs *outputs, gsyrk_status status,
                           bool info_is_dropped) {
  const gs_mex_problem *problem = outputs->problem;
  if (status == GSYRK_OK)
    status =
        gsyrk_mean(gs_mex_context(problem->threads), &problem->p, outputs->mean, outputs->counts);
  convert_counts(outputs->counts, problem->p.batches);
  gsyrk_counts found = gs_mex_finish(status);
  int64_t flagged = found.failed_solves - found.undefined_means;
  if (info_is_dropped && flagged > 0)
    mexWarnMsgIdAndTxt("gsyrk:flagged",
                       "%lld lists give NaN: %lld are not finite, and the others not positive "
                       "definite (see Ridge). Take the output info to see which",
                       (long long)flagged, (long long)found.nonfinite_solves);
}
